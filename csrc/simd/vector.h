/* This file defines a vector of LANES floats with the extensions that GCC and Clang share, and adds what they lack. */
#include <math.h>
#include <stdint.h>
#if LANES > 4
#include <immintrin.h>
#endif

typedef float vec __attribute__((vector_size(LANES * 4), aligned(4), may_alias));
typedef int32_t ivec __attribute__((vector_size(LANES * 4), aligned(4), may_alias));
typedef float quad __attribute__((vector_size(16), aligned(4), may_alias));

#define INLINE static inline __attribute__((always_inline)) TARGET
#define UNROLLED _Pragma("GCC unroll 16")

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (ivec){__VA_ARGS__})
#endif

/* These pick every second float of a and of b within each group of four, which is one instruction everywhere. */
#define ALTERNATE(i) i, i + 2, LANES + i, LANES + i + 2
#if LANES == 4
#define ALTERNATING(i) ALTERNATE(i)
#elif LANES == 8
#define ALTERNATING(i) ALTERNATE(i), ALTERNATE(i + 4)
#else
#define ALTERNATING(i) ALTERNATE(i), ALTERNATE(i + 4), ALTERNATE(i + 8), ALTERNATE(i + 12)
#endif

INLINE int64_t vectors_in(int64_t dim) { return (dim + LANES - 1) / LANES; }

INLINE vec splat(float x) { return x - (vec){0}; }

INLINE vec choose(ivec mask, vec yes, vec no) { return (vec)((mask & (ivec)yes) | (~mask & (ivec)no)); }

INLINE vec larger(vec a, vec b) { return choose(a > b, a, b); }

/* Return a bit for each lane, which is set if its value is above the limit. */
INLINE uint64_t bits_above(vec values, float limit) {
#if LANES == 16
    return _mm512_cmp_ps_mask(values, splat(limit), _CMP_GT_OQ);
#elif LANES == 8
    return _mm256_movemask_ps((vec)(values > limit));
#else
    ivec bits = (values > limit) & (ivec){1, 2, 4, 8};
    return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}

INLINE vec add_neighbours(vec a, vec b) { return SHUFFLE(a, b, ALTERNATING(0)) + SHUFFLE(a, b, ALTERNATING(1)); }

/* Add up the vector's groups of four floats. */
INLINE quad add_quads(vec v) {
#if LANES == 16
    typedef float half __attribute__((vector_size(32)));
    union { vec whole; half halves[2]; } split = {v};
    union { half whole; quad quads[2]; } eight = {split.halves[0] + split.halves[1]};
    return eight.quads[0] + eight.quads[1];
#elif LANES == 8
    union { vec whole; quad quads[2]; } eight = {v};
    return eight.quads[0] + eight.quads[1];
#else
    return v;
#endif
}

/* Return the sum of all lanes. */
INLINE float total(vec v) {
    quad q = add_quads(v);
    return (q[0] + q[2]) + (q[1] + q[3]);
}

/* Return the totals of four vectors, in little more time than one takes. */
INLINE quad totals(const vec v[4]) {
    return add_quads(add_neighbours(add_neighbours(v[0], v[1]), add_neighbours(v[2], v[3])));
}

/* Return exp(x) for x <= 0, to a few parts in ten million. Tiny results become 0, as denormals are slow. */
INLINE vec exp_of(vec x) {
    const float rounder = 12582912.0f; /* Adding 1.5 * 2^23 leaves a whole number in the low bits. */
    vec shifted = x * 1.44269504f + rounder;
    vec n = shifted - rounder;
    vec r = x - n * 0.693359375f + n * 2.12194440e-4f; /* r = x - n ln 2, with ln 2 in two parts */
    vec series = 1 + r * (1 + r * (1.f / 2 + r * (1.f / 6 + r * (1.f / 24 + r * (1.f / 120 + r * (1.f / 720))))));
    vec power = (vec)((((ivec)shifted + 127) & 255) << 23);
    return choose(x < -60.0f, splat(0), series * power);
}
