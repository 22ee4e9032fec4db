"""The shuffled order of an epoch is computed and never stored.

An item is a line or, for the word pairs of a long line, a further part of one.

A corpus that fits in memory is shuffled as a whole. A larger one is cut into segments of neighbouring
lines. The segments are shuffled, and then the items within each window of many segments, so
that the disk is read in long runs and only a window need be in memory.
"""

from libc.stdint cimport int64_t, uint64_t

from system.memory cimport address
from system.rng cimport Shuffle, new_shuffle, random_below, shuffled, substream
from text.corpus cimport Corpus

cdef extern from "<sys/mman.h>" nogil:
    """
    #ifndef MADV_COLD
    #define MADV_COLD MADV_RANDOM
    #endif
    """
    enum: MADV_COLD
    enum: MADV_RANDOM
    enum: MADV_WILLNEED
    int madvise(void*, size_t, int)

cdef extern from "<unistd.h>" nogil:
    int getpagesize()

cdef struct ShuffleOrder:
    int64_t lines
    int64_t items  # one for each line, then the further parts
    const int64_t* extra_items  # (line, part) for each
    int64_t positions  # the items, rounded up to whole segments
    int64_t segment, window  # in positions
    const int64_t* extents  # (first bag, first token) of each segment of lines, and of their end; or NULL
    uint64_t seed
    Shuffle segments, within
    int64_t window_start


cdef inline ShuffleOrder new_order(object given) except *:
    """View a `starspy.training.shuffle.ShuffleOrder`."""
    cdef ShuffleOrder order
    order.lines, order.items = given.lines, given.lines + len(given.extra)
    order.positions, order.segment, order.window = given.positions, given.segment, given.window
    order.extra_items, order.extents = <int64_t*>address(given.extra, 8), <int64_t*>address(given.extents, 8)
    return order


cdef inline void start_epoch(ShuffleOrder* order, uint64_t seed) noexcept nogil:
    order.seed, order.window_start = seed, -order.window
    order.segments = new_shuffle(seed, order.positions // order.segment)


cdef inline int64_t item_at(ShuffleOrder* order, int64_t position) noexcept nogil:
    """Return the item at that position of the epoch. A number from `items` on stands for none."""
    if not 0 <= position - order.window_start < order.window:
        order.window_start = position - position % order.window
        order.within = new_shuffle(
            substream(order.seed, order.window_start), min(order.window, order.positions - order.window_start)
        )
    return unshuffled(order, order.window_start + shuffled(&order.within, position - order.window_start))


cdef inline int64_t unshuffled(const ShuffleOrder* order, int64_t position) noexcept nogil:
    """Return the item that lies at a position once the segments are shuffled, but not the items within a window."""
    if order.extents == NULL:
        return position
    return shuffled(&order.segments, position // order.segment) * order.segment + position % order.segment


cdef inline int64_t line_of(const ShuffleOrder* order, int64_t item) noexcept nogil:
    return item if item < order.lines else order.extra_items[2 * (item - order.lines)]


cdef inline int64_t part_of(const ShuffleOrder* order, int64_t item) noexcept nogil:
    return 0 if item < order.lines else order.extra_items[2 * (item - order.lines) + 1]


cdef inline int64_t random_line(const ShuffleOrder* order, uint64_t* rng) noexcept nogil:
    """Return a random line. For a large corpus it comes from the window in hand, which is a sample of the whole."""
    cdef int64_t item = order.lines
    if order.extents:
        item = unshuffled(order, order.window_start + random_below(rng, order.within.size))
    return item if item < order.lines else random_below(rng, order.lines)


cdef inline void expect_jumps(const ShuffleOrder* order, const Corpus* corpus) noexcept nogil:
    """Turn off the system's reading ahead, which would fetch megabytes for each miss and so evict the window."""
    if order.extents:
        advise(order, corpus, 0, order.lines, MADV_RANDOM)


cdef inline void move_window(
    const ShuffleOrder* order, const Corpus* corpus, int64_t first, int64_t count
) noexcept nogil:
    """Ask for the segments one window after these positions, and offer those one window before for eviction."""
    if order.extents:
        advise_positions(order, corpus, first + order.window, count, MADV_WILLNEED)
        advise_positions(order, corpus, first - order.window, count, MADV_COLD)
        if first == 0:
            advise_positions(order, corpus, 0, order.window, MADV_WILLNEED)


cdef inline void advise_positions(
    const ShuffleOrder* order, const Corpus* corpus, int64_t first, int64_t count, int advice
) noexcept nogil:
    """Advise the system on the segments that start among those positions."""
    cdef int64_t segment, line, size = order.segment
    for segment in range(max(first + size - 1, 0) // size, min(first + count + size - 1, order.positions) // size):
        line = shuffled(&order.segments, segment) * size
        if line < order.lines:
            advise(order, corpus, line, min(line + size, order.lines), advice)


cdef inline void advise(
    const ShuffleOrder* order, const Corpus* corpus, int64_t line, int64_t end, int advice
) noexcept nogil:
    cdef const int64_t* start_extent = order.extents + 2 * (line // order.segment)
    cdef const int64_t* end_extent = order.extents + 2 * ((end + order.segment - 1) // order.segment)
    advise_array(corpus.line_starts, 8, line, end + 1, advice)
    advise_array(corpus.line_weights, 4, line, end, advice)
    advise_array(corpus.bag_starts, 8, start_extent[0], end_extent[0] + 1, advice)
    advise_array(corpus.ids, 4, start_extent[1], end_extent[1], advice)
    advise_array(corpus.weights, 4, start_extent[1], end_extent[1], advice)


cdef inline void advise_array(const void* array, int64_t size, int64_t first, int64_t end, int advice) noexcept nogil:
    cdef size_t start = (<size_t>array + first * size) & ~<size_t>(getpagesize() - 1)
    if array:
        madvise(<void*>start, <size_t>array + end * size - start, advice)
