"""A loss is given the vectors and scores of a batch in this struct, and leaves its gradients there."""

from libc.stdint cimport int64_t

from optim.gradients cimport Gradients, Vectors, new_gradients, new_vectors
from simd.kernels cimport Kernels, row_width
from system.memory cimport scratch
from train.batch cimport Batch

cdef struct Scores:
    const Kernels* kernels
    int64_t dim, stride
    Vectors left, right
    float* positive  # by pair: l . r
    float* negative  # pair by distinct negative, in padded rows: l . n
    int64_t negatives
    Gradients left_gradients, right_gradients


cdef inline Scores new_scores(list owner, const Kernels* kernels, int64_t dim, int64_t pairs, int64_t draws) except *:
    """Allocate a batch's scores. `draws` counts the pairs' right sides too, if they serve as negatives."""
    cdef int64_t stride = row_width(dim)
    return Scores(
        kernels, dim, stride, new_vectors(owner, pairs, stride), new_vectors(owner, pairs + draws, stride),
        <float*>scratch(owner, 4 * pairs), <float*>scratch(owner, 4 * pairs * row_width(draws)), 0,
        new_gradients(owner, pairs, stride), new_gradients(owner, pairs + draws, stride),
    )


cdef inline void score_batch(Scores* s, const Batch* batch) noexcept nogil:
    """Score each left vector against its own right vector and against each negative."""
    s.negatives = batch.right.count - batch.first_negative
    s.kernels.dot_pairs(s.left.rows, s.right.rows, s.dim, batch.left.count, s.positive)
    s.kernels.dot_tile(
        s.left.rows, batch.left.count, s.stride, s.right.rows + batch.first_negative * s.stride, s.negatives, s.dim,
        s.negative, row_width(s.negatives),
    )
