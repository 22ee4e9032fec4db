"""This module counts and finds the n-grams of one order, in a hash table with linear probing.

An n-gram is a word after a context, which is an n-gram of the order below, known by its row in that order's table. A
whole text goes through one order before the next, so no search waits for another, and each can be prefetched.

A large table has segments, and a search stays in one. So threads can fill them apart, and few need be in memory.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from simd.kernels cimport prefetch

cpdef enum:
    # These are the columns of a table. While it is counted, the last two have other meanings.
    CONTEXT = 0  # This is the context's row plus one, or 0 in a free row.
    WORD = 1
    LOG = 2  # The bits of a float are the log10 of the word's probability after the context.
    BACKOFF = 3  # Those of another are the log10 of the weight of the order below. The highest order lacks it.
    COUNT = 2
    SUFFIX = 3  # This is the row of the n-gram without its first word.
    ABSENT = -1

cdef enum:
    BATCH = 32  # So many rows are prefetched together.
    LONG_BATCH = 512
    AHEAD = 16  # A look-up prefetches the row of the search that is so many later.

cdef struct Table:
    int32_t* rows
    int64_t columns, segments, size  # `size` is the number of rows in a segment.

cdef struct Search:
    int64_t at, first, row  # These are a position of the text, its segment's first row, and the row to try first.


cdef inline uint64_t hash_of(int32_t context, int32_t word) noexcept nogil:
    """Return an n-gram's hash. Saved models depend on it, so it cannot change."""
    cdef uint64_t value = (<uint64_t><uint32_t>context << 32 | <uint32_t>word) * 0x9E3779B97F4A7C15ULL
    return (value ^ (value >> 32)) * 0xBF58476D1CE4E5B9ULL


cdef inline Search search_for(const Table* table, int64_t at, int32_t context, int32_t word) noexcept nogil:
    cdef uint64_t scaled = (hash_of(context, word) >> 32) * table.segments
    cdef int64_t first = (scaled >> 32) * table.size
    return Search(at, first, first + (<uint64_t><uint32_t>scaled * table.size >> 32))


cdef inline int64_t probe(const Table* table, Search search, int32_t context, int32_t word) noexcept nogil:
    """Return the n-gram's row, or the free one in which it belongs. If there is neither, return ABSENT."""
    cdef int64_t _, row = search.row
    cdef const int32_t* entry
    for _ in range(table.size):
        entry = table.rows + row * table.columns
        if entry[CONTEXT] == 0 or (entry[CONTEXT] == context + 1 and entry[WORD] == word):
            return row
        row = row + 1 if row + 1 < search.first + table.size else search.first
    return ABSENT


cdef Table view_table(const int32_t[:, ::1] rows, int64_t segments) except *:
    if not (rows.shape[1] > LOG and 0 < segments <= rows.shape[0]):
        raise ValueError("a table has the wrong shape")
    return Table(<int32_t*>&rows[0, 0], rows.shape[1], segments, rows.shape[0] // segments)


def mark(uint8_t[::1] marks, const int32_t[::1] contexts, const int32_t[::1] words, int32_t start):
    """Set a mark by each n-gram's hash. The share that stays clear says how many distinct ones there are."""
    cdef int64_t at
    cdef uint64_t bit, bits = 8 * marks.shape[0]
    with nogil:
        for at in range(min(contexts.shape[0], words.shape[0])):
            if contexts[at] != ABSENT and words[at] != start:
                bit = (hash_of(contexts[at], words[at]) >> 32) * bits >> 32
                marks[bit >> 3] |= 1 << (bit & 7)


def count(
    int32_t[:, ::1] rows, int64_t segments, int64_t first_segment, int64_t end_segment, const int32_t[::1] contexts,
    const int32_t[::1] words, const int32_t[::1] suffixes, int32_t start, int32_t[::1] found,
):
    """Count the n-grams that belong in these segments, and write their rows into `found`. None ends in `start`.

    Return False if a segment is full.
    """
    cdef Table table = view_table(rows, segments)
    cdef Search[BATCH] batch
    cdef int64_t at = 0, size, number, row, own, first = first_segment * table.size, end = end_segment * table.size
    cdef int32_t* entry
    with nogil:
        while at < words.shape[0]:
            size = 0
            while size < BATCH and at < words.shape[0]:
                batch[size] = search_for(&table, at, contexts[at], words[at])
                # Half of the n-grams may be another thread's, so a branch here would often be mispredicted.
                size += (first <= batch[size].first) & (batch[size].first < end) & (contexts[at] != ABSENT)
                at += 1
            for number in range(size):
                prefetch(table.rows + batch[number].row * table.columns)
            for number in range(size):
                own = batch[number].at
                if words[own] == start:
                    continue
                row = found[own] = probe(&table, batch[number], contexts[own], words[own])
                if row == ABSENT:
                    with gil:
                        return False
                entry = table.rows + row * table.columns
                entry[CONTEXT], entry[WORD], entry[SUFFIX] = contexts[own] + 1, words[own], suffixes[own]
                entry[COUNT] += entry[COUNT] < 0x7FFFFFFF
    return True


def look_up(
    const int32_t[:, ::1] rows, int64_t segments, const int32_t[::1] contexts, const float[::1] context_backoffs,
    const int32_t[::1] words, int32_t[::1] found, float[::1] backoffs, float[::1] logs,
):
    """Raise `logs` from the order below to this one, and write each n-gram's row and backoff, if it is there."""
    cdef Table table = view_table(rows, segments)
    cdef Search[LONG_BATCH] batch
    cdef int64_t at = 0, size, number, row, own
    cdef const int32_t* entry
    with nogil:
        while at < words.shape[0]:
            size = 0
            while size < LONG_BATCH and at < words.shape[0]:
                found[at] = ABSENT
                batch[size] = search_for(&table, at, contexts[at], words[at])
                size += contexts[at] != ABSENT
                at += 1
            for number in range(-AHEAD, size):
                if number + AHEAD < size:
                    entry = table.rows + batch[number + AHEAD].row * table.columns
                    prefetch(entry)
                    prefetch(<char*>entry + 48)
                if number < 0:
                    continue
                own = batch[number].at
                row = probe(&table, batch[number], contexts[own], words[own])
                entry = table.rows + max(row, 0) * table.columns
                if row == ABSENT or entry[CONTEXT] == 0:
                    logs[own] += context_backoffs[own]
                else:
                    found[own], logs[own] = row, (<const float*>entry)[LOG]
                    backoffs[own] = (<const float*>entry)[BACKOFF] if table.columns > BACKOFF else 0
