"""Moving rows: plain SGD and AdaGrad, without locks."""

from libc.math cimport sqrtf
from libc.stdint cimport int32_t, int64_t

from text.bags cimport Bags, clear, close_bag, reserve
from simd.kernels cimport Kernels, prefetch_to_write
from optim.gradients cimport Moves

cdef struct Table:
    # The rows of one side.
    float* rows
    float* sums  # AdaGrad's, or NULL
    const float* step_scales  # by row: a factor for its steps, or NULL
    float max_norm


cdef inline int list_steps(Bags* steps, const Table* table, const Bags* bags, const Moves* moves) except -1 nogil:
    """List the rows of each bag that moves, with their weights times its rate."""
    cdef int64_t move, i, first, size
    cdef int32_t* ids
    cdef float* weights
    cdef float rate
    clear(steps)
    reserve(steps, 2 * bags.size)  # the second half is for `make_steps`
    for move in range(moves.count):
        first, rate = bags.starts[moves.bags[move]], moves.rates[move]
        size = bags.starts[moves.bags[move] + 1] - first
        ids, weights = steps.ids + steps.size, steps.weights + steps.size
        if size == 1:
            ids[0], weights[0] = bags.ids[first], bags.weights[first] * rate
        else:
            for i in range(size):
                ids[i], weights[i] = bags.ids[first + i], bags.weights[first + i] * rate
        steps.size += size
        close_bag(steps)
    if table.sums:  # sixteen rows' sums share a cache line, so another core has often just written it
        for i in range(steps.size):
            prefetch_to_write(table.sums + steps.ids[i])
    return 0


cdef inline void make_steps(
    const Kernels* kernels, int64_t dim, const Table* table, Bags* steps, const Moves* moves, float rate
) noexcept nogil:
    cdef int64_t move, i, size = steps.size
    cdef const int32_t* ids = steps.ids
    cdef float* rates = steps.weights
    cdef float* sums = table.sums
    cdef float* totals = rates + size  # our own copies: a racing write cannot shrink a divisor
    cdef float energy, share = <float>1 / dim
    if sums:
        for move in range(moves.count):
            energy = moves.energies[move] * share
            for i in range(steps.starts[move], steps.starts[move + 1]):
                sums[ids[i]] = totals[i] = sums[ids[i]] + energy
        for i in range(size):
            rates[i] *= rate / sqrtf(totals[i] + <float>1e-6)
    else:
        for i in range(size):
            rates[i] *= rate
    for i in range(size if table.step_scales else 0):
        rates[i] *= table.step_scales[ids[i]]
    kernels.step_bags(table.rows, dim, ids, rates, steps.starts, steps.count, moves.directions, table.max_norm)
