/* This file implements kernels.h for every instruction set. The including file defines LANES, REGISTERS and TARGET.
 *
 * Each INLINE function takes its sizes as constants, so that its sums stay in registers. The kernel
 * that calls it cuts any size into those.
 */
#include "kernels.h"
#include "vector.h"

#define KERNEL static TARGET
#define SUM_SPAN 8                     /* vectors of a bag that are summed at a time */
#define DOT_ROWS (REGISTERS / 5)       /* rows that are multiplied by four others at a time */
#define LOOK_AHEAD 12                  /* rows between a prefetch and its use */
#define PRODUCT_ROWS 6
#define PRODUCT_SPAN (REGISTERS / 8)

#define CASE(size, most, call) case size: if (size <= most) { enum { N = size <= most ? size : 1 }; call; } break;
/* Run `call` with N, a constant, equal to the smaller of `size` and `most`. */
#define WITH_CONSTANT(size, most, call) \
    switch ((size) < (most) ? (size) : (most)) { \
        CASE(1, most, call) CASE(2, most, call) CASE(3, most, call) CASE(4, most, call) \
        CASE(5, most, call) CASE(6, most, call) CASE(7, most, call) CASE(8, most, call) \
    }

INLINE void sum_span(int span, const float *matrix, int64_t width, const int32_t *ids, const float *weights,
                     const int64_t *starts, int64_t bags, float *out, float *squares) {
    int64_t last = starts[bags] - 1;
    for (int64_t b = 0; b < bags; b++) {
        vec sums[SUM_SPAN], square = {0};
        UNROLLED for (int v = 0; v < span; v++) sums[v] = splat(0);
        for (int64_t t = starts[b], end = starts[b + 1]; t < end; t++) {
            const float *later = matrix + ids[t + LOOK_AHEAD < last ? t + LOOK_AHEAD : last] * width;
            UNROLLED for (int i = 0; i < span * LANES; i += ROW_ALIGN) __builtin_prefetch(later + i);
            const vec *row = (const vec *)(matrix + ids[t] * width);
            float weight = weights ? weights[t] : 1;
            UNROLLED for (int v = 0; v < span; v++) sums[v] += weight * row[v];
        }
        UNROLLED for (int v = 0; v < span; v++) {
            ((vec *)(out + b * width))[v] = sums[v];
            square += sums[v] * sums[v];
        }
        squares[b] += total(square);
    }
}

KERNEL void sum_bags(const float *matrix, int64_t dim, const int32_t *ids, const float *weights,
                    const int64_t *starts, int64_t bags, float *out, float *squares) {
    int64_t width = row_width(dim), vectors = vectors_in(dim);
    for (int64_t b = 0; b < bags; b++) squares[b] = 0;
    for (int64_t v = 0; v < vectors; v += SUM_SPAN)
        WITH_CONSTANT(vectors - v, SUM_SPAN,
                      sum_span(N, matrix + v * LANES, width, ids, weights, starts, bags, out + v * LANES, squares))
}

INLINE void scale(vec *row, int64_t vectors, float factor) {
    for (int64_t v = 0; v < vectors; v++) row[v] *= factor;
}

INLINE void scale_span(int span, float *rows, int64_t width, const float *scales, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        if (scales[i] != 1) scale((vec *)(rows + i * width), span, scales[i]);
}

KERNEL void scale_rows(float *rows, int64_t dim, const float *scales, int64_t count) {
    for (int64_t v = 0, vectors = vectors_in(dim); v < vectors; v += SUM_SPAN)
        WITH_CONSTANT(vectors - v, SUM_SPAN, scale_span(N, rows + v * LANES, row_width(dim), scales, count))
}

/* Return max_norm / |row|, which clips the row. After an overflow it is NaN, not 0, so that divergence shows. */
INLINE float shrinkage(float square, float max_norm) { return max_norm / sqrtf(square) + (square - square); }

/* Step whole rows. The first `span` vectors of the direction stay in registers. */
INLINE void step_span(int span, float *matrix, int64_t width, const int32_t *ids, const float *rates,
                      const int64_t *starts, int64_t bags, const float *directions, int64_t vectors, float max_norm) {
    int64_t last = starts[bags] - 1;
    if (span < SUM_SPAN) vectors = span;
    for (int64_t b = 0; b < bags; b++) {
        const vec *direction = (const vec *)(directions + b * width);
        vec held[SUM_SPAN];
        UNROLLED for (int v = 0; v < span; v++) held[v] = direction[v];
        for (int64_t t = starts[b], end = starts[b + 1]; t < end; t++) {
            const float *later = matrix + ids[t + LOOK_AHEAD < last ? t + LOOK_AHEAD : last] * width;
            for (int64_t i = 0; i < vectors * LANES; i += ROW_ALIGN) prefetch_to_write(later + i);
            vec *row = (vec *)(matrix + ids[t] * width), moved[SUM_SPAN], squares = {0};
            float rate = rates[t];
            UNROLLED for (int v = 0; v < span; v++) {
                moved[v] = row[v] + rate * held[v];
                squares += moved[v] * moved[v];
            }
            UNROLLED for (int v = 0; v < span; v++) row[v] = moved[v];
            for (int64_t v = span; v < vectors; v++) {
                vec rest = row[v] += rate * direction[v];
                squares += rest * rest;
            }
            float square = total(squares);
            if (square > max_norm * max_norm) scale(row, vectors, shrinkage(square, max_norm));
        }
    }
}

KERNEL void step_bags(float *matrix, int64_t dim, const int32_t *ids, const float *rates, const int64_t *starts,
                     int64_t bags, const float *directions, float max_norm) {
    int64_t vectors = vectors_in(dim);
    WITH_CONSTANT(vectors, SUM_SPAN,
                  step_span(N, matrix, row_width(dim), ids, rates, starts, bags, directions, vectors, max_norm))
}

INLINE void add_span(int span, float *matrix, int64_t width, const int32_t *ids, const float *rates, int64_t count,
                     const vec *direction) {
    vec held[SUM_SPAN];
    UNROLLED for (int v = 0; v < span; v++) held[v] = direction[v];
    for (int64_t i = 0; i < count; i++) {
        vec *row = (vec *)(matrix + ids[i] * width);
        float rate = rates[i];
        UNROLLED for (int v = 0; v < span; v++) row[v] += rate * held[v];
    }
}

KERNEL void add_to_rows(float *matrix, int64_t dim, const int32_t *ids, const float *rates, int64_t count,
                       const float *direction) {
    for (int64_t v = 0, vectors = vectors_in(dim); v < vectors; v += SUM_SPAN)
        WITH_CONSTANT(vectors - v, SUM_SPAN,
                      add_span(N, matrix + v * LANES, row_width(dim), ids, rates, count, (const vec *)direction + v))
}

KERNEL void merge_row(float *shared, float *copy, float *base, int64_t dim, float share, float max_norm) {
    vec *row = (vec *)shared, *mine = (vec *)copy, *before = (vec *)base, squares = {0}, changes = {0};
    for (int64_t v = 0; v < vectors_in(dim); v++) {
        vec change = mine[v] - before[v];
        changes += change * change;
        mine[v] = row[v] + share * change;
        squares += mine[v] * mine[v];
    }
    float square = total(squares), factor = square > max_norm * max_norm ? shrinkage(square, max_norm) : 1;
    for (int64_t v = 0; v < vectors_in(dim); v++) before[v] = mine[v] *= factor;
    if (total(changes) != 0) /* A write would take the row from all other cores, while they can share a read. */
        for (int64_t v = 0; v < vectors_in(dim); v++) row[v] = mine[v];
}

KERNEL void dot_pairs(const float *a, const float *b, int64_t dim, int64_t count, float *out) {
    for (int64_t i = 0, width = row_width(dim); i < count; i++) {
        vec sum = {0};
        for (int64_t v = 0; v < vectors_in(dim); v++)
            sum += ((const vec *)(a + i * width))[v] * ((const vec *)(b + i * width))[v];
        out[i] = total(sum);
    }
}

/* Compute the dot products of `rows` rows of a with all rows of b, four of those at a time. */
INLINE void dot_strip(int rows, const float *a, int64_t a_stride, const float *b, int64_t b_count, int64_t dim,
                      float *out, int64_t out_stride) {
    int64_t width = row_width(dim);
    for (int64_t j = 0; j < b_count; j += 4, b += 4 * width) {
        vec sums[DOT_ROWS][4];
        UNROLLED for (int r = 0; r < rows; r++) UNROLLED for (int c = 0; c < 4; c++) sums[r][c] = splat(0);
        for (int64_t k = 0; k < dim; k += LANES)
            UNROLLED for (int c = 0; c < 4; c++) {
                vec column = *(const vec *)(b + c * width + k);
                UNROLLED for (int r = 0; r < rows; r++) sums[r][c] += *(const vec *)(a + r * a_stride + k) * column;
            }
        UNROLLED for (int r = 0; r < rows; r++) *(quad *)(out + r * out_stride + j) = totals(sums[r]);
    }
}

KERNEL void dot_tile(const float *a, int64_t a_count, int64_t a_stride, const float *b, int64_t b_count, int64_t dim,
                    float *out, int64_t out_stride) {
    for (int64_t i = 0; i < a_count; i += DOT_ROWS)
        WITH_CONSTANT(a_count - i, DOT_ROWS,
                      dot_strip(N, a + i * a_stride, a_stride, b, b_count, dim, out + i * out_stride, out_stride))
}

/* Compute a patch of the product, `rows` rows by `span` vectors, whose sums stay in registers. */
INLINE void multiply_patch(int rows, int span, const float *a, int64_t a_row, int64_t a_column, int64_t depth,
                           const float *b, int64_t width, float *out) {
    vec sums[PRODUCT_ROWS][PRODUCT_SPAN];
    UNROLLED for (int r = 0; r < rows; r++) UNROLLED for (int v = 0; v < span; v++) sums[r][v] = splat(0);
    for (int64_t k = 0; k < depth; k++, a += a_column, b += width)
        UNROLLED for (int r = 0; r < rows; r++)
            UNROLLED for (int v = 0; v < span; v++) sums[r][v] += a[r * a_row] * ((const vec *)b)[v];
    UNROLLED for (int r = 0; r < rows; r++)
        UNROLLED for (int v = 0; v < span; v++) ((vec *)(out + r * width))[v] = sums[r][v];
}

INLINE void multiply_span(int span, const float *a, int64_t a_row, int64_t a_column, int64_t count,
                          int64_t depth, const float *b, int64_t width, float *out) {
    for (int64_t i = 0; i < count; i += PRODUCT_ROWS)
        WITH_CONSTANT(count - i, PRODUCT_ROWS,
                      multiply_patch(N, span, a + i * a_row, a_row, a_column, depth, b, width, out + i * width))
}

KERNEL void multiply(const float *a, int64_t a_row, int64_t a_column, int64_t count, int64_t depth,
                    const float *b, int64_t dim, float *out) {
    int64_t vectors = vectors_in(dim);
    for (int64_t v = 0; v < vectors; v += PRODUCT_SPAN)
        WITH_CONSTANT(vectors - v, PRODUCT_SPAN,
                      multiply_span(N, a, a_row, a_column, count, depth, b + v * LANES, row_width(dim),
                                    out + v * LANES))
}

KERNEL int64_t list_above(const float *values, int64_t count, float limit, int32_t *places) {
    int64_t found = 0;
    for (int64_t start = 0; start < count; start += 64) {
        uint64_t bits = 0;
        for (int64_t i = 0; i < 64 && start + i < count; i += LANES)
            bits |= bits_above(*(const vec *)(values + start + i), limit) << i;
        if (count - start < 64) bits &= (1ULL << (count - start)) - 1;
        for (; bits; bits &= bits - 1) places[found++] = start + __builtin_ctzll(bits);
    }
    return found;
}

KERNEL float exponentiate(float *x, const float *bias, int64_t dim, float gain, float *top) {
    vec *values = (vec *)x, tops = splat(*top), sums = {0};
    for (int64_t v = 0; v < vectors_in(dim); v++) {
        values[v] = values[v] * gain + ((const vec *)bias)[v];
        tops = larger(values[v], tops);
    }
    float greatest = tops[0];
    UNROLLED for (int lane = 1; lane < LANES; lane++) greatest = tops[lane] > greatest ? tops[lane] : greatest;
    for (int64_t v = 0; v < vectors_in(dim); v++) sums += values[v] = exp_of(values[v] - greatest);
    *top = greatest;
    return total(sums);
}

INLINE void scan_span(int span, float *tile, int64_t count, int64_t width, const float *scales,
                       const vec *targets, ivec *counts, vec *maxima) {
    vec best[PRODUCT_SPAN], target[PRODUCT_SPAN];
    ivec reached[PRODUCT_SPAN];
    UNROLLED for (int v = 0; v < span; v++) best[v] = splat(-INFINITY), target[v] = targets[v], reached[v] = counts[v];
    for (int64_t i = 0; i < count; i++, tile += width)
        UNROLLED for (int v = 0; v < span; v++) {
            vec scores = ((vec *)tile)[v];
            if (scales) ((vec *)tile)[v] = scores *= scales[i];
            best[v] = larger(scores, best[v]);
            reached[v] -= scores >= target[v]; /* A true comparison gives -1. */
        }
    UNROLLED for (int v = 0; v < span; v++) maxima[v] = best[v], counts[v] = reached[v];
}

KERNEL void scan_columns(float *tile, int64_t count, int64_t dim, const float *scales, const float *targets,
                         int32_t *counts, float *maxima) {
    int64_t vectors = vectors_in(dim);
    for (int64_t v = 0; v < vectors; v += PRODUCT_SPAN)
        WITH_CONSTANT(vectors - v, PRODUCT_SPAN,
                      scan_span(N, tile + v * LANES, count, row_width(dim), scales, (const vec *)targets + v,
                                 (ivec *)counts + v, (vec *)maxima + v))
}

KERNEL void sum_exp_columns(const float *tile, int64_t count, int64_t dim, const float *tops, float gain,
                           float *sums) {
    for (int64_t v = 0; v < vectors_in(dim); v++) {
        vec sum = {0}, top = ((const vec *)tops)[v];
        for (int64_t i = 0; i < count; i++) sum += exp_of((((const vec *)(tile + i * row_width(dim)))[v] - top) * gain);
        ((vec *)sums)[v] = sum;
    }
}

KERNEL void pool_columns(const float *tile, int64_t count, int64_t dim, int32_t first, float *maxima,
                        int32_t *winners) {
    for (int64_t v = 0; v < vectors_in(dim); v++) {
        vec best = ((vec *)maxima)[v];
        ivec winner = ((ivec *)winners)[v];
        for (int32_t i = 0; i < count; i++) {
            vec scores = ((const vec *)(tile + i * row_width(dim)))[v];
            ivec better = scores > best;
            best = choose(better, scores, best);
            winner = (better & (first + i)) | (~better & winner);
        }
        ((vec *)maxima)[v] = best;
        ((ivec *)winners)[v] = winner;
    }
}

/* Compute tanh |x| = (1 - e) / (1 + e) with e = exp(-2 |x|), or x - x^3 / 3 + 2 x^5 / 15 for |x| < 0.1. */
KERNEL void tanh_of(const float *x, int64_t dim, float *out) {
    for (int64_t v = 0; v < vectors_in(dim); v++) {
        vec value = ((const vec *)x)[v], square = value * value, fall = exp_of(-2 * larger(value, -value));
        vec size = (1 - fall) / (1 + fall);
        vec series = value * (1 + square * (-1.f / 3 + square * (2.f / 15))); /* Near 0, 1 - fall loses digits. */
        ((vec *)out)[v] = choose(square < 0.01f, series, choose(value < 0, -size, size));
    }
}

KERNEL void unpack_rows(const int8_t *restrict levels, const float *scales, int64_t dim, int64_t count,
                        float *restrict out) {
    for (int64_t i = 0; i < count; i++, levels += dim, out += row_width(dim)) {
        int64_t whole = dim / ROW_ALIGN * ROW_ALIGN;
        for (int64_t start = 0; start < whole; start += ROW_ALIGN)
            for (int k = 0; k < ROW_ALIGN; k++) out[start + k] = levels[start + k] * scales[i];
        for (int64_t k = whole; k < dim; k++) out[k] = levels[k] * scales[i];
    }
}

KERNEL int64_t list_survivors(int64_t count, float dropout, uint64_t seed, int32_t *places) {
    typedef uint32_t uvec __attribute__((vector_size(LANES * 4)));
    uvec counters;
    UNROLLED for (int lane = 0; lane < LANES; lane++) counters[lane] = (uint32_t)seed + lane * 0x9E3779B9u;
    int64_t found = 0;
    for (int64_t start = 0; start < count; start += 64) {
        uint64_t bits = 0;
        for (int64_t i = 0; i < 64 && start + i < count; i += LANES, counters += LANES * 0x9E3779B9u) {
            uvec x = (counters ^ counters >> 16) * 0x85EBCA6Bu + (uint32_t)(seed >> 32); /* MurmurHash3's finaliser */
            x = (x ^ x >> 13) * 0xC2B2AE35u;
            bits |= bits_above((vec)(x >> 9 | 0x3F800000u), 1 + dropout) << i; /* These bits are a float in [1, 2). */
        }
        if (count - start < 64) bits &= (1ULL << (count - start)) - 1;
        for (; bits; bits &= bits - 1) places[found++] = start + __builtin_ctzll(bits);
    }
    return found;
}

static const Kernels kernels = {
    sum_bags, scale_rows, step_bags,    add_to_rows,   merge_row,       dot_pairs,    dot_tile,
    multiply, list_above, exponentiate, scan_columns, sum_exp_columns, pool_columns, tanh_of, unpack_rows,
    list_survivors,
};
