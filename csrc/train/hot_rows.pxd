"""A thread's own copies of the busiest rows.

Cores that write the same rows spend their time handing cache lines back and forth. So a thread steps
its copy of such a row, and now and then adds what it has changed to the shared one. The copies lie
after the shared rows in the same matrix: using one is only a matter of changing a bag's ids.
"""

from libc.math cimport INFINITY, sqrtf
from libc.stdint cimport int32_t, int64_t, uint16_t
from libc.string cimport memcpy

from text.bags cimport Bags
from simd.kernels cimport ROW_ALIGN, Kernels, prefetch, row_width

cdef extern from *:
    int trailing_zeros "__builtin_ctzll"(unsigned long long) nogil

cdef struct Copies:
    const Kernels* kernels
    int64_t dim
    float* matrix
    float* sums[2]  # AdaGrad's, for the left and the right side, or NULL
    int32_t left_rows  # only these are held to `max_norm`
    float max_norm
    float share  # of a thread's changes, how much is added
    int64_t count
    const int32_t* originals  # the copied rows, busiest first
    const uint16_t* places  # by row: its place among `originals` plus one, or 0
    const int64_t* due  # due[t] copies are merged after every 2^t batches
    int64_t first  # this thread's first copy; after the last come the rows as they were when last merged
    int64_t batches


cdef inline void redirect(const Copies* copies, Bags* bags, int32_t offset) noexcept nogil:
    """Point the bags at the copies. Their ids count from row `offset` of the matrix."""
    cdef const uint16_t* places = copies.places + offset
    cdef int32_t* ids = bags.ids
    cdef int32_t place, before_first = copies.first - 1 - offset
    cdef int64_t i
    if copies.count:
        for i in range(bags.size):
            place = places[ids[i]]
            ids[i] += (before_first + place - ids[i]) & -<int32_t>(place != 0)


cdef inline void fetch_copies(Copies* copies) noexcept nogil:
    cdef int64_t i
    for i in range(copies.count):
        copy_row(copies, copies.originals[i], copies.first + i)
        copy_row(copies, copies.first + i, copies.first + copies.count + i)


cdef inline void copy_row(Copies* copies, int64_t source, int64_t target) noexcept nogil:
    cdef int64_t side, width = row_width(copies.dim)
    memcpy(copies.matrix + target * width, copies.matrix + source * width, 4 * width)
    for side in range(2):
        if copies.sums[side]:
            copies.sums[side][target] = copies.sums[side][source]


cdef inline void merge_due_copies(Copies* copies) noexcept nogil:
    if copies.count:
        copies.batches += 1
        merge_copies(copies, copies.due[trailing_zeros(copies.batches)])


cdef inline void merge_copies(Copies* copies, int64_t count) noexcept nogil:
    cdef int64_t i, line, row, copy, base, width = row_width(copies.dim)
    for i in range(count):
        row = copies.originals[min(i + 4, count - 1)]
        for line in range(width // ROW_ALIGN):
            prefetch(copies.matrix + row * width + line * ROW_ALIGN)
        row, copy, base = copies.originals[i], copies.first + i, copies.first + copies.count + i
        copies.kernels.merge_row(
            copies.matrix + row * width, copies.matrix + copy * width, copies.matrix + base * width, copies.dim,
            copies.share * merge_sums(copies, row, copy, base), copies.max_norm if row < copies.left_rows else INFINITY,
        )


cdef inline float merge_sums(Copies* copies, int64_t row, int64_t copy, int64_t base) noexcept nogil:
    """Returns how much smaller the copy's steps would have been, had it known the other threads' sums."""
    cdef int64_t side
    cdef float* sums
    cdef float total, ratio = 1
    for side in range(2):
        sums = copies.sums[side]
        if sums and sums[copy] != sums[base]:
            total = sums[row] + (sums[copy] - sums[base])
            ratio = min(ratio, sums[copy] / total)
            sums[row] = sums[copy] = sums[base] = total
        elif sums:
            sums[copy] = sums[base] = sums[row]
    return sqrtf(ratio)
