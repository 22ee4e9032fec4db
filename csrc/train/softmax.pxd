"""This module computes the sampled softmax loss and its gradients.

For a pair (l, r), P is the softmax of the logits score / temperature + correction, over r and the negatives n, and
the loss is -log P(r). The coefficients are 1 - P(r) for r and -P(n) for each n; they leave out the temperature, as -lr
expects. Every negative has one for every pair, so the gradients are products of matrices.
"""

from libc.math cimport INFINITY, expf, logf
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from optim.gradients cimport Gradients, list_gradient, project
from simd.kernels cimport row_width
from system.memory cimport scratch
from train.batch cimport Batch, same_right
from train.scores cimport Scores

cdef struct Softmax:
    float inverse_temperature
    bint exact_norms  # AdaGrad counts the norm of a right bag's gradient, not those of the left vectors in it.
    bint projects  # Gradients lose their part along the vector itself.
    float* bias  # by distinct negative: its correction, plus the log of how often it was drawn
    # This hash table chains the negatives by their keys, so that a pair need not look at all to find its like.
    int32_t* heads
    int32_t* links
    int64_t mask


cdef inline Softmax new_softmax(
    list owner, float inverse_temperature, bint projected, bint cosine, int64_t draws
) except *:
    cdef int64_t slots = 1 << int(4 * draws).bit_length()
    return Softmax(
        inverse_temperature, projected, projected and cosine, <float*>scratch(owner, 4 * row_width(draws)),
        <int32_t*>scratch(owner, 4 * slots), <int32_t*>scratch(owner, 4 * draws), slots - 1,
    )


cdef inline float correction(const Batch* batch, int64_t bag) noexcept nogil:
    """Return -log(the expected number of draws), which keeps frequent labels from being held back."""
    return batch.source.corrections[batch.keys[bag]] if batch.source.corrections and batch.keys[bag] >= 0 else 0


cdef inline float find_coefficients(Softmax* softmax, Scores* s, const Batch* batch) noexcept nogil:
    """Replace each score by its coefficient, and return the sum of the pairs' losses."""
    cdef int64_t pair, negative, alike, first = batch.first_negative, stride = row_width(s.negatives)
    cdef float* row
    cdef float logit, top, partition, others, factor, total = 0
    cdef int32_t* head
    memset(softmax.heads, -1, 4 * (softmax.mask + 1))
    for negative in range(s.negatives - 1, -1, -1):
        head = softmax.heads + (batch.keys[first + negative] & softmax.mask)
        softmax.links[negative], head[0] = head[0], negative
        softmax.bias[negative] = correction(batch, first + negative)
        if batch.multiplicities[negative] > 1:
            softmax.bias[negative] += logf(batch.multiplicities[negative])
    for negative in range(s.negatives, stride):
        softmax.bias[negative] = -INFINITY
    for pair in range(batch.left.count):
        row = s.negative + pair * stride
        for negative in range(s.negatives, stride):
            row[negative] = 0
        alike = not batch.in_batch_negatives  # This counts the pair's own right side, and the negatives that equal it.
        negative = softmax.heads[batch.keys[pair] & softmax.mask]
        while negative >= 0:
            if same_right(batch, pair, first + negative):
                row[negative] = -INFINITY
                alike += batch.multiplicities[negative]
                s.right_gradients.squared_norms[first + negative] -= (
                    s.left.squared_norms[pair] * batch.multiplicities[negative]
                )
            negative = softmax.links[negative]
        logit = s.positive[pair] * softmax.inverse_temperature
        if batch.source.corrections:  # An unbiased sample counts them all, or frequent labels would be overrated.
            logit += correction(batch, pair) + logf(alike)
        top = logit
        others = s.kernels.exponentiate(row, softmax.bias, s.negatives, softmax.inverse_temperature, &top)
        partition = others + expf(logit - top)
        total += logf(partition) - (logit - top)
        factor, s.positive[pair] = -1 / partition, others / partition
        s.kernels.scale_rows(row, s.negatives, &factor, 1)
    return total


cdef inline float apply_softmax(Softmax* softmax, Scores* s, const Batch* batch) noexcept nogil:
    """Fill the gradients, and return the batch's loss."""
    cdef int64_t bag, pair, first = batch.first_negative, pairs = batch.left.count, stride = row_width(s.negatives)
    cdef Gradients* left = &s.left_gradients
    cdef Gradients* right = &s.right_gradients
    cdef float squares = 0
    # For a right bag, StarSpace's AdaGrad counts |l|^2 for each pair that it is scored against.
    for pair in range(pairs):
        list_gradient(left, pair, batch.weights[pair], 0)
        squares += s.left.squared_norms[pair]
    for bag in range(batch.right.count):
        list_gradient(right, bag, 1, s.left.squared_norms[bag] if bag < pairs else 0)
        if bag >= first:
            right.squared_norms[bag] += squares * batch.multiplicities[bag - first]
    cdef float total = find_coefficients(softmax, s, batch)

    # With C the negatives' coefficients and c the pairs' own, the left gradients are C N + c r.
    s.kernels.multiply(s.negative, stride, 1, pairs, s.negatives, s.right.rows + first * s.stride, s.dim, left.rows)
    add_rows(s, left.rows, s.positive, s.right.rows, pairs)
    # The right gradients are C^T L for the negatives and c l for the pairs' own, each times the pair's weight.
    s.kernels.scale_rows(s.negative, s.negatives, batch.weights, pairs)
    for pair in range(pairs):
        s.positive[pair] *= batch.weights[pair]
    memset(right.rows, 0, 4 * first * s.stride)
    s.kernels.multiply(s.negative, 1, stride, s.negatives, pairs, s.left.rows, s.dim, right.rows + first * s.stride)
    add_rows(s, right.rows, s.positive, s.left.rows, pairs)

    if softmax.projects:
        project(s.kernels, s.dim, left, &s.left)
        project(s.kernels, s.dim, right, &s.right)
    s.kernels.dot_pairs(left.rows, left.rows, s.dim, pairs, left.squared_norms)
    if softmax.exact_norms:
        s.kernels.dot_pairs(right.rows, right.rows, s.dim, right.count, right.squared_norms)
    for bag in range(right.count):
        right.squared_norms[bag] = max(right.squared_norms[bag], 0)  # Rounding can leave it just below zero.
    return total


cdef inline void add_rows(
    Scores* s, float* rows, const float* factors, const float* more, int64_t count
) noexcept nogil:
    """Compute rows[i] += factors[i] * more[i]."""
    cdef int32_t i
    for i in range(count):
        s.kernels.add_to_rows(rows, s.dim, &i, factors + i, 1, more + i * s.stride)
