"""This module finds a bag's exact features: its tokens, their pairs, its opening, and its words' runs of letters.

A feature is a hash of its text, so it needs no row and outlives any change of the vocabulary. Saved models hold these
hashes, so they cannot change.
"""

from libc.math cimport fabsf, logf, sqrtf
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from simd.kernels cimport prefetch
from sparse.postings cimport Matrix, view_matrix
from system.memory cimport address, resized
from system.rng cimport scramble
from text.hashing cimport table_hash
from text.names cimport Name, NameList, name_at, view_names

import numpy as np

cpdef enum:
    HASHES = 1 << 30  # A run of letters is this plus its hash. So is the id of a word that has no row.
    BIAS = 0  # Every text has this feature, if it has pairs.

cdef float BIAS_VALUE = 0.3

cdef enum:
    SHORTEST_RUN = 3  # in characters, with a space before and after the word
    LONGEST_RUN = 4
    WORD_BYTES = 64  # Only this much of a word gives runs.
    OPENING_WORDS = 5  # These tell what kind of text follows, so they count again. The first is kept apart.

cdef struct Finder:
    NameList known, unknown
    const int32_t* unknown_ids  # sorted
    bint pairs, letters
    int32_t* keys
    float* counts
    int64_t* origins  # for each feature, the positions among the bags' ids of its first and its last token; or NULL
    int64_t size, room
    int64_t first  # the first feature of the bag in hand
    int64_t* seen  # a hash table of that bag's features; a slot with an earlier one is free
    int64_t seen_size


cdef inline int32_t hash_of(const Name* name, const uint8_t* end) noexcept nogil:
    return table_hash(name.text, name.length, end) & (HASHES - 1)


def unknown_ids(names):
    """Return the id that stands in a bag for each of these words, if it has no row."""
    cdef NameList view = view_names(names)
    result = np.empty(view.count, np.int32)
    cdef int32_t[::1] ids = result
    cdef int64_t i
    cdef Name name
    with nogil:
        for i in range(view.count):
            name_at(&view, i, &name)
            ids[i] = HASHES + hash_of(&name, view.end)
    return result


def find(bags, names, unknown_names, unknown_ids, bint pairs, bint letters, bint traced):
    """Return the distinct features of each bag, how often each occurs, where each bag's start, and any origins.

    `names` are the vocabulary's. `unknown_names` spell the `unknown_ids`, which are sorted. Pieces and n-grams give
    no features.
    """
    cdef Matrix source = view_matrix(bags)
    cdef Finder f
    memset(&f, 0, sizeof(Finder))
    f.known, f.unknown = view_names(names), view_names(unknown_names)
    f.unknown_ids, f.pairs, f.letters = <int32_t*>address(unknown_ids, 4), pairs, letters
    starts_array = np.zeros(source.rows + 1, np.int64)
    cdef int64_t[::1] starts = starts_array
    cdef int64_t bag
    try:
        with nogil:
            for bag in range(source.rows):
                make_room(&f, source.starts[bag + 1] - source.starts[bag], traced)
                add_bag(&f, &source, bag)
                starts[bag + 1] = f.size
        keys, counts = np.empty(f.size, np.int32), np.empty(f.size, np.float32)
        origins = np.empty((f.size, 2), np.int64) if traced else None
        if f.size:
            memcpy(address(keys, 4), f.keys, 4 * f.size)
            memcpy(address(counts, 4), f.counts, 4 * f.size)
            if traced:
                memcpy(address(origins, 8), f.origins, 16 * f.size)
        return keys, counts, starts_array, origins
    finally:
        free(f.keys)
        free(f.counts)
        free(f.origins)
        free(f.seen)


cdef int make_room(Finder* f, int64_t tokens, bint traced) except -1 nogil:
    """Prepare for a bag of that many tokens."""
    cdef int64_t most = 1 + OPENING_WORDS + tokens * (2 + f.letters * (LONGEST_RUN - SHORTEST_RUN + 1) * WORD_BYTES)
    f.first = f.size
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


cdef inline int add_bag(Finder* f, const Matrix* bags, int64_t bag) except -1 nogil:
    cdef int64_t at, before = -1
    cdef int32_t key, previous = 0
    cdef float weight
    cdef Name name
    for at in range(bags.starts[bag], bags.starts[bag + 1]):
        if bags.ids[at] >= HASHES:
            key = bags.ids[at] - HASHES
            name = unknown_name(f, bags.ids[at]) if f.letters else Name(NULL, 0)
        elif bags.ids[at] < f.known.count:
            name_at(&f.known, bags.ids[at], &name)
            key = hash_of(&name, f.known.end)
        else:
            break
        weight = bags.weights[at] if bags.weights else 1
        add(f, key, weight, at, at)
        if f.pairs and before >= 0:
            add(f, scramble(<uint64_t>(previous + 1) << 32 | key) & (HASHES - 1), weight, before, at)
        if f.letters and at - bags.starts[bag] < OPENING_WORDS:
            add(f, scramble(<uint64_t>(1 + (before >= 0)) << 62 | key) & (HASHES - 1), weight, at, at)
        if f.letters and name.length:
            add_runs(f, name, weight, at)
        before, previous = at, key
    if f.pairs and before >= 0:
        add(f, BIAS, 0, before, before)
    return 0


cdef inline Name unknown_name(const Finder* f, int32_t id) noexcept nogil:
    """Return the spelling of a word that has no row, which is empty if it is not known."""
    cdef int64_t middle, low = 0, high = f.unknown.count
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if f.unknown_ids[middle] < id else (low, middle)
    if low == f.unknown.count or f.unknown_ids[low] != id:
        return Name(NULL, 0)
    return Name(f.unknown.text + f.unknown.starts[low], f.unknown.starts[low + 1] - f.unknown.starts[low] - 1)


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


def weigh(features, const int32_t[::1] places, const int32_t[::1] frequencies, int64_t lines):
    """Turn the counts of the features into TF-IDF values, in place. Runs of letters and the others each get length 1.

    A feature's place is its index among `frequencies`, which count the `lines` that have it, or -1 if it is new.
    """
    cdef Matrix m = view_matrix(features)
    cdef int64_t bag, at
    cdef float count, value, word_squares, run_squares, all_lines = logf(lines + 1) + 1
    cdef float[2] scales
    cdef int32_t none = 0
    cdef const int32_t* counted = &frequencies[0] if frequencies.shape[0] else &none
    with nogil:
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
                m.weights[at] = BIAS_VALUE if m.ids[at] == BIAS else m.weights[at] * scales[m.ids[at] >= HASHES]
