"""This module finds and weighs the exact features of bags, which `finder` defines."""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

from sparse cimport finder
from sparse.finder cimport Finder, add_word, finish_bag, free_finder, hash_of, start_bag, weigh_bags
from sparse.postings cimport Matrix, view_matrix
from system.memory cimport address
from text.names cimport Name, NameList, name_at, view_names

import numpy as np

HASHES = <int>finder.HASHES

cdef struct Spelling:
    NameList known, unknown
    const int32_t* unknown_ids  # sorted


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
            ids[i] = finder.HASHES + hash_of(&name, view.end)
    return result


def find(bags, names, unknown_names, unknown_ids, bint pairs, bint letters, bint traced):
    """Return the distinct features of each bag, how often each occurs, where each bag's start, and any origins.

    `names` are the vocabulary's. `unknown_names` spell the `unknown_ids`, which are sorted. Pieces and n-grams give
    no features.
    """
    cdef Matrix source = view_matrix(bags)
    cdef Finder f
    memset(&f, 0, sizeof(Finder))
    f.pairs, f.letters = pairs, letters
    cdef Spelling spelling = Spelling(view_names(names), view_names(unknown_names), <int32_t*>address(unknown_ids, 4))
    starts_array = np.zeros(source.rows + 1, np.int64)
    cdef int64_t[::1] starts = starts_array
    cdef int64_t bag
    try:
        with nogil:
            for bag in range(source.rows):
                start_bag(&f, source.starts[bag + 1] - source.starts[bag], traced)
                add_bag(&f, &spelling, &source, bag)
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
        free_finder(&f)


cdef inline int add_bag(Finder* f, const Spelling* spelling, const Matrix* bags, int64_t bag) except -1 nogil:
    cdef int64_t at
    cdef int32_t key
    cdef Name name
    for at in range(bags.starts[bag], bags.starts[bag + 1]):
        if bags.ids[at] >= finder.HASHES:
            key = bags.ids[at] - finder.HASHES
            name = unknown_name(spelling, bags.ids[at]) if f.letters else Name(NULL, 0)
        elif bags.ids[at] < spelling.known.count:
            name_at(&spelling.known, bags.ids[at], &name)
            key = hash_of(&name, spelling.known.end)
        else:
            break
        add_word(f, key, name, bags.weights[at] if bags.weights else 1, at)
    finish_bag(f)
    return 0


cdef inline Name unknown_name(const Spelling* s, int32_t id) noexcept nogil:
    """Return the spelling of a word that has no row, which is empty if it is not known."""
    cdef int64_t middle, low = 0, high = s.unknown.count
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if s.unknown_ids[middle] < id else (low, middle)
    if low == s.unknown.count or s.unknown_ids[low] != id:
        return Name(NULL, 0)
    return Name(s.unknown.text + s.unknown.starts[low], s.unknown.starts[low + 1] - s.unknown.starts[low] - 1)


def weigh(features, places, frequencies, int64_t lines):
    """Turn the counts of the features into TF-IDF values, in place, as `finder.weigh_bags` describes."""
    cdef Matrix m = view_matrix(features)
    cdef const int32_t* found = <int32_t*>address(places, 4)
    cdef const int32_t* counted = <int32_t*>address(frequencies, 4) if len(frequencies) else NULL
    with nogil:
        weigh_bags(&m, found, counted, lines)
