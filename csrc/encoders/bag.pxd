"""Bags to vectors."""

from libc.math cimport powf, sqrt, sqrtf
from libc.stdint cimport int32_t, int64_t

from simd.kernels cimport Kernels

cdef struct Space:
    const Kernels* kernels
    int64_t dim
    bint cosine
    float power


cdef inline float inverse_length(float square) noexcept nogil:
    return 1 / sqrtf(square if square > 1e-30 else <float>1e-30)


cdef inline void normalise_weights(float* weights, int64_t count) noexcept nogil:
    """w /= sqrt(mean(w^2)), in doubles, since the square of a tiny float is zero."""
    cdef int64_t i
    cdef double squares = 0, factor
    for i in range(count):
        squares += <double>weights[i] * weights[i]
    factor = sqrt(count / squares) if squares else 0
    for i in range(count):
        weights[i] = weights[i] * factor


cdef inline void encode_bags(
    const Space* space, const float* matrix, const int32_t* ids, const float* weights, const int64_t* starts,
    int64_t count, float* vectors, float* squares, float* scales,
) noexcept nogil:
    """Fills `vectors`, their squared lengths, and what the sums were multiplied by."""
    space.kernels.sum_bags(matrix, space.dim, ids, weights, starts, count, vectors, squares)
    normalise(space, starts, count, vectors, squares, scales)


cdef inline void normalise(
    const Space* space, const int64_t* starts, int64_t count, float* vectors, float* squares, float* scales
) noexcept nogil:
    cdef int64_t bag, size
    if space.cosine:
        for bag in range(count):
            scales[bag] = inverse_length(squares[bag])
    else:
        for bag in range(count):
            size = starts[bag + 1] - starts[bag]
            if size <= 1:
                scales[bag] = 1
            else:
                scales[bag] = 1 / sqrtf(size) if space.power == 0.5 else powf(size, -space.power)
    for bag in range(count):
        squares[bag] = squares[bag] * scales[bag] * scales[bag]
    space.kernels.scale_rows(vectors, space.dim, scales, count)
