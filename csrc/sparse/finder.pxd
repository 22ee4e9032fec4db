"""The finder lists a bag's exact features: its tokens, their pairs, its opening, and its words' runs of letters.

A feature is a hash of its text, so it needs no row and outlives any change of the vocabulary. Saved models hold these
hashes, so they cannot change.
"""

from libc.math cimport fabsf, logf, sqrtf
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from simd.kernels cimport prefetch
from sparse.postings cimport Matrix
from system.memory cimport resized
from system.rng cimport scramble
from text.hashing cimport table_hash
from text.names cimport Name

cdef enum:
    HASHES = 1 << 30  # A run of letters is this plus its hash. So is the id of a word that has no row.
    BIAS = 0  # Every text has this feature, if it has pairs.

cdef enum:
    SHORTEST_RUN = 3  # in characters, with a space before and after the word
    LONGEST_RUN = 4
    WORD_BYTES = 64  # Only this much of a word gives runs.
    OPENING_WORDS = 5  # These tell what kind of text follows, so they count again. The first is kept apart.

cdef struct Finder:
    bint pairs, letters
    int32_t* keys
    float* counts
    int64_t* origins  # for each feature, the positions among the bags' ids of its first and its last token; or NULL
    int64_t size, room
    int64_t first  # the first feature of the bag in hand
    int64_t words, last_position  # of that bag so far
    int32_t last_key
    int64_t* seen  # a hash table of that bag's features; a slot with an earlier one is free
    int64_t seen_size


cdef inline int32_t hash_of(const Name* name, const uint8_t* end) noexcept nogil:
    return table_hash(name.text, name.length, end) & (HASHES - 1)


cdef inline void free_finder(Finder* f) noexcept nogil:
    free(f.keys)
    free(f.counts)
    free(f.origins)
    free(f.seen)


cdef inline void clear_finder(Finder* f) noexcept nogil:
    """Forget all bags so far."""
    f.size = f.seen_size = 0


cdef inline int start_bag(Finder* f, int64_t tokens, bint traced) except -1 nogil:
    """Prepare for a bag of that many tokens."""
    cdef int64_t most = 1 + OPENING_WORDS + tokens * (2 + f.letters * (LONGEST_RUN - SHORTEST_RUN + 1) * WORD_BYTES)
    f.first, f.words = f.size, 0
    if f.size + most > f.room:
        f.room = 2 * (f.size + most)
        f.keys, f.counts = <int32_t*>resized(f.keys, 4 * f.room), <float*>resized(f.counts, 4 * f.room)
        if traced:
            f.origins = <int64_t*>resized(f.origins, 16 * f.room)
    if 2 * most > f.seen_size:
        f.seen_size = max(f.seen_size, 1024)
        while 2 * most > f.seen_size:
            f.seen_size *= 2
        f.seen = <int64_t*>memset(resized(f.seen, 8 * f.seen_size), -1, 8 * f.seen_size)
    return 0


cdef inline void add_word(Finder* f, int32_t key, Name name, float weight, int64_t at) noexcept nogil:
    """Add the features of the bag's next word, whose hash is `key`."""
    add(f, key, weight, at, at)
    if f.pairs and f.words:
        add(f, scramble(<uint64_t>(f.last_key + 1) << 32 | key) & (HASHES - 1), weight, f.last_position, at)
    if f.letters and f.words < OPENING_WORDS:
        add(f, scramble(<uint64_t>(1 + (f.words > 0)) << 62 | key) & (HASHES - 1), weight, at, at)
    if f.letters and name.length:
        add_runs(f, name, weight, at)
    f.words, f.last_position, f.last_key = f.words + 1, at, key


cdef inline void finish_bag(Finder* f) noexcept nogil:
    if f.pairs and f.words:
        add(f, BIAS, 0, f.last_position, f.last_position)


cdef inline void add_runs(Finder* f, Name name, float weight, int64_t at) noexcept nogil:
    """Add the runs of a word's letters. A word of one letter has none that would say more than the word."""
    cdef uint32_t[WORD_BYTES + 2] letters
    cdef int64_t i, start, count = 1
    cdef uint64_t value
    letters[0] = c' '
    for i in range(min(name.length, <int64_t>WORD_BYTES)):
        if name.text[i] & 0xC0 == 0x80 and i:
            letters[count - 1] = letters[count - 1] << 8 | name.text[i]
        else:
            letters[count] = name.text[i]
            count += 1
    letters[count] = c' '
    for start in range(count if count > 2 else 0):
        value = 0
        for i in range(start, min(start + LONGEST_RUN, count + 1)):
            value = (value + letters[i]) * 0x9E3779B97F4A7C15ULL
            if i - start + 1 >= SHORTEST_RUN:
                add(f, HASHES + (value >> 34), weight, at, at)


cdef inline void add(Finder* f, int32_t key, float weight, int64_t first, int64_t last) noexcept nogil:
    cdef int64_t slot = key & (f.seen_size - 1)
    while f.seen[slot] >= f.first:
        if f.keys[f.seen[slot]] == key:
            f.counts[f.seen[slot]] += weight
            return
        slot = (slot + 1) & (f.seen_size - 1)
    f.seen[slot], f.keys[f.size], f.counts[f.size] = f.size, key, weight
    if f.origins:
        f.origins[2 * f.size], f.origins[2 * f.size + 1] = first, last
    f.size += 1


cdef inline void weigh_bags(Matrix* m, const int32_t* places, const int32_t* frequencies, int64_t lines) noexcept nogil:
    """Turn the counts of the features into TF-IDF values, in place. Runs of letters and the others each get length 1.

    A feature's place is its index among `frequencies`, which count the `lines` that have it, or -1 if it is new.
    """
    cdef int64_t bag, at
    cdef float count, value, word_squares, run_squares, bias = 0.3, all_lines = logf(lines + 1) + 1
    cdef float[2] scales
    cdef int32_t none = 0
    cdef const int32_t* counted = frequencies if frequencies else &none
    for bag in range(m.rows):
        word_squares = run_squares = 0
        for at in range(m.starts[bag], m.starts[bag + 1]):
            prefetch(counted + max(places[min(at + 16, m.size - 1)], 0))
            count = m.weights[at]
            if fabsf(count) > 1:
                count = (1 + logf(fabsf(count))) * (1 if count > 0 else -1)
            value = all_lines - logf(max(counted[max(places[at], 0)], 0) + <float>1)
            m.weights[at] = value = count * value * (places[at] >= 0)  # New features are too common for a branch.
            word_squares += value * value * (m.ids[at] < HASHES)
            run_squares += value * value * (m.ids[at] >= HASHES)
        scales[0], scales[1] = 1 / sqrtf(word_squares + 1e-30), 1 / sqrtf(run_squares + 1e-30)
        for at in range(m.starts[bag], m.starts[bag + 1]):
            m.weights[at] = bias if m.ids[at] == BIAS else m.weights[at] * scales[m.ids[at] >= HASHES]
