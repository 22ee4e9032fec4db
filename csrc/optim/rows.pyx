"""This module works on whole matrices. It fills, unpacks, measures, clips and compares their rows."""

from libc.math cimport M_PI, cos, log, sqrt, sqrtf
from libc.stdint cimport int8_t, int32_t, int64_t, uint64_t
from libc.string cimport memcmp

from simd.kernels cimport Kernels, active_kernels, inverse_norm
from system.memory cimport address
from system.rng cimport random_bits, random_fraction, scramble, substream

import numpy as np

cdef const Kernels* kernels = active_kernels()

cdef enum:
    NOISE_LEVELS = 4096  # Five fit in one random number, and the table stays in the first cache.


def fill_noise(float[:, ::1] matrix, int64_t dim, float deviation, uint64_t seed, int64_t first_row):
    """Fill the rows with normal noise that depends only on the seed and on each row's number."""
    cdef float[NOISE_LEVELS] levels
    cdef uint64_t bits = 0, rng = 0
    cdef int64_t row, column, i
    cdef float* values
    with nogil:
        for i in range(0, <int>NOISE_LEVELS, 2):  # This is the Box-Muller method, with evenly spread radii.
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
    """Scale each row that is longer than `max_norm` back to that length."""
    cdef int64_t row
    cdef float square, scale
    with nogil:
        for row in range(matrix.shape[0]):
            kernels.dot_pairs(&matrix[row, 0], &matrix[row, 0], dim, 1, &square)
            if square > max_norm * max_norm:
                scale = max_norm / sqrtf(square)
                kernels.scale_rows(&matrix[row, 0], dim, &scale, 1)


def unpack(levels, const float[::1] scales, float[:, ::1] matrix):
    """Fill a matrix with the quantized rows of `levels`, each times its scale."""
    cdef const int8_t* values = <int8_t*>address(levels, 1)
    cdef int64_t dim = levels.shape[1]
    if scales.shape[0]:
        with nogil:
            kernels.unpack_rows(values, &scales[0], dim, scales.shape[0], &matrix[0, 0])


def squared_lengths(matrix, int64_t dim):
    """Return |row|^2 for each row."""
    result = np.empty(len(matrix), np.float32)
    cdef float[::1] squares = result
    cdef const float* rows = <float*>address(matrix, 4)
    if squares.shape[0]:
        with nogil:
            kernels.dot_pairs(rows, rows, dim, squares.shape[0], &squares[0])
    return result


def inverse_lengths(matrix, int64_t dim):
    """Return 1 / |row| for each row, which is finite even for a zero row."""
    result = squared_lengths(matrix, dim)
    cdef float[::1] values = result
    cdef int64_t row
    with nogil:
        for row in range(values.shape[0]):
            values[row] = inverse_norm(values[row])
    return result


def add(matrix, int64_t dim, const int32_t[::1] ids, const float[::1] factors, changes, float max_norm):
    """Compute matrix[ids[i]] += factors[i] * changes[i], cut back to `max_norm`."""
    cdef float* rows = <float*>address(matrix, 4)
    cdef const float* directions = <float*>address(changes, 4)
    cdef const int64_t[::1] starts = np.arange(ids.shape[0] + 1)
    if ids.shape[0]:
        with nogil:
            kernels.step_bags(rows, dim, &ids[0], &factors[0], &starts[0], ids.shape[0], directions, max_norm)


def take_changes(const float[:, ::1] matrix, const float[:, ::1] base):
    """Return the rows in which the two differ, and matrix - base for those."""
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
