"""These structs hold the vectors of a batch's bags, and the gradients of the loss at those vectors.

Gradients are stored negated, so that a step adds them.
"""

from libc.stdint cimport int32_t, int64_t

from simd.kernels cimport Kernels, row_width
from system.memory cimport scratch

cdef struct Vectors:
    float* rows  # by bag: v = scale * (the encoder's output)
    float* squared_norms  # |v|^2
    float* scales

cdef struct Gradients:
    int64_t count  # A bag whose gradient is zero need not be listed.
    int32_t* bags  # the bag that each gradient belongs to
    float* rows  # g = -dL/dv
    float* rates  # a factor for the step, which AdaGrad does not count
    float* squared_norms  # what AdaGrad counts; a loss may sum this over the terms of g, as StarSpace does


cdef inline Vectors new_vectors(list owner, int64_t count, int64_t width) except *:
    count += 3  # `dot_tile` reads four rows at a time.
    return Vectors(
        <float*>scratch(owner, 4 * count * width), <float*>scratch(owner, 4 * count), <float*>scratch(owner, 4 * count)
    )


cdef inline Gradients new_gradients(list owner, int64_t count, int64_t width) except *:
    return Gradients(
        0, <int32_t*>scratch(owner, 4 * count), <float*>scratch(owner, 4 * count * width),
        <float*>scratch(owner, 4 * count), <float*>scratch(owner, 4 * count),
    )


cdef inline void list_gradient(Gradients* gradients, int64_t bag, float rate, float squared_norm) noexcept nogil:
    """List one more gradient, whose row the caller fills."""
    cdef int64_t i = gradients.count
    gradients.bags[i], gradients.rates[i], gradients.squared_norms[i] = bag, rate, squared_norm
    gradients.count += 1


cdef inline void project(
    const Kernels* kernels, int64_t dim, Gradients* gradients, const Vectors* units
) noexcept nogil:
    """Compute g -= (g . v) v for unit vectors v, which removes the part of g that changes no cosine."""
    cdef int32_t i
    cdef float along
    cdef const float* unit
    for i in range(gradients.count):
        unit = units.rows + gradients.bags[i] * row_width(dim)
        kernels.dot_pairs(gradients.rows + i * row_width(dim), unit, dim, 1, &along)
        along = -along
        kernels.add_to_rows(gradients.rows, dim, &i, &along, 1, unit)


cdef inline void through_normalisation(
    const Kernels* kernels, int64_t dim, Gradients* gradients, const Vectors* vectors, bint cosine, float gradient_scale
) noexcept nogil:
    """Compute the true gradient at the encoder's output, gradient_scale * scale * g, after projecting g under cosines.

    StarSpace's steps leave this out, and the scale of -lr depends on that.
    """
    cdef int64_t i
    cdef float* factors = gradients.squared_norms  # They are free until the last line fills them.
    if cosine:
        project(kernels, dim, gradients, vectors)
    for i in range(gradients.count):
        factors[i] = gradient_scale * vectors.scales[gradients.bags[i]]
    kernels.scale_rows(gradients.rows, dim, factors, gradients.count)
    kernels.dot_pairs(gradients.rows, gradients.rows, dim, gradients.count, gradients.squared_norms)
