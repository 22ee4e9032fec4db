"""Work on whole matrices: filling, measuring and clipping rows, and summing bags of them."""

from libc.math cimport M_PI, cos, log, sqrt, sqrtf
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

from simd.kernels cimport Kernels, active_kernels
from encoders.convolution cimport Convolution, encode_texts, free_convolution, new_convolution
from encoders.bag cimport Space, encode_bags, inverse_length, normalise_weights
from system.memory cimport address
from system.rng cimport random_bits, random_fraction, scramble, substream

import numpy as np

cdef const Kernels* kernels = active_kernels()

cdef enum:
    NOISE_LEVELS = 4096  # five fit in one random number, and the table stays in the first cache


def fill_noise(float[:, ::1] matrix, int64_t dim, float deviation, uint64_t seed, int64_t first_row):
    """Normal noise that depends only on the seed and on each row's number."""
    cdef float[NOISE_LEVELS] levels
    cdef uint64_t bits = 0, rng = 0
    cdef int64_t row, column, i
    cdef float* values
    with nogil:
        for i in range(0, <int>NOISE_LEVELS, 2):  # Box and Muller, with evenly spread radii and both signs
            levels[i] = deviation * sqrt(-2 * log((i + 1.0) / NOISE_LEVELS)) * cos(2 * M_PI * random_fraction(&rng))
            levels[i + 1] = -levels[i]
        for row in range(matrix.shape[0]):
            rng, values = substream(scramble(seed) + 1, first_row + row), &matrix[row, 0]
            for column in range(0, dim - 4, 5):
                bits = random_bits(&rng)
                for i in range(5):
                    values[column + i] = levels[(bits >> (12 * i)) % NOISE_LEVELS]
            for column in range(dim - dim % 5, dim):
                values[column] = levels[random_bits(&rng) % NOISE_LEVELS]


def clip(float[:, ::1] matrix, int64_t dim, float max_norm):
    cdef int64_t row
    cdef float square, scale
    with nogil:
        for row in range(matrix.shape[0]):
            kernels.dot_pairs(&matrix[row, 0], &matrix[row, 0], dim, 1, &square)
            if square > max_norm * max_norm:
                scale = max_norm / sqrtf(square)
                kernels.scale_rows(&matrix[row, 0], dim, &scale, 1)


def squared_lengths(matrix, int64_t dim):
    result = np.empty(len(matrix), np.float32)
    cdef float[::1] squares = result
    cdef const float* rows = <float*>address(matrix, 4)
    if squares.shape[0]:
        with nogil:
            kernels.dot_pairs(rows, rows, dim, squares.shape[0], &squares[0])
    return result


def inverse_lengths(matrix, int64_t dim):
    result = squared_lengths(matrix, dim)
    cdef float[::1] values = result
    cdef int64_t row
    with nogil:
        for row in range(values.shape[0]):
            values[row] = inverse_length(values[row])
    return result


def normalised_weights(const float[::1] weights, const int64_t[::1] starts):
    """A copy of the weights of the bags that `starts` marks, each bag's with a root mean square of 1."""
    result = np.array(weights[starts[0]:starts[starts.shape[0] - 1]])
    cdef float* values = <float*>address(result, 4)
    cdef int64_t bag
    with nogil:
        for bag in range(starts.shape[0] - 1):
            normalise_weights(values + starts[bag] - starts[0], starts[bag + 1] - starts[bag])
    return result


def embed(matrix, int64_t dim, bags, bint cosine, float power, float[:, ::1] out):
    """Write the vector of each bag into `out`, whose padding must be zero."""
    cdef Space space = Space(kernels, dim, cosine, power)
    cdef const float* rows = <float*>address(matrix, 4)
    cdef const int32_t* ids = <int32_t*>address(bags.ids, 4)
    cdef const float* weights = <float*>address(bags.weights, 4)
    cdef const int64_t* starts = <int64_t*>address(bags.starts, 8)
    cdef float[64] squares, scales
    cdef int64_t first
    with nogil:
        for first in range(0, out.shape[0], 64):
            encode_bags(
                &space, rows, ids, weights, starts + first, min(64, out.shape[0] - first), &out[first, 0], squares,
                scales,
            )


def convolve(matrix, network, settings, bags, float[:, ::1] out):
    """As `embed`, by the convolutional encoder."""
    cdef list owned = []
    cdef const float* rows = <float*>address(matrix, 4)
    cdef const int32_t* ids = <int32_t*>address(bags.ids, 4)
    cdef const float* weights = <float*>address(bags.weights, 4)
    cdef const int64_t* starts = <int64_t*>address(bags.starts, 8)
    cdef Convolution c = new_convolution(owned, kernels, settings, <float*>address(network, 4), min(32, len(out)), 0)
    cdef float[32] squares, scales
    cdef int64_t first
    try:
        with nogil:
            for first in range(0, out.shape[0], 32):
                encode_texts(
                    &c, rows, ids, weights, starts + first, min(32, out.shape[0] - first), &out[first, 0], squares,
                    scales, NULL,
                )
    finally:
        free_convolution(&c)


def add(matrix, int64_t dim, const int32_t[::1] ids, const float[::1] factors, changes, float max_norm):
    """matrix[ids[i]] += factors[i] * changes[i], cut back to `max_norm`."""
    cdef float* rows = <float*>address(matrix, 4)
    cdef const float* directions = <float*>address(changes, 4)
    cdef const int64_t[::1] starts = np.arange(ids.shape[0] + 1)
    if ids.shape[0]:
        with nogil:
            kernels.step_bags(rows, dim, &ids[0], &factors[0], &starts[0], ids.shape[0], directions, max_norm)


def take_changes(const float[:, ::1] matrix, const float[:, ::1] base):
    """The rows in which the two differ, and matrix - base for those."""
    ids_array, changes_array = np.empty(matrix.shape[0], np.int32), np.empty_like(matrix)
    cdef int32_t[::1] ids = ids_array
    cdef float[:, ::1] changes = changes_array
    cdef int64_t row, column, count = 0
    with nogil:
        for row in range(matrix.shape[0]):
            if memcmp(&matrix[row, 0], &base[row, 0], 4 * matrix.shape[1]):
                for column in range(matrix.shape[1]):
                    changes[count, column] = matrix[row, column] - base[row, column]
                ids[count] = row
                count += 1
    return ids_array[:count], changes_array[:count]


def fingerprints(bags):
    """A number for each bag that is the same for the same rows and weights in any order."""
    cdef const int32_t* ids = <int32_t*>address(bags.ids, 4)
    cdef const float* weights = <float*>address(bags.weights, 4)
    cdef const int64_t[::1] starts = bags.starts
    result = np.zeros(starts.shape[0] - 1, np.uint64)
    cdef uint64_t[::1] sums = result
    cdef int64_t bag, token
    cdef float weight
    cdef uint32_t bits
    with nogil:
        for bag in range(sums.shape[0]):
            for token in range(starts[bag], starts[bag + 1]):
                weight = weights[token] if weights else 1
                memcpy(&bits, &weight, 4)
                sums[bag] += scramble(<uint64_t>(ids[token] + 1) << 32 | bits)
    return result
