"""A BagList is a list of bags that grows as a batch is filled. A bag is some rows, each with a weight."""

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.stdlib cimport free

from simd.kernels cimport Kernels
from system.memory cimport resized, scratch
from system.rng cimport random_below, random_bits
from text.corpus cimport Corpus, Span, size_of

cdef struct BagList:
    int32_t* ids
    float* weights
    int64_t* starts
    int64_t count  # of bags
    int64_t size, room  # in tokens


cdef inline BagList new_bags(list owner, int64_t most) except *:
    """Return an empty list for up to `most` bags. Its tokens must be released with `free_bags`."""
    return BagList(NULL, NULL, <int64_t*>scratch(owner, 8 * (most + 1)), 0, 0, 0)


cdef inline void free_bags(BagList* bags) noexcept nogil:
    free(bags.ids)
    free(bags.weights)


cdef inline void clear(BagList* bags) noexcept nogil:
    bags.count = bags.size = 0


cdef inline int reserve(BagList* bags, int64_t more) except -1 nogil:
    """Make room for that many more tokens, which `put` does not check."""
    cdef int64_t room = 2 * (bags.size + more) + 64
    if bags.size + more > bags.room:
        bags.ids = <int32_t*>resized(bags.ids, 4 * room)
        bags.weights = <float*>resized(bags.weights, 4 * room)
        bags.room = room
    return 0


cdef inline void put(BagList* bags, int32_t row, float weight) noexcept nogil:
    bags.ids[bags.size], bags.weights[bags.size] = row, weight
    bags.size += 1


cdef inline void close_bag(BagList* bags) noexcept nogil:
    bags.count += 1
    bags.starts[bags.count] = bags.size


cdef inline int interleave(BagList* bags, int32_t offset) except -1 nogil:
    """Follow each row by the one that lies `offset` rows further on, with the same weight."""
    cdef int64_t i
    reserve(bags, bags.size)
    for i in reversed(range(bags.size)):
        bags.ids[2 * i], bags.ids[2 * i + 1] = bags.ids[i], bags.ids[i] + offset
        bags.weights[2 * i] = bags.weights[2 * i + 1] = bags.weights[i]
    for i in range(bags.count + 1):
        bags.starts[i] *= 2
    bags.size *= 2
    return 0


cdef inline int add_span(
    BagList* bags, const Kernels* kernels, const Corpus* corpus, Span tokens, float dropout, uint64_t* rng
) except -1 nogil:
    """Add those tokens as one bag. Dropout never empties it."""
    cdef int64_t size = size_of(&tokens)
    reserve(bags, size)
    if dropout and size > 1:
        copy_survivors(bags, kernels, corpus, tokens, dropout, rng)
    else:
        copy_tokens(bags, corpus, tokens.start, tokens.gap_start)
        copy_tokens(bags, corpus, tokens.gap_end, tokens.end)
    close_bag(bags)
    return 0


cdef inline void copy_tokens(BagList* bags, const Corpus* corpus, int64_t start, int64_t end) noexcept nogil:
    cdef int32_t* ids = bags.ids + bags.size
    cdef float* weights = bags.weights + bags.size
    cdef const int32_t* source_ids = corpus.ids + start
    cdef const float* source_weights = corpus.weights + start if corpus.weights else NULL
    cdef int64_t i
    for i in range(end - start):
        ids[i] = source_ids[i]
        weights[i] = source_weights[i] if source_weights else 1
    bags.size += end - start


cdef inline void copy_survivors(
    BagList* bags, const Kernels* kernels, const Corpus* corpus, Span tokens, float dropout, uint64_t* rng
) noexcept nogil:
    """Copy the tokens that dropout leaves, or one if it leaves none."""
    cdef int32_t* ids = bags.ids + bags.size
    cdef float* weights = bags.weights + bags.size
    cdef int64_t i, at, kept = kernels.list_survivors(size_of(&tokens), dropout, random_bits(rng), ids)
    if kept == 0:
        ids[0], kept = random_below(rng, size_of(&tokens)), 1
    for i in range(kept):
        at = tokens.start + ids[i]
        at += (tokens.gap_end - tokens.gap_start) * (at >= tokens.gap_start)
        ids[i], weights[i] = corpus.ids[at], corpus.weights[at] if corpus.weights else 1
    bags.size += kept
