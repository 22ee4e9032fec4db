"""The order of an epoch's visits.

A corpus that fits in memory is shuffled as a whole. A larger one is cut into segments of neighbouring
lines. The segments are shuffled, and then the visits within each window of many segments, so
that the disk is read in long runs and only a window need be in memory.
"""

from libc.stdint cimport int64_t, uint64_t

from memory cimport address
from pairs cimport Corpus
from rng cimport Shuffle, new_shuffle, random_below, shuffled, substream

cdef extern from "<sys/mman.h>" nogil:
    enum: POSIX_MADV_WILLNEED
    int posix_madvise(void*, size_t, int)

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
    """Takes a `starspy.training.visits.Visits`."""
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


cdef inline void read_ahead(const Order* order, const Corpus* corpus, int64_t first, int64_t count) noexcept nogil:
    """Ask the system for the segments that start one window after these places."""
    cdef int64_t place, segment, line, lines, size = order.segment
    cdef const int64_t* at
    if order.extents == NULL:
        return
    first += order.window + size - 1
    for place in range(first // size, min((first + count) // size, order.places // size)):
        segment = shuffled(&order.segments, place)
        line, at = segment * size, order.extents + 2 * segment
        lines = min(size, order.lines - line)
        if lines > 0:
            ask_for(corpus.line_starts, 8, line, line + lines + 1)
            ask_for(corpus.line_weights, 4, line, line + lines)
            ask_for(corpus.bag_starts, 8, at[0], at[2] + 1)
            ask_for(corpus.ids, 4, at[1], at[3])
            ask_for(corpus.weights, 4, at[1], at[3])


cdef inline void ask_for(const void* array, int64_t itemsize, int64_t first, int64_t end) noexcept nogil:
    cdef size_t start = (<size_t>array + first * itemsize) & ~<size_t>(getpagesize() - 1)
    if array:
        posix_madvise(<void*>start, <size_t>array + end * itemsize - start, POSIX_MADV_WILLNEED)
