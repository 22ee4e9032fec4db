"""The softmax loss. Every negative pulls on every pair, so the directions are products of matrices."""

from libc.math cimport INFINITY, expf, logf
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from train.batch cimport Batch, same_right
from simd.kernels cimport row_width
from system.memory cimport scratch
from optim.gradients cimport Moves, Scored, add_move, keep_tangents

cdef struct Softmax:
    float gain  # 1 / temperature
    bint exact_energies  # AdaGrad counts a right bag's summed direction, not the left vectors that went into it
    bint tangents  # directions lose their part along the vector itself, which changes no cosine
    float* bias  # by distinct negative


cdef inline Softmax new_softmax(list owner, object settings, int64_t draws) except *:
    cdef bint projected = settings.step_rule == "projected"
    return Softmax(
        1 / settings.temperature, projected, projected and settings.cosine,
        <float*>scratch(owner, 4 * row_width(draws)),
    )


cdef inline float correction(const Batch* batch, int64_t bag) noexcept nogil:
    return batch.source.corrections[batch.keys[bag]] if batch.source.corrections else 0


cdef inline float find_pulls(Softmax* softmax, Scored* s, const Batch* batch) noexcept nogil:
    """Turn each score into a pull: 1 - P within a pair, -P from a negative. Returns the sum of the losses."""
    cdef int64_t pair, negative, alike, first = batch.first_negative, stride = row_width(s.negatives)
    cdef float* row
    cdef float logit, top, whole, others, factor, total = 0
    for negative in range(s.negatives):
        softmax.bias[negative] = correction(batch, first + negative)
        if batch.repeats[negative] > 1:
            softmax.bias[negative] += logf(batch.repeats[negative])
    for negative in range(s.negatives, stride):
        softmax.bias[negative] = -INFINITY
    for pair in range(batch.left.count):
        row = s.scores + pair * stride
        for negative in range(s.negatives, stride):
            row[negative] = 0
        alike = not batch.others_are_negatives  # the pair's own right side, and the negatives that equal it
        for negative in range(s.negatives):
            if same_right(batch, pair, first + negative):
                row[negative] = -INFINITY
                alike += batch.repeats[negative]
                s.right_moves.energies[first + negative] -= s.left.squares[pair] * batch.repeats[negative]
        logit = s.own_scores[pair] * softmax.gain
        if batch.source.corrections:  # an unbiased sample counts them all, or frequent labels would be overrated
            logit += correction(batch, pair) + logf(alike)
        top = logit
        others = s.kernels.exponentiate(row, softmax.bias, s.negatives, softmax.gain, &top)
        whole = others + expf(logit - top)
        total += logf(whole) - (logit - top)
        factor, s.own_scores[pair] = -1 / whole, others / whole
        s.kernels.scale_rows(row, s.negatives, &factor, 1)
    return total


cdef inline float apply_softmax(Softmax* softmax, Scored* s, const Batch* batch) noexcept nogil:
    cdef int64_t bag, pair, first = batch.first_negative, pairs = batch.left.count, stride = row_width(s.negatives)
    cdef Moves* left = &s.left_moves
    cdef Moves* right = &s.right_moves
    cdef float energy = 0
    for pair in range(pairs):
        add_move(left, pair, batch.weights[pair], 0)
        energy += s.left.squares[pair]
    for bag in range(batch.right.count):
        add_move(right, bag, 1, s.left.squares[bag] if bag < pairs else 0)
        if bag >= first:
            right.energies[bag] += energy * batch.repeats[bag - first]
    cdef float total = find_pulls(softmax, s, batch)

    s.kernels.multiply(s.scores, stride, 1, pairs, s.negatives, s.right.rows + first * s.width, s.dim, left.directions)
    add_rows(s, left.directions, s.own_scores, s.right.rows, pairs)
    s.kernels.scale_rows(s.scores, s.negatives, batch.weights, pairs)
    for pair in range(pairs):
        s.own_scores[pair] *= batch.weights[pair]
    memset(right.directions, 0, 4 * first * s.width)
    s.kernels.multiply(s.scores, 1, stride, s.negatives, pairs, s.left.rows, s.dim, right.directions + first * s.width)
    add_rows(s, right.directions, s.own_scores, s.left.rows, pairs)

    if softmax.tangents:
        keep_tangents(s, left, &s.left)
        keep_tangents(s, right, &s.right)
    s.kernels.dot_pairs(left.directions, left.directions, s.dim, pairs, left.energies)
    if softmax.exact_energies:
        s.kernels.dot_pairs(right.directions, right.directions, s.dim, right.count, right.energies)
    for bag in range(right.count):
        right.energies[bag] = max(right.energies[bag], 0)  # against rounding
    return total


cdef inline void add_rows(
    Scored* s, float* rows, const float* factors, const float* more, int64_t count
) noexcept nogil:
    """rows[i] += factors[i] * more[i]"""
    cdef int32_t i
    for i in range(count):
        s.kernels.add_to_rows(rows, s.dim, &i, factors + i, 1, more + i * s.width)
