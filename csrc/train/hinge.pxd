"""The margin loss. Few negatives pull on a pair, so the pulls are listed."""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from text.bags cimport Bags, clear, close_bag, new_bags, put, reserve
from train.batch cimport Batch, same_right
from simd.kernels cimport row_width
from system.memory cimport scratch
from optim.gradients cimport Moves, Scored, add_move

cdef struct Hinge:
    float margin
    int64_t most_taken
    Bags pulls  # for each pair that moves: its right bag, then the negatives that it took
    int32_t* taken  # by pair
    int32_t* found
    int32_t* times  # by distinct negative; zero between pairs
    int32_t* move_of  # by right bag


cdef inline Hinge new_hinge(list owner, float margin, int64_t most_taken, int64_t pairs, int64_t draws) except *:
    return Hinge(
        margin, most_taken, new_bags(owner, pairs), <int32_t*>scratch(owner, 4 * pairs),
        <int32_t*>scratch(owner, 4 * draws), <int32_t*>scratch(owner, 4 * draws),
        <int32_t*>scratch(owner, 4 * (pairs + draws)),
    )


cdef inline float find_violations(Hinge* hinge, Scored* s, const Batch* batch) except? -1 nogil:
    """List the pulls of each pair that has a negative within the margin. Returns the sum of the violations."""
    cdef int64_t pair, i, found, taken
    cdef const float* scores
    cdef float limit, share, violations = 0
    cdef int32_t negative
    cdef Bags* pulls = &hinge.pulls
    clear(pulls)
    for pair in range(batch.left.count):
        scores, limit = s.scores + pair * row_width(s.negatives), s.own_scores[pair] - hinge.margin
        found = s.kernels.list_above(scores, s.negatives, limit, hinge.found)
        taken = take_negatives(hinge, batch, pair, found)
        if taken == 0:
            continue
        add_move(&s.left_moves, pair, batch.weights[pair], 0)
        reserve(pulls, found + 1)
        put(pulls, pair, 1)
        share, hinge.taken[pair] = <float>-1 / taken, taken
        for i in range(found):
            negative = hinge.found[i]
            violations += hinge.times[negative] * (scores[negative] - limit)
            put(pulls, batch.first_negative + negative, hinge.times[negative] * share)
            pulls.size -= hinge.times[negative] == 0
            hinge.times[negative] = 0
        close_bag(pulls)
    return violations


cdef inline int64_t take_negatives(Hinge* hinge, const Batch* batch, int64_t pair, int64_t found) noexcept nogil:
    """Set `times` to how often each of the found negatives is among the first draws that count. Returns their sum."""
    cdef int64_t i, draw = batch.draw_count, taken = 0
    cdef int32_t negative, counts
    for i in range(found):
        negative = hinge.found[i]
        counts = not same_right(batch, pair, batch.first_negative + negative)
        hinge.times[negative] = counts * batch.repeats[negative]
        taken += hinge.times[negative]
    while taken > hinge.most_taken:  # give back the last draws
        draw -= 1
        counts = hinge.times[batch.draws[draw]] > 0
        hinge.times[batch.draws[draw]] -= counts
        taken -= counts
    return taken


cdef inline void follow_pulls(Hinge* hinge, Scored* s, const Batch* batch) noexcept nogil:
    cdef Bags* pulls = &hinge.pulls
    cdef Moves* left = &s.left_moves
    cdef Moves* right = &s.right_moves
    cdef int64_t move, pair, pull, first, count = 0
    cdef int32_t bag, place
    cdef float energy, weight
    if pulls.count == 0:
        return
    s.kernels.sum_bags(
        s.right.rows, s.dim, pulls.ids, pulls.weights, pulls.starts, pulls.count, left.directions, left.energies
    )
    memset(hinge.move_of, 0, 4 * batch.right.count)
    for pull in range(pulls.size):
        hinge.move_of[pulls.ids[pull]] = True
    for bag in range(batch.right.count):
        right.bags[count], right.rates[count], right.energies[count] = bag, 1, 0
        count, hinge.move_of[bag] = count + hinge.move_of[bag], count
    right.count = count
    memset(right.directions, 0, 4 * count * s.width)
    for move in range(left.count):
        pair, first = left.bags[move], pulls.starts[move]
        energy, weight = s.left.squares[pair], batch.weights[pair]
        for pull in range(first, pulls.starts[move + 1]):
            place = pulls.ids[pull] = hinge.move_of[pulls.ids[pull]]
            right.energies[place] += energy if pull == first else -energy * hinge.taken[pair] * pulls.weights[pull]
            pulls.weights[pull] *= weight
        s.kernels.add_to_rows(
            right.directions, s.dim, pulls.ids + first, pulls.weights + first, pulls.starts[move + 1] - first,
            s.left.rows + pair * s.width,
        )
