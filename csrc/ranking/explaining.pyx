"""This module adds up the terms of each match's score by token type, and keeps the greatest and the least sums."""

from libc.stdint cimport int64_t

import numpy as np

cdef struct Leaders:
    # These are the greatest sums so far, in falling order.
    int64_t* types
    double* sums
    int64_t count


def strongest_sums(
    const int64_t[::1] starts, const int64_t[::1] types, const double[::1] terms, int64_t type_count, int64_t most
):
    """Return the types and sums of each match, from greatest to least, and how many each match has.

    A match has the terms from its start to the next. It keeps up to `most` sums above zero, and as many below. Of equal
    sums, the lower type comes first.
    """
    cdef int64_t match, at, first, kept = 0, matches = starts.shape[0] - 1
    arrays = np.empty(2 * most * matches, np.int64), np.empty(2 * most * matches), np.empty(matches, np.int64)
    cdef int64_t[::1] kept_types = arrays[0], counts = arrays[2]
    cdef double[::1] kept_sums = arrays[1], sums = np.zeros(type_count)
    cdef int64_t[::1] top_types = np.empty(most + 1, np.int64), low_types = np.empty(most + 1, np.int64)
    cdef double[::1] top_sums = np.empty(most + 1), low_sums = np.empty(most + 1)
    cdef Leaders top = Leaders(&top_types[0], &top_sums[0], 0), low = Leaders(&low_types[0], &low_sums[0], 0)
    with nogil:
        for match in range(matches):
            top.count, low.count, first = 0, 0, kept
            for at in range(starts[match], starts[match + 1]):
                sums[types[at]] += terms[at]
            for at in range(starts[match], starts[match + 1]):
                if sums[types[at]] > 0:
                    enter(&top, types[at], sums[types[at]], most)
                elif sums[types[at]] < 0:  # These are read in reverse, so their types are negated too.
                    enter(&low, -types[at], -sums[types[at]], most)
                sums[types[at]] = 0
            for at in range(top.count):
                kept_types[kept], kept_sums[kept] = top.types[at], top.sums[at]
                kept += 1
            for at in reversed(range(low.count)):
                kept_types[kept], kept_sums[kept] = -low.types[at], -low.sums[at]
                kept += 1
            counts[match] = kept - first
    return arrays[0][:kept], arrays[1][:kept], arrays[2]


cdef inline void enter(Leaders* leaders, int64_t type, double sum, int64_t most) noexcept nogil:
    """Insert a sum at its place. The lists have room for one more than `most`, which is then dropped."""
    cdef int64_t at = leaders.count
    while at and (sum > leaders.sums[at - 1] or (sum == leaders.sums[at - 1] and type < leaders.types[at - 1])):
        leaders.types[at], leaders.sums[at] = leaders.types[at - 1], leaders.sums[at - 1]
        at -= 1
    leaders.types[at], leaders.sums[at] = type, sum
    leaders.count = min(leaders.count + 1, most)
