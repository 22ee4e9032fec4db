"""A loss turns the scores of a batch into its gradients. Only this file tests the kind of loss.

A loss finds a coefficient c = -dL/d(score) for each score, positive within a pair and negative for a negative. The
gradient of a left vector is then sum(c * right vector), and that of a right vector is sum(c * left vector).
"""

from libc.stdint cimport int64_t

from text.bags cimport free_bags
from train.batch cimport Batch
from train.hinge cimport Hinge, apply_hinge, new_hinge
from train.scores cimport Scores
from train.softmax cimport Softmax, apply_softmax, new_softmax

cdef enum LossKind:
    HINGE
    SOFTMAX

cdef struct LossConfig:
    # Python fills this from `starspy._native.structs.LossConfig`.
    LossKind kind
    float margin
    int64_t max_violators
    float violation_scale
    float inverse_temperature
    bint projected

cdef struct Loss:
    LossKind kind
    float gradient_scale  # The true gradients are this many times those that the loss gives.
    Hinge hinge
    Softmax softmax


cdef inline Loss new_loss(list owner, LossConfig config, bint cosine, int64_t pairs, int64_t draws) except *:
    return Loss(
        config.kind, config.inverse_temperature,
        new_hinge(owner, config.margin, config.max_violators or draws, config.violation_scale, pairs, draws),
        new_softmax(owner, config.inverse_temperature, config.projected, cosine, draws),
    )


cdef inline void free_loss(Loss* loss) noexcept nogil:
    free_bags(&loss.hinge.terms)


cdef inline int apply_loss(Loss* loss, Scores* s, const Batch* batch, double* total) except -1 nogil:
    """Fill the gradients, and add the loss of each pair to `total`, which becomes NaN if a vector is."""
    cdef int64_t pair
    for pair in range(batch.left.count):
        total[0] += s.positive[pair] * 0
    s.left_gradients.count = s.right_gradients.count = 0
    if loss.kind == SOFTMAX:
        total[0] += apply_softmax(&loss.softmax, s, batch)
    elif loss.kind == HINGE:
        total[0] += apply_hinge(&loss.hinge, s, batch)
    return 0
