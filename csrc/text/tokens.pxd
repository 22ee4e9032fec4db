"""This module finds where tokens end. `table` is a `starspy.text.spaces.separator_table`."""

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcmp

from system.builtins cimport trailing_zeros
from text.hashing cimport eight_bytes


cdef inline int separator_length(const uint8_t* at, const uint8_t* end, const uint8_t* table) noexcept nogil:
    """Return the length in bytes of the character here if it ends a token, or else 0."""
    if at[0] < 0x80:
        return table[at[0]]
    if end - at < 2 or at[1] & 0xC0 != 0x80:
        return 0
    if at[0] == 0xC2:
        return table[at[1]]
    if not 0xE1 <= at[0] <= 0xE3 or end - at < 3 or at[2] & 0xC0 != 0x80:
        return 0
    return table[(at[0] & 15) << 12 | (at[1] & 63) << 6 | at[2] & 63]


cdef inline const uint8_t* token_end(const uint8_t* at, const uint8_t* end, const uint8_t* table) noexcept nogil:
    """Return the end of the token that starts here. It tests eight bytes at a time."""
    cdef uint64_t word, some, others, suspects, ones = 0x0101010101010101ULL
    while True:
        # The lowest bit set marks the first byte that could start white space. In ASCII that is one under 33.
        word = eight_bytes(at, end)
        suspects = (word - ones * 33) & ~word
        if word & (ones * 128):
            # Other white space starts with C2 or E2, or is E1 or E3 with 80 two bytes on, as few kana are.
            some = (word | ones * 0x20) ^ (ones * 0xE2)
            others = ((word | ones * 2) ^ (ones * 0xE3)) | (eight_bytes(at + min(2, end - at), end) ^ (ones * 0x80))
            suspects |= ((some - ones) & ~some) | ((others - ones) & ~others)
        suspects &= ones * 128
        if suspects == 0:
            at += 8
            continue
        at += trailing_zeros(suspects) >> 3
        if at == end or at[0] == c' ' or separator_length(at, end, table):
            return at
        at += 1


cdef inline bint is_weight_mark(const uint8_t* token, const uint8_t* stop, uint8_t separator) noexcept nogil:
    return token[0] == c'_' and stop - token > 10 and memcmp(token, b"__weight__", 10) == 0 and token[10] == separator
