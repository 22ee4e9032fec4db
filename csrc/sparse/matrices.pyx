"""This module takes rows of, transposes and multiplies sparse matrices, which are bags with weights."""

from libc.math cimport fabsf
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from sparse.postings cimport Cursor, Matrix, row_of, view_matrix
from system.memory cimport address, resized

import numpy as np


def take_runs(values, const int64_t[::1] firsts, const int64_t[::1] starts):
    """Return the runs of ids or weights that begin at `firsts`, joined so that each begins at its place in `starts`."""
    result = np.empty(starts[firsts.shape[0]], values.dtype)
    cdef const uint32_t[::1] source = np.ascontiguousarray(values).view(np.uint32)
    cdef uint32_t[::1] target = result.view(np.uint32)
    cdef int64_t run, size
    with nogil:
        for run in range(firsts.shape[0]):
            size = starts[run + 1] - starts[run]
            if not (0 <= firsts[run] <= source.shape[0] - size and 0 <= starts[run] <= starts[run + 1] <= len(target)):
                with gil:
                    raise IndexError("a bag lies outside its array")
            if size:
                memcpy(&target[starts[run]], &source[firsts[run]], 4 * size)
    return result


def transpose(bags, int64_t columns):
    """Return the ids, weights and starts of the transpose. Ids outside the columns are left out."""
    cdef Matrix m = view_matrix(bags)
    starts_array = np.zeros(columns + 2, np.int64)
    cdef int64_t[::1] starts = starts_array
    cdef int64_t row, at, place
    with nogil:
        for at in range(m.starts[0], m.starts[m.rows]):
            if 0 <= m.ids[at] < columns:
                starts[m.ids[at] + 2] += 1
        for at in range(columns):
            starts[at + 2] += starts[at + 1]
    ids_array, weights_array = np.empty(starts[columns + 1], np.int32), np.empty(starts[columns + 1], np.float32)
    cdef int32_t[::1] ids = ids_array
    cdef float[::1] weights = weights_array
    with nogil:
        for row in range(m.rows):
            for at in range(m.starts[row], m.starts[row + 1]):
                if 0 <= m.ids[at] < columns:
                    place = starts[m.ids[at] + 1]
                    ids[place], weights[place] = row, m.weights[at] if m.weights else 1
                    starts[m.ids[at] + 1] += 1
    return ids_array, weights_array, starts_array[:columns + 1]


def multiply(left, right, int64_t columns, int64_t most):
    """Return the ids, weights and starts of the product, with only the `most` largest entries of each row."""
    cdef Matrix a = view_matrix(left), b = view_matrix(right)
    starts_array = np.zeros(a.rows + 1, np.int64)
    cdef int64_t[::1] starts = starts_array
    cdef float[::1] sums = np.zeros(columns + 1, np.float32), sizes = np.empty(columns + 1, np.float32)
    cdef uint8_t[::1] is_used = np.zeros(columns + 1, np.uint8)
    cdef int32_t[::1] used = np.empty(columns + 1, np.int32)
    cdef int32_t* ids = NULL
    cdef float* weights = NULL
    cdef int64_t row, i, at, count, kept, size = 0, room = 0
    cdef int32_t column
    cdef Cursor cursor
    cdef float factor
    try:
        with nogil:
            for row in range(a.rows):
                count, cursor = 0, row_of(&a, row)
                for i in range(cursor.at, cursor.end):
                    cursor, factor = row_of(&b, a.ids[i]), a.weights[i] if a.weights else 1
                    for at in range(cursor.at, cursor.end):
                        column = b.ids[at]
                        if 0 <= column < columns:
                            sums[column] += factor * b.weights[at]
                            used[count] = column
                            count += 1 - is_used[column]
                            is_used[column] = True
                kept = move_largest_first(&used[0], &sums[0], &sizes[0], count, most)
                sort(&used[0], kept)
                if size + kept > room:
                    room = 2 * (size + kept)
                    ids, weights = <int32_t*>resized(ids, 4 * room), <float*>resized(weights, 4 * room)
                for i in range(kept):
                    ids[size + i], weights[size + i] = used[i], sums[used[i]]
                for i in range(count):
                    sums[used[i]], is_used[used[i]] = 0, False
                size = starts[row + 1] = size + kept
        ids_array, weights_array = np.empty(size, np.int32), np.empty(size, np.float32)
        if size:
            memcpy(address(ids_array, 4), ids, 4 * size)
            memcpy(address(weights_array, 4), weights, 4 * size)
        return ids_array, weights_array, starts_array
    finally:
        free(ids)
        free(weights)


cdef int64_t move_largest_first(
    int32_t* columns, const float* sums, float* sizes, int64_t count, int64_t most
) noexcept nogil:
    """Move the columns with the `most` largest sums to the front, by Hoare's selection, and return their number."""
    cdef int64_t i, j, low = 0, high = count - 1
    cdef float pivot
    if count <= most:
        return count
    for i in range(count):
        sizes[i] = fabsf(sums[columns[i]])
    while low < high:
        pivot, i, j = sizes[(low + high) // 2], low, high
        while i <= j:
            while sizes[i] > pivot:
                i += 1
            while sizes[j] < pivot:
                j -= 1
            if i <= j:
                sizes[i], sizes[j], columns[i], columns[j] = sizes[j], sizes[i], columns[j], columns[i]
                i, j = i + 1, j - 1
        if j < most:
            low = i
        if most < i:
            high = j
    return most


cdef void sort(int32_t* values, int64_t count) noexcept nogil:
    """Sort by Shell's method, which is quick for the few entries that most rows have."""
    cdef int64_t i, j, gap = 1
    cdef int32_t value
    while gap < count // 3:
        gap = 3 * gap + 1
    while gap:
        for i in range(gap, count):
            value, j = values[i], i
            while j >= gap and values[j - gap] > value:
                values[j] = values[j - gap]
                j -= gap
            values[j] = value
        gap //= 3
