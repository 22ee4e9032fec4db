/* Training and ranking run on these vector kernels. Each instruction set has its own table of them.
 *
 * A matrix is an array of rows of `dim` floats, each padded with zeros to `row_width(dim)`.
 */
#ifndef STARSPY_KERNELS_H
#define STARSPY_KERNELS_H

#include <stdint.h>

/* This many floats fill a cache line, and also the widest vector. */
#define ROW_ALIGN 16

static inline int64_t row_width(int64_t dim) { return (dim + ROW_ALIGN - 1) / ROW_ALIGN * ROW_ALIGN; }

/* GCC deletes calls to a function that does nothing but __builtin_prefetch; the empty asm keeps them. */
static inline void prefetch(const void *address) {
    __builtin_prefetch(address);
    __asm__ volatile("");
}

/* This also takes the cache line from other cores, which would otherwise hold up the write. */
static inline void prefetch_to_write(const void *address) {
#ifdef __x86_64__
    __asm__ volatile("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch(address, 1);
    __asm__ volatile("");
#endif
}

typedef struct {
    /* out[b] = the weighted sum of rows ids[starts[b] : starts[b + 1]]; squares[b] = its squared
     * length. `weights` may be NULL. */
    void (*sum_bags)(const float *matrix, int64_t dim, const int32_t *ids, const float *weights,
                     const int64_t *starts, int64_t bags, float *out, float *squares);

    /* rows[i] *= scales[i] */
    void (*scale_rows)(float *rows, int64_t dim, const float *scales, int64_t count);

    /* For each i in bag b: matrix[ids[i]] += rates[i] * directions[b], cut back to `max_norm`. */
    void (*step_bags)(float *matrix, int64_t dim, const int32_t *ids, const float *rates, const int64_t *starts,
                      int64_t bags, const float *directions, float max_norm);

    /* For each i < count: matrix[ids[i]] += rates[i] * direction. It does not prefetch, as scratch is in cache. */
    void (*add_to_rows)(float *matrix, int64_t dim, const int32_t *ids, const float *rates, int64_t count,
                        const float *direction);

    /* shared += share * (copy - base), cut back to `max_norm`; then copy = base = shared. */
    void (*merge_row)(float *shared, float *copy, float *base, int64_t dim, float share, float max_norm);

    /* out[i] = a[i] . b[i] */
    void (*dot_pairs)(const float *a, const float *b, int64_t dim, int64_t count, float *out);

    /* out[i][j] = a[i] . b[j]. `b` and the rows of `out` must have room for a multiple of four. */
    void (*dot_tile)(const float *a, int64_t a_count, int64_t a_stride, const float *b, int64_t b_count,
                     int64_t dim, float *out, int64_t out_stride);

    /* out[i] = the sum over k < depth of a[i * a_row + k * a_column] * b[k], for rows of `dim` floats. */
    void (*multiply)(const float *a, int64_t a_row, int64_t a_column, int64_t count, int64_t depth,
                     const float *b, int64_t dim, float *out);

    /* List the indices of the values above `limit`, and return their number. It reads whole cache lines. */
    int64_t (*list_above)(const float *values, int64_t count, float limit, int32_t *places);

    /* x = exp(x * gain + bias - top), where `top` is the greatest of those exponents and of its own
     * first value. Return the sum of the new x. */
    float (*exponentiate)(float *x, const float *bias, int64_t dim, float gain, float *top);

    /* tile[i] *= scales[i]; then find each column's maximum, and add one to its count for each
     * score that reaches its target. `scales` may be NULL. */
    void (*scan_columns)(float *tile, int64_t count, int64_t dim, const float *scales,
                          const float *targets, int32_t *counts, float *maxima);

    /* sums[c] = the sum over column c of exp((score - tops[c]) * gain) */
    void (*sum_exp_columns)(const float *tile, int64_t count, int64_t dim, const float *tops, float gain,
                            float *sums);

    /* Raise each of `maxima` to the greatest of its column; `winners` gets that row's number plus `first`. */
    void (*pool_columns)(const float *tile, int64_t count, int64_t dim, int32_t first, float *maxima,
                         int32_t *winners);

    /* out = tanh(x) */
    void (*tanh_of)(const float *x, int64_t dim, float *out);

    /* out[i] = levels[i] * scales[i]. The rows of `levels` are not padded, and the padding of `out` is left alone. */
    void (*unpack_rows)(const int8_t *levels, const float *scales, int64_t dim, int64_t count, float *out);

    /* List the indices below `count` that survive a dropout at that rate, and return their number. They depend only
     * on the seed. */
    int64_t (*list_survivors)(int64_t count, float dropout, uint64_t seed, int32_t *places);
} Kernels;

/* Each returns NULL on a processor that lacks its instructions. */
const Kernels *portable_kernels(void);
const Kernels *avx2_kernels(void);
const Kernels *avx512_kernels(void);

#endif
