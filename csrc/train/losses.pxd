"""From a batch's vectors to the direction in which each of its bags should move.

A loss finds a pull between left and right vectors: positive within a pair, negative from a negative.
A left bag then moves along the sum of the right vectors times their pulls, and the other way round.
"""

from libc.stdint cimport int64_t

from train.batch cimport Batch
from simd.kernels cimport Kernels, row_width
from train.hinge cimport Hinge, find_violations, follow_pulls, new_hinge
from optim.gradients cimport Scored, new_scored
from train.softmax cimport Softmax, apply_softmax, new_softmax

cdef struct Loss:
    Scored scored
    bint is_softmax
    float violation_scale
    Hinge hinge
    Softmax softmax


cdef inline Loss new_loss(list owner, const Kernels* kernels, object settings, int64_t pairs, int64_t draws) except *:
    draws += pairs if settings.batch_negatives else 0
    cdef bint warp = settings.loss == "warp"  # the hinge, on the first negative within the margin
    return Loss(
        new_scored(owner, kernels, settings.dim, pairs, draws), settings.loss == "softmax",
        1 if warp else 1.0 / settings.neg_search_limit,
        new_hinge(owner, settings.margin, 1 if warp else settings.max_neg_samples or draws, pairs, draws),
        new_softmax(owner, settings, draws),
    )


cdef inline int apply_loss(Loss* loss, const Batch* batch, double* total) except -1 nogil:
    """Fills the moves, and adds the loss of each pair to `total`, which becomes NaN if a vector is."""
    cdef Scored* s = &loss.scored
    cdef int64_t pair, pairs = batch.left.count
    s.negatives = batch.right.count - batch.first_negative
    s.kernels.dot_pairs(s.left.rows, s.right.rows, s.dim, pairs, s.own_scores)
    s.kernels.dot_tile(
        s.left.rows, pairs, s.width, s.right.rows + batch.first_negative * s.width, s.negatives, s.dim, s.scores,
        row_width(s.negatives),
    )
    for pair in range(pairs):
        total[0] += s.own_scores[pair] * 0
    s.left_moves.count = s.right_moves.count = 0
    if loss.is_softmax:
        total[0] += apply_softmax(&loss.softmax, s, batch)
    else:
        total[0] += find_violations(&loss.hinge, s, batch) * loss.violation_scale
        follow_pulls(&loss.hinge, s, batch)
    return 0
