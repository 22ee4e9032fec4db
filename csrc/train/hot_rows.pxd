"""Each thread keeps its own copies of the most used rows.

Cores that write the same rows spend their time handing cache lines back and forth. So a thread steps
its copy of such a row, and now and then adds what it has changed to the shared one. The copies lie
after the shared rows in the same matrix: using one is only a matter of changing a bag's ids.
"""

from libc.math cimport INFINITY, sqrtf
from libc.stdint cimport int32_t, int64_t, uint16_t
from libc.string cimport memcpy

from system.builtins cimport trailing_zeros
from text.bags cimport BagList
from simd.kernels cimport ROW_ALIGN, Kernels, prefetch, row_width

cdef struct HotRows:
    const Kernels* kernels
    int64_t dim
    float* matrix
    float* accumulators[2]  # AdaGrad's, for the left and the right side, or NULL
    int32_t left_rows  # Only these are held to `max_norm`.
    float max_norm
    int64_t count
    const int32_t* originals  # the copied rows, most used first
    const uint16_t* indices  # by row: its index among `originals` plus one, or 0
    const int64_t* due  # due[t] copies are merged after every 2^t batches.
    int64_t first  # this thread's first copy; after the last come the rows as they were when last merged
    int64_t batches


cdef inline void redirect(const HotRows* copies, BagList* bags, int32_t offset) noexcept nogil:
    """Point the bags at the copies. Their ids count from row `offset` of the matrix."""
    cdef const uint16_t* indices = copies.indices + offset
    cdef int32_t* ids = bags.ids
    cdef int32_t index, before_first = copies.first - 1 - offset
    cdef int64_t i
    if copies.count:
        for i in range(bags.size):
            index = indices[ids[i]]
            ids[i] += (before_first + index - ids[i]) & -<int32_t>(index != 0)


cdef inline void fetch_copies(HotRows* copies) noexcept nogil:
    """Start each copy, and its base, from the shared row."""
    cdef int64_t i
    for i in range(copies.count):
        copy_row(copies, copies.originals[i], copies.first + i)
        copy_row(copies, copies.first + i, copies.first + copies.count + i)


cdef inline void copy_row(HotRows* copies, int64_t source, int64_t target) noexcept nogil:
    cdef int64_t side, width = row_width(copies.dim)
    memcpy(copies.matrix + target * width, copies.matrix + source * width, 4 * width)
    for side in range(2):
        if copies.accumulators[side]:
            copies.accumulators[side][target] = copies.accumulators[side][source]


cdef inline void merge_due_copies(HotRows* copies) noexcept nogil:
    """Count one more batch, and merge the copies that are due after it."""
    if copies.count:
        copies.batches += 1
        merge_copies(copies, copies.due[trailing_zeros(copies.batches)])


cdef inline void merge_copies(HotRows* copies, int64_t count) noexcept nogil:
    """Compute row += copy - base for the first `count` copies, and start them afresh from the row."""
    cdef int64_t i, line, row, copy, base, width = row_width(copies.dim)
    for i in range(count):
        row = copies.originals[min(i + 4, count - 1)]
        for line in range(width // ROW_ALIGN):
            prefetch(copies.matrix + row * width + line * ROW_ALIGN)
        row, copy, base = copies.originals[i], copies.first + i, copies.first + copies.count + i
        copies.kernels.merge_row(
            copies.matrix + row * width, copies.matrix + copy * width, copies.matrix + base * width, copies.dim,
            merge_accumulators(copies, row, copy, base),
            copies.max_norm if row < copies.left_rows else INFINITY,
        )


cdef inline float merge_accumulators(HotRows* copies, int64_t row, int64_t copy, int64_t base) noexcept nogil:
    """Add what the copy's G has grown by, and return sqrt(G of the copy / merged G), which corrects its steps."""
    cdef int64_t side
    cdef float* accumulators
    cdef float total, ratio = 1
    for side in range(2):
        accumulators = copies.accumulators[side]
        if accumulators and accumulators[copy] != accumulators[base]:
            total = accumulators[row] + (accumulators[copy] - accumulators[base])
            ratio = min(ratio, accumulators[copy] / total)
            accumulators[row] = accumulators[copy] = accumulators[base] = total
        elif accumulators:
            accumulators[copy] = accumulators[base] = accumulators[row]
    return sqrtf(ratio)
