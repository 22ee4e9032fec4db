"""Postings list, for each feature, the candidates that it counts for, in rising order and each with its weight.

The sparse term of a score is the sum of value * weight over the query's features, always added in their order.
"""

from libc.stdint cimport int32_t, int64_t, uint64_t

from simd.kernels cimport prefetch
from system.memory cimport address

cdef enum:
    LOOK_AHEAD = 12  # Postings are prefetched this many features early.

cdef struct Matrix:
    # This is a view of `starspy.text.corpus.Bags` that have weights, which is a sparse matrix by rows.
    int32_t* ids
    float* weights
    int64_t* starts
    int64_t rows, size

cdef struct Cursor:
    # This is what is left of the postings of one feature of one query.
    int64_t at, end


cdef inline Matrix view_matrix(object bags) except *:
    if bags is None:
        return Matrix(NULL, NULL, NULL, 0, 0)
    return Matrix(
        <int32_t*>address(bags.ids, 4), <float*>address(bags.weights, 4), <int64_t*>address(bags.starts, 8), len(bags),
        len(bags.ids),
    )


cdef inline Cursor row_of(const Matrix* matrix, int64_t row) noexcept nogil:
    """Return a cursor over a row. It is empty if the row is out of range, as in a damaged file it may be."""
    if 0 <= row < matrix.rows and 0 <= matrix.starts[row] <= matrix.starts[row + 1] <= matrix.size:
        return Cursor(matrix.starts[row], matrix.starts[row + 1])
    return Cursor(0, 0)


cdef inline void add_to_terms(
    const Matrix* postings, Cursor* cursors, const float* values, int64_t count, int64_t first, int64_t end,
    float* terms,
) noexcept nogil:
    """Add some features to one query's terms for the candidates from `first` to `end`, and move their cursors on."""
    cdef const int32_t* candidates = postings.ids
    cdef const float* weights = postings.weights
    cdef int64_t i, at, stop
    cdef float value
    for i in range(count):
        at = cursors[min(i + LOOK_AHEAD, count - 1)].at
        prefetch(candidates + at)
        prefetch(weights + at)
        at, stop, value = cursors[i].at, cursors[i].end, values[i]
        while at < stop and <uint64_t>(candidates[at] - first) < <uint64_t>(end - first):
            terms[candidates[at] - first] += value * weights[at]
            at += 1
        cursors[i].at = at


cdef inline Cursor from_candidate(const Matrix* postings, int64_t feature, int64_t candidate) noexcept nogil:
    """Return a cursor over a feature's postings from that candidate on."""
    cdef Cursor cursor = row_of(postings, feature)
    cdef int64_t middle, high = cursor.end
    while cursor.at < high:
        middle = (cursor.at + high) // 2
        cursor.at, high = (middle + 1, high) if postings.ids[middle] < candidate else (cursor.at, middle)
    return cursor
