"""This module gives native code a view of `starspy.text.corpus.Corpus`, and the spans of it that make a bag."""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

from system.memory cimport address
from system.rng cimport scramble

cdef struct Corpus:
    const int32_t* ids
    const float* weights  # NULL if all are 1
    const int64_t* bag_starts
    const int64_t* line_starts
    const float* line_weights  # NULL if all are 1
    int64_t lines

cdef struct Span:
    # This is [start, end) without [gap_start, gap_end), counted in bags or in tokens.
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


cdef inline Span unbroken(int64_t start, int64_t end) noexcept nogil:
    """Return a span without a gap."""
    return Span(start, end, end, end)


cdef inline int64_t size_of(const Span* span) noexcept nogil:
    return span.end - span.start - (span.gap_end - span.gap_start)


cdef inline Span tokens_of(const Corpus* corpus, Span bags) noexcept nogil:
    """Return the span of the tokens in a span of bags."""
    cdef const int64_t* starts = corpus.bag_starts
    return Span(starts[bags.start], starts[bags.gap_start], starts[bags.gap_end], starts[bags.end])


cdef inline uint64_t bag_key(const int32_t* ids, const float* weights, Span tokens) noexcept nogil:
    """Return the hash that defines equality of bags everywhere: the same rows and weights, in any order."""
    return run_key(ids, weights, tokens.start, tokens.gap_start) + run_key(ids, weights, tokens.gap_end, tokens.end)


cdef inline uint64_t run_key(const int32_t* ids, const float* weights, int64_t start, int64_t end) noexcept nogil:
    """Return the sum of the hashes of those tokens' rows and weights."""
    cdef int64_t token
    cdef uint64_t key = 0
    cdef uint32_t bits
    cdef float weight
    for token in range(start, end):
        weight = weights[token] if weights else 1
        memcpy(&bits, &weight, 4)
        key += scramble(<uint64_t>(ids[token] + 1) << 32 | bits)
    return key
