"""This module takes GloVe's steps. A word's vector and a context's, with their biases, predict their log count."""

from libc.math cimport sqrtf
from libc.stdint cimport int32_t, int64_t

from simd.kernels cimport Kernels, active_kernels, prefetch_to_write, row_width

cpdef enum:
    # Each vector is followed by a cache line of these numbers.
    BIAS = 0
    BIAS_SQUARES = 1  # AdaGrad's sums of squared gradients start from 0 here, and count from 1.
    VECTOR_SQUARES = 2
    EXTRA = 16

cdef enum:
    AHEAD = 2  # The rows of the pair that lies so far ahead are prefetched.

cdef const Kernels* kernels = active_kernels()


def train(float[:, :, ::1] state, int64_t dim, const int32_t[:, ::1] pairs, const float[:, ::1] cells, float rate):
    """Step each pair of words both ways, and return the sum of the losses and the number of steps.

    `state` has each word's own vector and its context vector. A pair's cell has its log count and its weight.
    """
    cdef int64_t at, side, line, steps = 0, size = state.shape[2]
    cdef double loss = 0
    cdef float* first
    cdef float* second
    with nogil:
        for at in range(pairs.shape[0]):
            for side in range(2):
                first = &state[pairs[min(at + AHEAD, pairs.shape[0] - 1), side], 0, 0]
                for line in range(2 * size // 16):
                    prefetch_to_write(first + 16 * line)
            first, second = &state[pairs[at, 0], 0, 0], &state[pairs[at, 1], 0, 0]
            loss += step(first, second + size, dim, cells[at, 0], cells[at, 1], rate)
            if first != second:
                loss += step(second, first + size, dim, cells[at, 0], cells[at, 1], rate)
            steps += 1 + (first != second)
    return loss, steps


cdef inline float step(float* word, float* context, int64_t dim, float target, float weight, float rate) noexcept nogil:
    cdef int64_t width = row_width(dim)
    cdef float product, word_squares, context_squares
    kernels.dot_pairs(word, context, dim, 1, &product)
    kernels.dot_pairs(word, word, dim, 1, &word_squares)
    kernels.dot_pairs(context, context, dim, 1, &context_squares)
    cdef float error = product + word[width + <int>BIAS] + context[width + <int>BIAS] - target
    cdef float gradient = weight * error
    # Long vectors would overshoot their target at the full rate, and then diverge.
    rate /= max(rate * weight * (word_squares + context_squares), <float>1)
    cdef float word_factor = adagrad(word + width, gradient, rate, context_squares / dim)
    cdef float context_factor = adagrad(context + width, gradient, rate, word_squares / dim)
    add(word, word_factor, context, dim)
    # The word has already moved along the context. Left in, that part would lengthen the context at every step.
    add(context, -word_factor * context_factor, context, dim)
    add(context, context_factor, word, dim)
    return weight * error * error / 2


cdef inline float adagrad(float* extra, float gradient, float rate, float other_mean_square) noexcept nogil:
    """Step a bias, and return the factor of its vector's step. One sum of squares serves the whole vector."""
    cdef float scaled = rate * gradient, factor = -scaled / sqrtf(1 + extra[<int>VECTOR_SQUARES])
    extra[<int>VECTOR_SQUARES] += scaled * scaled * other_mean_square
    extra[<int>BIAS_SQUARES] += gradient * gradient
    extra[<int>BIAS] -= gradient / sqrtf(1 + extra[<int>BIAS_SQUARES])
    return factor


cdef inline void add(float* row, float factor, const float* other, int64_t dim) noexcept nogil:
    cdef int32_t first = 0
    kernels.add_to_rows(row, dim, &first, &factor, 1, other)
