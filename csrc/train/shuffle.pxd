"""The order of an epoch's visits.

A corpus that fits in memory is shuffled as a whole. A larger one is cut into segments of neighbouring
lines. The segments are shuffled, and then the visits within each window of many segments, so
that the disk is read in long runs and only a window need be in memory.
"""

from libc.stdint cimport int64_t, uint64_t

from system.memory cimport address
from train.pairs cimport Corpus
from system.rng cimport Shuffle, new_shuffle, random_below, shuffled, substream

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

cdef struct Order:
    int64_t lines
    int64_t visits  # one for each line, then the extra ones
    const int64_t* extra_visits  # (line, part) for each
    int64_t places  # the visits, rounded up to whole segments
    int64_t segment, window  # in places
    const int64_t* extents  # (first bag, first token) of each segment of lines, and of their end; or NULL
    uint64_t seed
    Shuffle segments, within
    int64_t window_start


cdef inline Order new_order(object visits) except *:
    """Takes a `starspy.training.shuffle.Visits`."""
    cdef Order order
    order.lines, order.visits = visits.lines, visits.lines + len(visits.extra)
    order.places, order.segment, order.window = visits.places, visits.segment, visits.window
    order.extra_visits, order.extents = <int64_t*>address(visits.extra, 8), <int64_t*>address(visits.extents, 8)
    return order


cdef inline void start_epoch(Order* order, uint64_t seed) noexcept nogil:
    order.seed, order.window_start = seed, -order.window
    order.segments = new_shuffle(seed, order.places // order.segment)


cdef inline int64_t visit_at(Order* order, int64_t place) noexcept nogil:
    """A number from `visits` on stands for no visit."""
    if not 0 <= place - order.window_start < order.window:
        order.window_start = place - place % order.window
        order.within = new_shuffle(
            substream(order.seed, order.window_start), min(order.window, order.places - order.window_start)
        )
    return unshuffled(order, order.window_start + shuffled(&order.within, place - order.window_start))


cdef inline int64_t unshuffled(const Order* order, int64_t place) noexcept nogil:
    if order.extents == NULL:
        return place
    return shuffled(&order.segments, place // order.segment) * order.segment + place % order.segment


cdef inline int64_t line_of(const Order* order, int64_t visit) noexcept nogil:
    return visit if visit < order.lines else order.extra_visits[2 * (visit - order.lines)]


cdef inline int64_t part_of(const Order* order, int64_t visit) noexcept nogil:
    return 0 if visit < order.lines else order.extra_visits[2 * (visit - order.lines) + 1]


cdef inline int64_t random_line(const Order* order, uint64_t* rng) noexcept nogil:
    """Of a large corpus, one from the window in hand, which is a random sample of the whole."""
    cdef int64_t visit = order.lines
    if order.extents:
        visit = unshuffled(order, order.window_start + random_below(rng, order.within.size))
    return visit if visit < order.lines else random_below(rng, order.lines)


cdef inline void expect_jumps(const Order* order, const Corpus* corpus) noexcept nogil:
    """Or the system would answer each miss by reading megabytes around it, and so evict the window."""
    if order.extents:
        advise(order, corpus, 0, order.lines, MADV_RANDOM)


cdef inline void move_window(const Order* order, const Corpus* corpus, int64_t first, int64_t count) noexcept nogil:
    """Ask for the segments one window after these places, and offer those one window before for eviction."""
    if order.extents:
        advise_places(order, corpus, first + order.window, count, MADV_WILLNEED)
        advise_places(order, corpus, first - order.window, count, MADV_COLD)
        if first == 0:
            advise_places(order, corpus, 0, order.window, MADV_WILLNEED)


cdef inline void advise_places(
    const Order* order, const Corpus* corpus, int64_t first, int64_t count, int advice
) noexcept nogil:
    """On the segments that start among those places."""
    cdef int64_t place, line, size = order.segment
    for place in range(max(first + size - 1, 0) // size, min(first + count + size - 1, order.places) // size):
        line = shuffled(&order.segments, place) * size
        if line < order.lines:
            advise(order, corpus, line, min(line + size, order.lines), advice)


cdef inline void advise(const Order* order, const Corpus* corpus, int64_t line, int64_t end, int advice) noexcept nogil:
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
