"""This module finds names, n-gram buckets and equal bags."""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memchr, memcpy, memset

from simd.kernels cimport prefetch
from system.memory cimport address, resized, scratch
from text.buckets cimport Buckets, place_buckets, view_buckets
from text.corpus cimport bag_key, unbroken
from text.names cimport Name, NameList, name_at, probe, starts_with, view_names
from text.hashing cimport ngram_hash, table_hash

import numpy as np

cdef enum:
    LOOK_AHEAD = 16  # names between a prefetch and its use


def index(names):
    """Return a hash table of the names, which finds the first of any that are equal."""
    cdef NameList view = view_names(names)
    slots_array = np.zeros(1 << int(view.count * 3 // 2).bit_length(), np.int32)
    cdef int32_t[::1] slots = slots_array
    cdef int64_t i, slot
    cdef Name name
    with nogil:
        for i in range(view.count):
            name_at(&view, min(i + LOOK_AHEAD, view.count - 1), &name)
            prefetch(&slots[table_hash(name.text, name.length, view.end) & (slots.shape[0] - 1)])
            name_at(&view, i, &name)
            slot = probe(&view, &slots[0], slots.shape[0], name, view.end)
            if slots[slot] == 0:
                slots[slot] = i + 1
    return slots_array


def find(names, const int32_t[::1] slots, wanted):
    """Return the index of each wanted name, or -1 if it is absent."""
    cdef NameList known = view_names(names), view = view_names(wanted)
    result = np.empty(view.count, np.int32)
    cdef int32_t[::1] indices = result
    cdef int64_t i
    cdef Name name
    with nogil:
        for i in range(view.count):
            name_at(&view, i, &name)
            indices[i] = slots[probe(&known, &slots[0], slots.shape[0], name, view.end)] - 1
    return result


cdef enum:
    # These are the flags of a prefix filter.
    PREFIX = 1
    WHOLE = 2


cdef inline uint64_t extended(uint64_t value, uint8_t byte) noexcept nogil:
    """Extend the prefix filter's hash by one byte."""
    return (value + byte + 1) * 0x9E3779B97F4A7C15ULL


cdef int fill_filter(const NameList* names, uint8_t* flags, int shift) except -1 nogil:
    """Fill the prefix filter, which says by the high bits of a text's hash whether it may start a name or be one."""
    cdef int64_t i, at
    cdef uint64_t value
    cdef Name name
    memset(flags, 0, 1ULL << (64 - shift))
    for i in range(names.count):
        name_at(names, i, &name)
        value = 0
        for at in range(name.length):
            value = extended(value, name.text[at])
            flags[value >> shift] |= PREFIX
        flags[value >> shift] |= WHOLE
    return 0


def find_within(names, const int32_t[::1] slots, words, int64_t split_bytes, int64_t longest_name, int64_t long_word):
    """Return the indices of all the names within each word, and where each word's indices start.

    The names are UTF-8, and a space is put before each word. A word of over `long_word` bytes gives each name only
    once.
    """
    cdef NameList known = view_names(names), view = view_names(words)
    starts_array = np.zeros(view.count + 1, np.int64)
    cdef int64_t[::1] starts = starts_array
    cdef uint8_t* marked = NULL
    cdef uint8_t* flags = NULL
    cdef int32_t* found = NULL
    cdef int32_t* seen_in = NULL  # For each name, this is the last long word that had it.
    cdef int64_t i, start, end, place, size = 0, room = 0, steps = 0
    cdef int shift = 59 - int(known.count).bit_length()
    cdef uint64_t value
    cdef Name word
    try:
        with nogil:
            for i in range(view.count):
                name_at(&view, i, &word)
                word.length = min(word.length, split_bytes or word.length)
                marked = <uint8_t*>resized(marked, word.length + 1)
                marked[0] = c' '
                memcpy(marked + 1, word.text, word.length)
                if word.length > long_word and seen_in == NULL:
                    seen_in = <int32_t*>memset(resized(NULL, 4 * known.count), -1, 4 * known.count)
                for start in range(word.length + 1):
                    steps += 1
                    if steps & 0x3FFFF == 0:
                        with gil:
                            PyErr_CheckSignals()
                    if steps == known.count:  # A shorter query would not repay the making of the filter.
                        flags = <uint8_t*>resized(NULL, 1ULL << (64 - shift))
                        fill_filter(&known, flags, shift)
                    if marked[start] & 0xC0 == 0x80:  # No name starts inside a character.
                        continue
                    if size + longest_name > room:
                        room = 2 * (size + longest_name)
                        found = <int32_t*>resized(found, 4 * room)
                    value = 0
                    for end in range(start + 1, min(start + longest_name, word.length + 1) + 1):
                        value = extended(value, marked[end - 1])
                        if flags and not flags[value >> shift]:
                            break
                        if flags and not flags[value >> shift] & WHOLE:
                            continue
                        place = slots[
                            probe(&known, &slots[0], slots.shape[0], Name(marked + start, end - start), marked + end)
                        ] - 1
                        if place >= 0 and word.length > long_word:
                            if seen_in[place] == i:
                                continue
                            seen_in[place] = i
                        found[size] = place
                        size += place >= 0
                starts[i + 1] = size
        return np.array(<int32_t[:size]>found) if size else np.empty(0, np.int32), starts_array
    finally:
        free(marked)
        free(flags)
        free(found)
        free(seen_in)


def take(names, const int64_t[::1] indices):
    """Return the text and the starts of the names at those indices."""
    cdef NameList view = view_names(names)
    starts_array = np.zeros(indices.shape[0] + 1, np.int64)
    cdef int64_t[::1] starts = starts_array
    cdef int64_t i, last = indices.shape[0] - 1
    cdef Name name
    cdef list owner = []
    cdef const uint8_t** sources = <const uint8_t**>scratch(owner, sizeof(void*) * indices.shape[0])
    with nogil:
        for i in range(indices.shape[0]):
            name_at(&view, indices[i], &name)
            sources[i], starts[i + 1] = name.text, starts[i] + name.length + 1
    text_array = np.empty(starts[indices.shape[0]], np.uint8)
    cdef uint8_t[::1] text = text_array
    with nogil:
        for i in range(indices.shape[0]):
            prefetch(sources[min(i + LOOK_AHEAD, last)])
            name = Name(sources[i], starts[i + 1] - starts[i] - 1)
            if memchr(name.text, c'\n', name.length):
                with gil:
                    raise IndexError("a name runs into the next")
            memcpy(&text[starts[i]], name.text, name.length)
            text[starts[i + 1] - 1] = c'\n'
    return text_array, starts_array


def start_with(names, bytes prefix):
    """Return a mask of the names that start with the prefix."""
    cdef NameList view = view_names(names)
    result = np.empty(view.count, np.bool_)
    cdef uint8_t[::1] found = result.view(np.uint8)
    cdef const uint8_t* wanted = prefix
    cdef int64_t i, length = len(prefix)
    cdef Name name
    with nogil:
        for i in range(view.count):
            name_at(&view, i, &name)
            found[i] = starts_with(name, Name(wanted, length))
    return result


def ngram_hashes(names):
    """Return the n-gram hash of each name."""
    cdef NameList view = view_names(names)
    result = np.empty(view.count, np.int32)
    cdef int32_t[::1] hashes = result
    cdef int64_t i
    cdef Name name
    with nogil:
        for i in range(view.count):
            name_at(&view, i, &name)
            hashes[i] = ngram_hash(name.text, name.length)
    return result


def place_ngrams(int32_t[::1] ids, buckets, int32_t zero_row):
    """Replace each ~bucket in `ids` by its row: `zero_row`, or one of the rows of the `Buckets` that follow it."""
    cdef Buckets view = view_buckets(buckets)
    if ids.shape[0]:
        with nogil:
            place_buckets(&view, &ids[0], ids.shape[0], zero_row)


def bag_keys(bags):
    """Return a number for each bag that is the same for the same rows and weights, in any order."""
    cdef const int32_t* ids = <int32_t*>address(bags.ids, 4)
    cdef const float* weights = <float*>address(bags.weights, 4)
    cdef const int64_t[::1] starts = bags.starts
    result = np.empty(starts.shape[0] - 1, np.uint64)
    cdef uint64_t[::1] keys = result
    cdef int64_t bag
    with nogil:
        for bag in range(keys.shape[0]):
            keys[bag] = bag_key(ids, weights, unbroken(starts[bag], starts[bag + 1]))
    return result
