"""Moving rows: plain SGD and AdaGrad, without locks."""

from libc.math cimport sqrtf
from libc.stdint cimport int32_t, int64_t

from bags cimport Bags
from blocks cimport Blocks, row_width
from losses cimport Moves

cdef struct Table:
    # The rows of one side.
    float* rows
    float* sums  # AdaGrad's, or NULL
    float max_norm


cdef inline void make_moves(
    const Blocks* blocks, int64_t dim, const Table* table, Bags* bags, const Moves* moves, float rate
) noexcept nogil:
    """Step every row of each bag that moves. The weights of those bags become their rows' rates."""
    cdef int64_t move, i, first, size
    cdef const int32_t* ids
    cdef float* rates
    cdef float bag_rate, energy, total
    for move in range(moves.count):
        first = bags.starts[moves.bags[move]]
        size = bags.starts[moves.bags[move] + 1] - first
        ids, rates = bags.ids + first, bags.weights + first
        bag_rate, energy = rate * moves.rates[move], moves.energies[move] / dim
        if table.sums:
            for i in range(size):
                total = table.sums[ids[i]] + energy  # our own copy: a racing write cannot shrink the divisor
                table.sums[ids[i]] = total
                rates[i] *= bag_rate / sqrtf(total + <float>1e-6)
        else:
            for i in range(size):
                rates[i] *= bag_rate
        blocks.step_rows(table.rows, dim, ids, rates, size, moves.directions + move * row_width(dim), table.max_norm)
