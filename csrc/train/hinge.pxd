"""This module computes the margin ranking loss and its gradients.

A negative n violates the margin of a pair (l, r) if margin - l.r + l.n > 0. The pair takes the first k violators that
were drawn, up to `max_violators`. The gradients are then r - mean(n) for l, l for r, and -l / k for each n. Few
negatives are violators, so the terms of those sums are listed.
"""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from optim.gradients cimport Gradients, list_gradient
from simd.kernels cimport row_width
from system.memory cimport scratch
from text.bags cimport BagList, clear, close_bag, new_bags, put, reserve
from train.batch cimport Batch, same_right
from train.scores cimport Scores

cdef struct Hinge:
    float margin
    int64_t max_violators
    float violation_scale  # The reported loss is the sum of the violations times this.
    BagList terms  # for each pair with violators: its right bag and then those, each with its coefficient
    int32_t* taken  # by pair: k
    int32_t* violators  # of the pair in hand, each once
    int32_t* multiplicities  # by distinct negative: how often the pair in hand takes it; zero between pairs
    int32_t* gradient_of  # by right bag: the index of its gradient


cdef inline Hinge new_hinge(
    list owner, float margin, int64_t max_violators, float violation_scale, int64_t pairs, int64_t draws
) except *:
    return Hinge(
        margin, max_violators, violation_scale, new_bags(owner, pairs), <int32_t*>scratch(owner, 4 * pairs),
        <int32_t*>scratch(owner, 4 * draws), <int32_t*>scratch(owner, 4 * draws),
        <int32_t*>scratch(owner, 4 * (pairs + draws)),
    )


cdef inline float apply_hinge(Hinge* hinge, Scores* s, const Batch* batch) except? -1 nogil:
    """Fill the gradients, and return the batch's loss."""
    cdef float violations = list_terms(hinge, s, batch)
    if hinge.terms.count:
        sum_terms(hinge, s, batch)
    return violations * hinge.violation_scale


cdef inline float list_terms(Hinge* hinge, Scores* s, const Batch* batch) except? -1 nogil:
    """List the terms of each pair that has a violator, and return the sum of margin - l.r + l.n over them."""
    cdef int64_t pair, i, found, taken
    cdef const float* scores
    cdef float limit, coefficient, violations = 0
    cdef int32_t negative
    cdef BagList* terms = &hinge.terms
    clear(terms)
    for pair in range(batch.left.count):
        scores, limit = s.negative + pair * row_width(s.negatives), s.positive[pair] - hinge.margin
        found = s.kernels.list_above(scores, s.negatives, limit, hinge.violators)
        taken = take_violators(hinge, batch, pair, found)
        if taken == 0:
            continue
        list_gradient(&s.left_gradients, pair, batch.weights[pair], 0)
        reserve(terms, found + 1)
        put(terms, pair, 1)
        coefficient, hinge.taken[pair] = <float>-1 / taken, taken
        for i in range(found):
            negative = hinge.violators[i]
            violations += hinge.multiplicities[negative] * (scores[negative] - limit)
            put(terms, batch.first_negative + negative, hinge.multiplicities[negative] * coefficient)
            terms.size -= hinge.multiplicities[negative] == 0
            hinge.multiplicities[negative] = 0
        close_bag(terms)
    return violations


cdef inline int64_t take_violators(Hinge* hinge, const Batch* batch, int64_t pair, int64_t found) noexcept nogil:
    """Set how often each of the violators is among the first draws that count, and return the sum, which is k."""
    cdef int64_t i, draw = batch.draw_count, taken = 0
    cdef int32_t negative, counts
    for i in range(found):
        negative = hinge.violators[i]
        counts = not same_right(batch, pair, batch.first_negative + negative)
        hinge.multiplicities[negative] = counts * batch.multiplicities[negative]
        taken += hinge.multiplicities[negative]
    cdef int64_t first_own = batch.draw_count - batch.own_starts[batch.left.count]
    while taken > hinge.max_violators and draw:  # The last draws are given back, but for the pair's own.
        draw -= 1
        if draw >= first_own and batch.own_starts[pair] <= draw - first_own < batch.own_starts[pair + 1]:
            continue
        counts = hinge.multiplicities[batch.draws[draw]] > 0
        hinge.multiplicities[batch.draws[draw]] -= counts
        taken -= counts
    return taken


cdef inline void sum_terms(Hinge* hinge, Scores* s, const Batch* batch) noexcept nogil:
    """Sum the listed terms to gradients. For a right bag, AdaGrad counts |l|^2 each time that a pair takes it."""
    cdef BagList* terms = &hinge.terms
    cdef Gradients* left = &s.left_gradients
    cdef Gradients* right = &s.right_gradients
    cdef int64_t i, pair, term, first, count = 0
    cdef int32_t bag, index
    cdef float square, weight
    s.kernels.sum_bags(
        s.right.rows, s.dim, terms.ids, terms.weights, terms.starts, terms.count, left.rows, left.squared_norms
    )
    memset(hinge.gradient_of, 0, 4 * batch.right.count)
    for term in range(terms.size):
        hinge.gradient_of[terms.ids[term]] = True
    for bag in range(batch.right.count):
        right.bags[count], right.rates[count], right.squared_norms[count] = bag, 1, 0
        count, hinge.gradient_of[bag] = count + hinge.gradient_of[bag], count
    right.count = count
    memset(right.rows, 0, 4 * count * s.stride)
    for i in range(left.count):
        pair, first = left.bags[i], terms.starts[i]
        square, weight = s.left.squared_norms[pair], batch.weights[pair]
        for term in range(first, terms.starts[i + 1]):
            index = terms.ids[term] = hinge.gradient_of[terms.ids[term]]
            right.squared_norms[index] += square if term == first else -square * hinge.taken[pair] * terms.weights[term]
            terms.weights[term] *= weight
        s.kernels.add_to_rows(
            right.rows, s.dim, terms.ids + first, terms.weights + first, terms.starts[i + 1] - first,
            s.left.rows + pair * s.stride,
        )
