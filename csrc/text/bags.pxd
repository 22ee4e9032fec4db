"""A BagList is a list of bags that grows as a batch is filled. A bag is some rows, each with a weight."""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.stdlib cimport free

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


cdef inline int add_span(
    BagList* bags, const Corpus* corpus, Span tokens, float dropout, uint64_t* rng
) except -1 nogil:
    """Add those tokens as one bag. Dropout never empties it."""
    cdef int64_t size = size_of(&tokens), survivor
    cdef uint32_t threshold = <uint32_t>(dropout * 65536) if size > 1 else 0
    reserve(bags, size)
    copy_tokens(bags, corpus, tokens.start, tokens.gap_start, threshold, rng)
    copy_tokens(bags, corpus, tokens.gap_end, tokens.end, threshold, rng)
    if size and bags.size == bags.starts[bags.count]:
        survivor = tokens.start + random_below(rng, size)
        if survivor >= tokens.gap_start:
            survivor += tokens.gap_end - tokens.gap_start
        copy_tokens(bags, corpus, survivor, survivor + 1, 0, rng)
    close_bag(bags)
    return 0


cdef inline void copy_tokens(
    BagList* bags, const Corpus* corpus, int64_t start, int64_t end, uint32_t threshold, uint64_t* rng
) noexcept nogil:
    """Copy each token whose 16 random bits reach the threshold."""
    cdef int32_t* ids = bags.ids + bags.size
    cdef float* weights = bags.weights + bags.size
    cdef const int32_t* source_ids = corpus.ids + start
    cdef const float* source_weights = corpus.weights + start if corpus.weights else NULL
    cdef int64_t i, kept = 0
    cdef uint64_t bits = 0, state = rng[0]
    if threshold == 0:
        kept = end - start
        for i in range(kept):
            ids[i] = source_ids[i]
            weights[i] = source_weights[i] if source_weights else 1
    else:
        for i in range(end - start):
            bits = random_bits(&state) if i & 3 == 0 else bits >> 16
            ids[kept] = source_ids[i]
            weights[kept] = source_weights[i] if source_weights else 1
            kept += (bits & 0xFFFF) >= threshold  # A branch here could not be predicted.
        rng[0] = state
    bags.size += kept
