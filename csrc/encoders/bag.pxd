"""The bag encoder sums a bag's rows. The normalisation that is defined here follows every encoder.

With u = sum(w * row), a bag's vector is u / |u| under cosines, and u / size^power under dot products.
"""

from libc.math cimport powf, sqrt, sqrtf
from libc.stdint cimport int32_t, int64_t

from optim.gradients cimport Vectors
from simd.kernels cimport Kernels, inverse_norm

cdef struct Space:
    const Kernels* kernels
    int64_t dim
    bint cosine
    float power


cdef inline void sum_rows(
    const Space* space, const float* matrix, const int32_t* ids, const float* weights, const int64_t* starts,
    int64_t count, Vectors* vectors,
) noexcept nogil:
    """Fill the vectors of `count` bags."""
    space.kernels.sum_bags(matrix, space.dim, ids, weights, starts, count, vectors.rows, vectors.squared_norms)
    normalise(space, starts, count, vectors)


cdef inline void normalise(const Space* space, const int64_t* starts, int64_t count, Vectors* vectors) noexcept nogil:
    """Scale each u, whose squared norm is given, to its bag's vector."""
    cdef int64_t bag, size
    cdef float* scales = vectors.scales
    cdef float* squared_norms = vectors.squared_norms
    if space.cosine:
        for bag in range(count):
            scales[bag] = inverse_norm(squared_norms[bag])
    else:
        for bag in range(count):
            size = starts[bag + 1] - starts[bag]
            if size <= 1:
                scales[bag] = 1
            else:
                scales[bag] = 1 / sqrtf(size) if space.power == 0.5 else powf(size, -space.power)
    for bag in range(count):
        squared_norms[bag] = squared_norms[bag] * scales[bag] * scales[bag]
    space.kernels.scale_rows(vectors.rows, space.dim, scales, count)


cdef inline void normalise_weights(float* weights, const int64_t* starts, int64_t count) noexcept nogil:
    """Compute w /= sqrt(mean(w^2)) for each bag. It uses doubles, since the square of a tiny float is zero."""
    cdef int64_t bag, i
    cdef double squares, factor
    for bag in range(count):
        squares = 0
        for i in range(starts[bag], starts[bag + 1]):
            squares += <double>weights[i] * weights[i]
        factor = sqrt((starts[bag + 1] - starts[bag]) / squares) if squares else 0
        for i in range(starts[bag], starts[bag + 1]):
            weights[i] = weights[i] * factor
