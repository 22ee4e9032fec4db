"""A view of `starspy.text.corpus.Corpus`, and the two sides that each mode picks from one of its lines."""

from libc.stdint cimport int32_t, int64_t, uint64_t

from system.memory cimport address
from system.rng cimport random_below

cdef struct Corpus:
    const int32_t* ids
    const float* weights
    const int64_t* bag_starts
    const int64_t* line_starts
    const float* line_weights
    int64_t lines

cdef struct Side:
    # [start, end) without [gap_start, gap_end), counted in bags or in tokens.
    int64_t start, gap_start, gap_end, end


cdef inline Corpus view_corpus(object corpus) except *:
    return Corpus(
        <int32_t*>address(corpus.bags.ids, 4),
        <float*>address(corpus.bags.weights, 4),
        <int64_t*>address(corpus.bags.starts, 8),
        <int64_t*>address(corpus.line_starts, 8),
        <float*>address(corpus.line_weights, 4),
        len(corpus.line_starts) - 1,
    )


cdef inline Side unbroken(int64_t start, int64_t end) noexcept nogil:
    return Side(start, end, end, end)


cdef inline int64_t size_of(const Side* side) noexcept nogil:
    return side.end - side.start - (side.gap_end - side.gap_start)


cdef inline Side tokens_of(const Corpus* corpus, Side bags) noexcept nogil:
    cdef const int64_t* starts = corpus.bag_starts
    return Side(starts[bags.start], starts[bags.gap_start], starts[bags.gap_end], starts[bags.end])


cdef inline int64_t random_label(const Corpus* corpus, int64_t line, uint64_t* rng) noexcept nogil:
    cdef int64_t first = corpus.line_starts[line] + 1
    return first + random_below(rng, corpus.line_starts[line + 1] - first)


cdef inline Side right_side(const Corpus* corpus, int mode, int64_t line, int64_t label) noexcept nogil:
    if mode == 2:
        return Side(corpus.line_starts[line] + 1, label, label + 1, corpus.line_starts[line + 1])
    return unbroken(label, label + 1)


cdef inline void pick_sides(
    const Corpus* corpus, int mode, int64_t line, int64_t label, uint64_t* rng, Side* left, Side* right
) noexcept nogil:
    """The bags of a pair, given the line's randomly chosen label. The input bag is always on the left."""
    cdef int64_t input = corpus.line_starts[line], end = corpus.line_starts[line + 1], other = label
    if mode == 3:
        other = input + 1 + random_below(rng, end - input - 2)
        other += other >= label
    elif mode == 4:
        other, label = input + 1, input + 2
    right[0] = right_side(corpus, mode, line, label)
    if mode == 0:
        left[0] = unbroken(input, input + 1)
    elif mode == 1:
        left[0] = Side(input, label, label + 1, end)
    else:
        left[0] = Side(input, input + 1, other, other + 1)


cdef inline Side word_bag(
    const Corpus* corpus, int64_t line, bint documents, int32_t entries, uint64_t* rng
) noexcept nogil:
    """The tokens that give a line's word pairs: a bag without its n-grams, whose rows follow the entries."""
    cdef int64_t bag = random_label(corpus, line, rng) if documents else corpus.line_starts[line]
    cdef int64_t start = corpus.bag_starts[bag], end = corpus.bag_starts[bag + 1], middle, low = start
    if end > start and corpus.ids[end - 1] >= entries:
        while low < end:
            middle = (low + end) // 2
            low, end = (middle + 1, end) if corpus.ids[middle] < entries else (low, middle)
    return unbroken(start, end)
