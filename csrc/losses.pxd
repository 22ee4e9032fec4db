"""The losses: from a batch's vectors to the direction in which each of its bags should move.

Both find a pull between left and right vectors: positive within a pair, negative from a negative.
A left bag then moves along the sum of the right vectors times their pulls, and the other way round.
The hinge has few pulls and lists them; the softmax has all, and multiplies matrices.
"""

from libc.math cimport INFINITY, expf, logf
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from bags cimport Bags, clear, close_bag, new_bags, put, reserve
from batch cimport Batch, same_right
from blocks cimport Blocks, row_width
from memory cimport scratch

cdef struct Vectors:
    # One side of a batch.
    float* rows
    float* squares

cdef struct Moves:
    int64_t count
    int32_t* bags  # which bag makes each move
    float* directions
    float* rates  # a factor for the step alone
    float* energies  # what AdaGrad counts: the squared length of each unscaled direction that went into it

cdef struct Loss:
    const Blocks* blocks
    int64_t dim, width
    bint softmax
    float margin
    int64_t most_taken
    Vectors left, right
    Moves left_moves, right_moves
    float* own_scores
    float* scores  # pair by distinct negative
    float* bias
    Bags pulls
    int32_t* move_of  # by right bag
    int32_t* places
    int32_t* times  # by distinct negative; zero between pairs
    int32_t* taken  # by pair


cdef inline Vectors new_vectors(list owner, int64_t count, int64_t width) except *:
    count += 3  # dot_tile reads four rows at a time
    return Vectors(<float*>scratch(owner, 4 * count * width), <float*>scratch(owner, 4 * count))


cdef inline Moves new_moves(list owner, int64_t count, int64_t width) except *:
    return Moves(
        0, <int32_t*>scratch(owner, 4 * count), <float*>scratch(owner, 4 * count * width),
        <float*>scratch(owner, 4 * count), <float*>scratch(owner, 4 * count),
    )


cdef inline Loss new_loss(list owner, const Blocks* blocks, object settings, int64_t pairs, int64_t draws) except *:
    cdef Loss loss
    cdef int64_t width = row_width(settings.dim)
    loss.blocks, loss.dim, loss.width = blocks, settings.dim, width
    loss.softmax, loss.margin = settings.loss == "softmax", settings.margin
    loss.most_taken = min(settings.max_neg_samples, draws)
    loss.left, loss.right = new_vectors(owner, pairs, width), new_vectors(owner, pairs + draws, width)
    loss.left_moves, loss.right_moves = new_moves(owner, pairs, width), new_moves(owner, pairs + draws, width)
    loss.own_scores = <float*>scratch(owner, 4 * pairs)
    loss.scores = <float*>scratch(owner, 4 * pairs * row_width(draws))
    loss.bias = <float*>scratch(owner, 4 * row_width(draws))
    loss.pulls = new_bags(owner, pairs)
    loss.move_of = <int32_t*>scratch(owner, 4 * (pairs + draws))
    loss.places, loss.times = <int32_t*>scratch(owner, 4 * draws), <int32_t*>scratch(owner, 4 * draws)
    loss.taken = <int32_t*>scratch(owner, 4 * pairs)
    return loss


cdef inline int apply_loss(Loss* loss, const Batch* batch, double* total) except -1 nogil:
    """Fills the moves, and adds the loss of each pair to `total`, which becomes NaN if a vector is."""
    cdef int64_t pair, pairs = batch.left.count, negatives = batch.right.count - pairs
    loss.blocks.dot_pairs(loss.left.rows, loss.right.rows, loss.dim, pairs, loss.own_scores)
    loss.blocks.dot_tile(
        loss.left.rows, pairs, loss.right.rows + pairs * loss.width, negatives, loss.dim, loss.scores,
        row_width(negatives),
    )
    for pair in range(pairs):
        total[0] += loss.own_scores[pair] * 0
    loss.left_moves.count = loss.right_moves.count = 0
    if loss.softmax:
        total[0] += softmax(loss, batch)
    else:
        total[0] += find_violations(loss, batch) / batch.draw_count
        follow_pulls(loss, batch)
    return 0


cdef inline int64_t add_move(Moves* moves, int64_t bag, float rate, float energy) noexcept nogil:
    moves.bags[moves.count], moves.rates[moves.count], moves.energies[moves.count] = bag, rate, energy
    moves.count += 1
    return moves.count - 1


cdef inline float find_violations(Loss* loss, const Batch* batch) except? -1 nogil:
    """List the pulls of each pair that has a negative within the margin. Returns the sum of the violations."""
    cdef int64_t pair, i, found, taken, pairs = batch.left.count, negatives = batch.right.count - pairs
    cdef const float* scores
    cdef float limit, share, violations = 0
    cdef int32_t negative
    cdef Bags* pulls = &loss.pulls
    clear(pulls)
    for pair in range(pairs):
        scores, limit = loss.scores + pair * row_width(negatives), loss.own_scores[pair] - loss.margin
        found = loss.blocks.list_above(scores, negatives, limit, loss.places)
        taken = take_negatives(loss, batch, pair, found) if found else 0
        if taken == 0:
            continue
        add_move(&loss.left_moves, pair, batch.weights[pair], 0)
        reserve(pulls, found + 1)
        put(pulls, pair, 1)
        share, loss.taken[pair] = <float>-1 / taken, taken
        for i in range(found):
            negative = loss.places[i]
            violations += loss.times[negative] * (scores[negative] - limit)
            put(pulls, pairs + negative, loss.times[negative] * share)
            pulls.size -= loss.times[negative] == 0
            loss.times[negative] = 0
        close_bag(pulls)
    return violations


cdef inline int64_t take_negatives(Loss* loss, const Batch* batch, int64_t pair, int64_t found) noexcept nogil:
    """Set `times` to how often each of the found negatives is among the first draws that count. Returns their sum."""
    cdef int64_t i, draw = batch.draw_count, taken = 0
    cdef int32_t negative, counts
    for i in range(found):
        negative = loss.places[i]
        loss.times[negative] = 0 if same_right(batch, pair, batch.left.count + negative) else batch.repeats[negative]
        taken += loss.times[negative]
    while taken > loss.most_taken:  # give back the last draws
        draw -= 1
        counts = loss.times[batch.draws[draw]] > 0
        loss.times[batch.draws[draw]] -= counts
        taken -= counts
    return taken


cdef inline void follow_pulls(Loss* loss, const Batch* batch) noexcept nogil:
    cdef Bags* pulls = &loss.pulls
    cdef Moves* left = &loss.left_moves
    cdef Moves* right = &loss.right_moves
    cdef int64_t move, pair, pull, first, count = 0
    cdef int32_t bag, place
    cdef float energy, weight
    if pulls.count == 0:
        return
    loss.blocks.sum_bags(
        loss.right.rows, loss.dim, pulls.ids, pulls.weights, pulls.starts, pulls.count, left.directions, left.energies
    )
    memset(loss.move_of, 0, 4 * batch.right.count)
    for pull in range(pulls.size):
        loss.move_of[pulls.ids[pull]] = True
    for bag in range(batch.right.count):
        right.bags[count], right.rates[count], right.energies[count] = bag, 1, 0
        count, loss.move_of[bag] = count + loss.move_of[bag], count
    right.count = count
    memset(right.directions, 0, 4 * count * loss.width)
    for move in range(left.count):
        pair, first = left.bags[move], pulls.starts[move]
        energy, weight = loss.left.squares[pair], batch.weights[pair]
        for pull in range(first, pulls.starts[move + 1]):
            place = pulls.ids[pull] = loss.move_of[pulls.ids[pull]]
            right.energies[place] += energy if pull == first else -energy * loss.taken[pair] * pulls.weights[pull]
            pulls.weights[pull] *= weight
        loss.blocks.add_to_rows(
            right.directions, loss.dim, pulls.ids + first, pulls.weights + first, pulls.starts[move + 1] - first,
            loss.left.rows + pair * loss.width,
        )


cdef inline float softmax(Loss* loss, const Batch* batch) noexcept nogil:
    """Turn the scores into pulls, and those into moves. Returns the sum of the losses."""
    cdef int64_t pairs = batch.left.count, negatives = batch.right.count - pairs, stride = row_width(negatives)
    cdef int64_t pair, negative, width = loss.width
    cdef Moves* left = &loss.left_moves
    cdef Moves* right = &loss.right_moves
    cdef float* row
    cdef float top, own, whole, factor, energy = 0, total = 0
    cdef int32_t own_row = 0
    for negative in range(stride):
        if negative >= negatives:
            loss.bias[negative] = -INFINITY
        else:
            loss.bias[negative] = logf(batch.repeats[negative]) if batch.repeats[negative] > 1 else 0
    for pair in range(pairs):
        energy += loss.left.squares[pair]
        add_move(right, pair, 0, loss.left.squares[pair])
    for negative in range(negatives):
        add_move(right, pairs + negative, 1, energy * batch.repeats[negative])

    for pair in range(pairs):
        row = loss.scores + pair * stride
        for negative in range(negatives, stride):
            row[negative] = 0
        for negative in range(negatives):
            if same_right(batch, pair, pairs + negative):
                row[negative] = -INFINITY
                right.energies[pairs + negative] -= loss.left.squares[pair] * batch.repeats[negative]
        top = loss.own_scores[pair]
        whole = loss.blocks.exponentiate(row, loss.bias, negatives, 1, &top)
        own = expf(loss.own_scores[pair] - top)
        total += logf(whole + own) - (loss.own_scores[pair] - top)
        factor = -1 / (whole + own)
        loss.blocks.scale_rows(row, negatives, &factor, 1)
        loss.own_scores[pair] = whole / (whole + own)  # now the pull within the pair
        add_move(left, pair, batch.weights[pair], 0)
        right.rates[pair] = batch.weights[pair]

    loss.blocks.multiply(
        loss.scores, stride, 1, pairs, negatives, loss.right.rows + pairs * width, loss.dim, left.directions
    )
    loss.blocks.scale_rows(loss.scores, negatives, batch.weights, pairs)
    loss.blocks.multiply(
        loss.scores, 1, stride, negatives, pairs, loss.left.rows, loss.dim, right.directions + pairs * width
    )
    memset(right.directions, 0, 4 * pairs * width)
    for pair in range(pairs):
        loss.blocks.add_to_rows(
            left.directions + pair * width, loss.dim, &own_row, &loss.own_scores[pair], 1,
            loss.right.rows + pair * width,
        )
        loss.blocks.add_to_rows(
            right.directions + pair * width, loss.dim, &own_row, &loss.own_scores[pair], 1,
            loss.left.rows + pair * width,
        )
    loss.blocks.dot_pairs(left.directions, left.directions, loss.dim, pairs, left.energies)
    for negative in range(negatives):
        right.energies[pairs + negative] = max(right.energies[pairs + negative], 0)  # against rounding
    return total
