"""This module applies plain SGD or AdaGrad to the rows of bags, without locks.

For a row with weight w in a bag with gradient g, a step is

    row += rate * w * g                                     under plain SGD
    G += |g|^2 / dim;  row += rate * w * g / sqrt(G + 1e-6)   under AdaGrad, which keeps one G for each row and side

after which a row that is longer than `max_norm` is scaled back to that length.
"""

from libc.math cimport sqrtf
from libc.stdint cimport int32_t, int64_t

from optim.gradients cimport Gradients
from simd.kernels cimport Kernels, prefetch_to_write
from text.bags cimport BagList, clear, close_bag, reserve

cdef struct Parameter:
    # This is one matrix that training changes.
    float* rows
    float* accumulators  # by row: AdaGrad's G; NULL under plain SGD
    const float* step_scales  # by row: a factor for its steps; NULL if all are 1
    float max_norm


cdef inline int list_steps(
    BagList* steps, const Parameter* parameter, const BagList* bags, const Gradients* gradients
) except -1 nogil:
    """List the rows of each bag that has a gradient, with their weights times that gradient's rate."""
    cdef int64_t gradient, i, first, size
    cdef int32_t* ids
    cdef float* weights
    cdef float rate
    clear(steps)
    reserve(steps, 2 * bags.size)  # `take_steps` uses the second half.
    for gradient in range(gradients.count):
        first, rate = bags.starts[gradients.bags[gradient]], gradients.rates[gradient]
        size = bags.starts[gradients.bags[gradient] + 1] - first
        ids, weights = steps.ids + steps.size, steps.weights + steps.size
        if size == 1:
            ids[0], weights[0] = bags.ids[first], bags.weights[first] * rate
        else:
            for i in range(size):
                ids[i], weights[i] = bags.ids[first + i], bags.weights[first + i] * rate
        steps.size += size
        close_bag(steps)
    if parameter.accumulators:  # Sixteen of them share a cache line, so another core has often just written it.
        for i in range(steps.size):
            prefetch_to_write(parameter.accumulators + steps.ids[i])
    return 0


cdef inline void drop_frozen(BagList* steps, const float* step_scales) noexcept nogil:
    """Take the rows whose steps are scaled by 0 off the list, since even such a step would cut back a long row."""
    cdef int64_t bag, i = 0, kept = 0
    for bag in range(steps.count):
        while i < steps.starts[bag + 1]:
            steps.ids[kept], steps.weights[kept] = steps.ids[i], steps.weights[i]
            kept += step_scales[steps.ids[i]] != 0
            i += 1
        steps.starts[bag + 1] = kept
    steps.size = kept


cdef inline void take_steps(
    const Kernels* kernels, int64_t dim, const Parameter* parameter, BagList* steps, const Gradients* gradients,
    float rate,
) noexcept nogil:
    """Step the listed rows, by the formulas at the head of this file."""
    if parameter.step_scales:
        drop_frozen(steps, parameter.step_scales)
    cdef int64_t gradient, i, size = steps.size
    cdef const int32_t* ids = steps.ids
    cdef float* rates = steps.weights
    cdef float* accumulators = parameter.accumulators
    cdef float* totals = rates + size  # With our own copies of G, a racing write cannot shrink a divisor.
    cdef float mean_square, share = <float>1 / dim
    if accumulators:
        for gradient in range(gradients.count):
            mean_square = gradients.squared_norms[gradient] * share
            for i in range(steps.starts[gradient], steps.starts[gradient + 1]):
                accumulators[ids[i]] = totals[i] = accumulators[ids[i]] + mean_square
        for i in range(size):
            rates[i] *= rate / sqrtf(totals[i] + <float>1e-6)
    else:
        for i in range(size):
            rates[i] *= rate
    for i in range(size if parameter.step_scales else 0):
        rates[i] *= parameter.step_scales[ids[i]]
    kernels.step_bags(parameter.rows, dim, ids, rates, steps.starts, steps.count, gradients.rows, parameter.max_norm)
