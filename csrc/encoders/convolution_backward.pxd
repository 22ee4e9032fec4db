"""The convolutional encoder, backward. Only a filter's winning window carries a gradient."""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memmove

from text.bags cimport Bags, clear, close_bag, free_bags, new_bags, put, reserve
from simd.kernels cimport Kernels, row_width
from encoders.convolution cimport Convolution, is_abandoned, zero_rows
from system.memory cimport scratch
from optim.gradients cimport Moves, new_moves
from optim.sgd cimport Table, make_steps

cdef struct Backprop:
    Table network
    float* blame  # move by filter: the gradient at its maximum
    Moves rows  # the gradients of some rows
    Bags steps
    int32_t* windows  # of the filter in hand, with their blame
    float* shares


cdef inline Backprop new_backprop(list owner, const Convolution* c, Table network, int64_t texts) except *:
    cdef int64_t most = max(c.filters, 2 * c.gap + 1)
    return Backprop(
        network, <float*>scratch(owner, 4 * texts * row_width(c.filters)), new_moves(owner, most, c.width),
        new_bags(owner, most), <int32_t*>scratch(owner, 4 * texts), <float*>scratch(owner, 4 * texts),
    )


cdef inline void free_backprop(Backprop* b) noexcept nogil:
    free_bags(&b.steps)


cdef inline int backpropagate(
    Backprop* b, Convolution* c, const Table* words, const Bags* texts, Moves* moves, float rate
) except -1 nogil:
    """`moves` are the gradients at the texts' vectors. Each part is stepped once all that reads it is done."""
    cdef const Kernels* kernels = c.space.kernels
    cdef int64_t move, place, _, i, stride = row_width(c.filters), column = 0, row = 0
    kernels.scale_rows(moves.directions, c.space.dim, moves.rates, moves.count)
    kernels.dot_tile(moves.directions, moves.count, c.width, c.output, c.filters, c.space.dim, b.blame, stride)
    for move in range(moves.count):
        for i in range(c.filters):
            b.blame[move * stride + i] *= c.slopes[moves.bags[move] * stride + i]
        memmove(c.hidden + move * stride, c.hidden + moves.bags[move] * stride, 4 * stride)

    zero_rows(c, c.text_gradient)
    if is_abandoned(c):
        return 0
    for place in range(c.widths):
        for _ in range(c.filters_per_width):
            step_filter(b, c, moves, column, row, c.spans[place], rate)
            column, row = column + 1, row + c.spans[place]

    kernels.multiply(c.hidden, 1, stride, c.filters, moves.count, moves.directions, c.space.dim, b.rows.directions)
    # AdaGrad starts all numbers at the same pace. Those of the map all act on every text, and would overshoot.
    step_rows(b, c, &b.network, NULL, NULL, row, c.filters, b.rows.directions, rate * (0.3 if b.network.sums else 1))
    for move in range(moves.count):
        step_words(b, c, words, texts, moves.bags[move], rate)
    return 0


cdef inline int step_filter(
    Backprop* b, Convolution* c, const Moves* moves, int64_t column, int64_t row, int64_t span, float rate
) except -1 nogil:
    cdef int64_t move, word, stride = row_width(c.filters)
    cdef int64_t[2] bounds = [0, 0]
    for move in range(moves.count):
        b.windows[bounds[1]] = c.winners[moves.bags[move] * stride + column]
        b.shares[bounds[1]] = b.blame[move * stride + column]
        bounds[1] += b.blame[move * stride + column] != 0
    if bounds[1] == 0:
        return 0
    for word in range(span):
        c.space.kernels.sum_bags(
            c.text + word * c.width, c.space.dim, b.windows, b.shares, bounds, 1, b.rows.directions + word * c.width,
            b.rows.energies,
        )
        c.space.kernels.add_to_rows(
            c.text_gradient + word * c.width, c.space.dim, b.windows, b.shares, bounds[1],
            c.network + (row + word) * c.width,
        )
    return step_rows(b, c, &b.network, NULL, NULL, row, span, b.rows.directions, rate)


cdef inline int step_words(
    Backprop* b, Convolution* c, const Table* words, const Bags* texts, int64_t text, float rate
) except -1 nogil:
    cdef int64_t some, token = texts.starts[text], end = texts.starts[text + 1]
    cdef float* gradient = c.text_gradient + c.offsets[text] * c.width
    while token < end and not is_abandoned(c):
        some = min(end - token, c.filters)  # as many as the scratch holds
        step_rows(b, c, words, texts.ids + token, texts.weights + token, 0, some, gradient, rate)
        token, gradient = token + some, gradient + some * c.width
    return 0


cdef inline int step_rows(
    Backprop* b, const Convolution* c, const Table* table, const int32_t* ids, const float* weights, int64_t first,
    int64_t count, float* gradients, float rate,
) except -1 nogil:
    """Each of the rows `ids`, or without them the rows from `first` on, moves along its own gradient."""
    cdef Moves moves = Moves(count, NULL, gradients, NULL, b.rows.energies)
    cdef int64_t i
    clear(&b.steps)
    reserve(&b.steps, 2 * count)
    for i in range(count):
        put(&b.steps, ids[i] if ids else first + i, weights[i] if weights else 1)
        close_bag(&b.steps)
    c.space.kernels.dot_pairs(gradients, gradients, c.space.dim, count, moves.energies)
    make_steps(c.space.kernels, c.space.dim, table, &b.steps, &moves, rate)
    return 0
