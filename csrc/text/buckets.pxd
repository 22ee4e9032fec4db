"""This module finds hashes among the sorted ones of a `starspy.text.vocabulary.Buckets`."""

from libc.stdint cimport int32_t, int64_t

from simd.kernels cimport prefetch
from system.memory cimport address

cdef struct Buckets:
    const int32_t* numbers  # sorted
    int64_t count
    const int32_t* guide  # guide[g] is the index of the first number with number >> shift >= g.
    int shift


cdef inline Buckets view_buckets(object buckets) except *:
    return Buckets(
        <int32_t*>address(buckets.numbers, 4), len(buckets.numbers), <int32_t*>address(buckets.guide, 4), buckets.shift
    )


cdef inline int place_buckets(const Buckets* b, int32_t* ids, int64_t count, int32_t zero_row) except -1 nogil:
    """Replace each ~bucket in `ids` by `zero_row` plus its place, counted from 1, or plus 0 if it is absent."""
    cdef int64_t i, place, total = b.count
    cdef int32_t bucket
    cdef const int32_t* group
    for i in range(count):
        if ids[i] >= 0:
            continue
        prefetch(b.guide + (max(~ids[min(i + 16, count - 1)], 0) >> b.shift))
        prefetch(b.numbers + b.guide[max(~ids[min(i + 8, count - 1)], 0) >> b.shift])
        bucket = ~ids[i]
        place = b.guide[bucket >> b.shift]
        if not 0 <= place <= total:
            with gil:
                raise IndexError("an n-gram lies outside its table")
        if place + 4 <= total:  # Counting is faster than a loop whose end is hard to predict.
            group = b.numbers + place
            place += (group[0] < bucket) + (group[1] < bucket) + (group[2] < bucket) + (group[3] < bucket)
        while place < total and b.numbers[place] < bucket:
            place += 1
        ids[i] = zero_row + (1 + place) * (place < total and b.numbers[place] == bucket)
    return 0
