"""Each mode picks the two sides of a pair from a line. A line is an input bag, followed by its label bags."""

from libc.stdint cimport int32_t, int64_t, uint64_t

from system.rng cimport random_below
from text.corpus cimport Corpus, Span, unbroken

cdef enum Mode:
    # These are the values of `starspy.config.modes.Mode`, which says what each means.
    INPUT_TO_LABEL = 0
    OTHERS_TO_LABEL = 1
    LABEL_TO_OTHERS = 2
    LABEL_TO_LABEL = 3
    FIRST_TO_SECOND = 4
    CONTEXT_TO_WORD = 5


cdef inline int64_t random_label(const Corpus* corpus, int64_t line, uint64_t* rng) noexcept nogil:
    cdef int64_t first = corpus.line_starts[line] + 1
    return first + random_below(rng, corpus.line_starts[line + 1] - first)


cdef inline Span right_side(const Corpus* corpus, Mode mode, int64_t line, int64_t label) noexcept nogil:
    if mode == LABEL_TO_OTHERS:
        return Span(corpus.line_starts[line] + 1, label, label + 1, corpus.line_starts[line + 1])
    return unbroken(label, label + 1)


cdef inline void pick_sides(
    const Corpus* corpus, Mode mode, int64_t line, int64_t label, uint64_t* rng, Span* left, Span* right
) noexcept nogil:
    """Set the bags of a pair, given the line's randomly chosen label. The input bag is always on the left."""
    cdef int64_t input = corpus.line_starts[line], end = corpus.line_starts[line + 1], other = label
    if mode == LABEL_TO_LABEL:
        other = input + 1 + random_below(rng, end - input - 2)
        other += other >= label
    elif mode == FIRST_TO_SECOND:
        other, label = input + 1, input + 2
    right[0] = right_side(corpus, mode, line, label)
    if mode == INPUT_TO_LABEL:
        left[0] = unbroken(input, input + 1)
    elif mode == OTHERS_TO_LABEL:
        left[0] = Span(input, label, label + 1, end)
    else:
        left[0] = Span(input, input + 1, other, other + 1)


cdef inline Span word_bag(
    const Corpus* corpus, int64_t line, bint documents, int32_t entries, uint64_t* rng
) noexcept nogil:
    """Return the tokens that give a line's word pairs: a bag without its pieces and n-grams, which come last in it."""
    cdef int64_t bag = random_label(corpus, line, rng) if documents else corpus.line_starts[line]
    cdef int64_t start = corpus.bag_starts[bag], end = corpus.bag_starts[bag + 1], middle, low = start
    if end > start and corpus.ids[end - 1] >= entries:
        while low < end:
            middle = (low + end) // 2
            low, end = (middle + 1, end) if corpus.ids[middle] < entries else (low, middle)
    return unbroken(start, end)
