"""A growing list of bags: rows with their weights."""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.stdlib cimport free

from encoders.bag cimport normalise_weights
from system.memory cimport resized, scratch
from train.pairs cimport Corpus, Side, size_of
from system.rng cimport random_below, random_bits

cdef struct Bags:
    int32_t* ids
    float* weights
    int64_t* starts
    int64_t count, size, room


cdef inline Bags new_bags(list owner, int64_t most) except *:
    return Bags(NULL, NULL, <int64_t*>scratch(owner, 8 * (most + 1)), 0, 0, 0)


cdef inline void free_bags(Bags* bags) noexcept nogil:
    free(bags.ids)
    free(bags.weights)


cdef inline void clear(Bags* bags) noexcept nogil:
    bags.count = bags.size = 0


cdef inline int reserve(Bags* bags, int64_t more) except -1 nogil:
    cdef int64_t room = 2 * (bags.size + more) + 64
    if bags.size + more > bags.room:
        bags.ids = <int32_t*>resized(bags.ids, 4 * room)
        bags.weights = <float*>resized(bags.weights, 4 * room)
        bags.room = room
    return 0


cdef inline void put(Bags* bags, int32_t row, float weight) noexcept nogil:
    bags.ids[bags.size], bags.weights[bags.size] = row, weight
    bags.size += 1


cdef inline void close_bag(Bags* bags) noexcept nogil:
    bags.count += 1
    bags.starts[bags.count] = bags.size


cdef inline void normalise_bags(Bags* bags) noexcept nogil:
    cdef int64_t bag
    for bag in range(bags.count):
        normalise_weights(bags.weights + bags.starts[bag], bags.starts[bag + 1] - bags.starts[bag])


cdef inline int add_side(Bags* bags, const Corpus* corpus, Side tokens, float dropout, uint64_t* rng) except -1 nogil:
    """Add one bag. Dropout never empties it."""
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
    Bags* bags, const Corpus* corpus, int64_t start, int64_t end, uint32_t threshold, uint64_t* rng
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
            kept += (bits & 0xFFFF) >= threshold  # no branch: it could not be predicted
        rng[0] = state
    bags.size += kept
