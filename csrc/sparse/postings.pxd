"""Postings list, for each feature, the candidates that it counts for, in rising order and each with its weight.

The sparse term of a score is the sum of value * weight over the query's features, always added in their order.
"""

from libc.stdint cimport int32_t, int64_t

from system.memory cimport address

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


cdef inline void add_to_scores(
    const Matrix* postings, Cursor* cursors, const float* values, int64_t count, int64_t first, int64_t end,
    float* scores, int64_t stride,
) noexcept nogil:
    """Add one query's term to its scores of the candidates from `first` to `end`, and move its cursors past them."""
    cdef int64_t i, at
    cdef float value
    for i in range(count):
        at, value = cursors[i].at, values[i]
        while at < cursors[i].end and first <= postings.ids[at] < end:
            scores[(postings.ids[at] - first) * stride] += value * postings.weights[at]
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
