"""This module reads a name's bytes eight at a time, and hashes them. It is little-endian, like the model file."""

from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy


cdef inline uint64_t eight_bytes(const uint8_t* at, const uint8_t* end) noexcept nogil:
    """Return the next eight bytes as one number, with zeros for those that lie past `end`."""
    cdef uint64_t word = 0
    if end - at >= 8:
        memcpy(&word, at, 8)
    else:
        memcpy(&word, at, end - at)
    return word


cdef inline uint64_t first_bytes(const uint8_t* at, int64_t length, const uint8_t* end) noexcept nogil:
    """Return up to eight of the `length` bytes as one number. `length` must be at least 1."""
    return eight_bytes(at, end) & (~0ULL >> (64 - 8 * min(length, 8)))


cdef inline uint64_t table_hash(const uint8_t* name, int64_t length, const uint8_t* end) noexcept nogil:
    """Return the hash for tables of names, which use its low bits. Saved models hold one, so it cannot change."""
    cdef uint64_t value = 0
    while length > 0:
        value = (value ^ first_bytes(name, length, end)) * 0x9E3779B97F4A7C15ULL
        value ^= value >> 32
        name += 8
        length -= 8
    return (value * 0xBF58476D1CE4E5B9ULL) >> 32


cdef inline int32_t ngram_hash(const uint8_t* name, int64_t length) noexcept nogil:
    """Return a word's hash for n-grams, which is FNV-1a over signed bytes, as in StarSpace."""
    cdef uint32_t value = 2166136261U
    cdef int64_t i
    for i in range(length):
        value = (value ^ <uint32_t><int8_t>name[i]) * 16777619U
    return <int32_t>value


cdef inline bint is_no_break_space(const uint8_t* at, const uint8_t* end) noexcept nogil:
    return end - at >= 2 and at[0] == 0xC2 and at[1] == 0xA0


cdef inline bint is_byte_order_mark(const uint8_t* at, const uint8_t* end) noexcept nogil:
    return end - at >= 3 and at[0] == 0xEF and at[1] == 0xBB and at[2] == 0xBF
