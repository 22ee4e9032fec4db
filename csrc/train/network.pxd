"""A neural encoder runs in Python. This module hands it a batch's bags, and gives it the loss at their vectors."""

from libc.stdint cimport int64_t
from libc.string cimport memcpy

from optim.gradients cimport Gradients, Vectors
from system.memory cimport address
from text.bags cimport BagList
from train.batch cimport Batch
from train.losses cimport Loss, apply_loss
from train.scores cimport Scores, score_batch


cdef inline tuple copy_of(const BagList* bags):
    """Return the bytes of the bags' ids, weights and starts."""
    return (
        (<char*>bags.ids)[:4 * bags.size], (<char*>bags.weights)[:4 * bags.size],
        (<char*>bags.starts)[:8 * (bags.count + 1)],
    )


cdef inline bint loss_at(
    Loss* loss, Scores* s, const Batch* batch, object vectors, object gradients, double* total
) except -1:
    """Fill the zeroed `gradients`, and return whether any is set. Both arrays have the left bags and then the right."""
    cdef const float* given = <float*>address(vectors, 4)
    cdef float* wanted = <float*>address(gradients, 4)
    take_vectors(s, &s.left, given, batch.left.count)
    take_vectors(s, &s.right, given + batch.left.count * s.dim, batch.right.count)
    score_batch(s, batch)
    apply_loss(loss, s, batch, total)
    give_gradients(s, &s.left_gradients, loss.gradient_scale, wanted)
    give_gradients(s, &s.right_gradients, loss.gradient_scale, wanted + batch.left.count * s.dim)
    return s.left_gradients.count > 0


cdef inline void take_vectors(const Scores* s, Vectors* vectors, const float* given, int64_t count) noexcept nogil:
    cdef int64_t bag
    for bag in range(count):
        memcpy(vectors.rows + bag * s.stride, given + bag * s.dim, 4 * s.dim)
    s.kernels.dot_pairs(vectors.rows, vectors.rows, s.dim, count, vectors.squared_norms)


cdef inline void give_gradients(const Scores* s, const Gradients* gradients, float scale, float* out) noexcept nogil:
    cdef int64_t i, column
    for i in range(gradients.count):
        for column in range(s.dim):
            out[gradients.bags[i] * s.dim + column] = scale * gradients.rates[i] * gradients.rows[i * s.stride + column]
