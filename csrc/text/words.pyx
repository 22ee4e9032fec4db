"""This is the first stage of `-tokenizer words`. It folds raw text, and puts spaces between its tokens for the scanner.

It knows the kinds of character, but not which character is of which kind. It asks Python that, once for each.
"""

from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memcmp, memcpy

from system.builtins cimport ACQUIRE, RELEASE, atomic_load, atomic_store
from system.memory cimport address

import numpy as np

cpdef enum:
    # These are the kinds of character. They also say what the token in hand is.
    SPACE = 1
    LETTER = 2  # or a digit
    UNSPACED = 3  # a letter of a script without spaces, which is a token by itself
    PUNCTUATION = 4
    SYMBOL = 5  # such as an emoji
    FLAG_HALF = 6  # Two of these make a country's flag.
    MARK = 7  # an accent or a skin tone, which belongs to the character before it
    JOINER = 8  # It makes one emoji of two.
    IGNORED = 9

cpdef enum:
    # A character's folded text has at most this many bytes, and at most this many for each byte of the character.
    FOLDED_BYTES = 7
    GROWTH = 3

cdef enum:
    TAG = 10  # This is no character's kind, but only a token's.
    CODE_POINTS = 0x110000

cdef struct Character:
    uint8_t[FOLDED_BYTES] text
    uint8_t length
    int64_t kind  # 0 until Python has been asked

cdef struct Splitter:
    const uint8_t* at
    const uint8_t* end
    uint8_t* out
    int64_t token  # the kind of the token in hand, or SPACE if there is none
    bint after_unspaced
    const uint8_t* prefix
    int64_t prefix_length
    bint prefix_is_sign
    uint8_t[256] plain  # the folded form of each byte that needs no decision, or else 0

cdef Character[CODE_POINTS] characters  # Only the pages that are used take memory.
cdef object describe


def split(const uint8_t[::1] text, bytes prefix, bint prefix_is_sign, describer):
    """Return the text with its words folded, and white space between all its tokens. Lines and tabs stay as they are.

    If the labels' `prefix` is a sign, such as #, a label is that sign and a word. Otherwise a label is all up to the
    next white space, unfolded. `describer` returns a code point's kind and folded bytes, and must always be the same.
    """
    global describe
    describe = describer
    result = np.empty((GROWTH + 1) * text.shape[0] + sizeof(Character), np.uint8)
    cdef Splitter s
    cdef uint8_t* start = <uint8_t*>address(result, 1)
    cdef int byte
    s.at, s.end, s.out, s.token, s.after_unspaced = &text[0], &text[0] + text.shape[0], start, SPACE, False
    s.prefix, s.prefix_length, s.prefix_is_sign = prefix, len(prefix), prefix_is_sign
    with nogil:
        for byte in range(256):
            s.plain[byte] = byte if c'a' <= byte <= c'z' or c'0' <= byte <= c'9' or byte == c' ' else 0
            if c'A' <= byte <= c'Z':
                s.plain[byte] = byte + 32
        s.plain[s.prefix[0]] = 0
        while s.at < s.end:
            if s.plain[s.at[0]] and (s.token == SPACE or s.token == LETTER):
                copy_plain(&s)
            elif s.token == SPACE and starts_verbatim(&s):
                copy_verbatim(&s)
            else:
                add_character(&s)
    return result[:s.out - start]


cdef inline void copy_plain(Splitter* s) noexcept nogil:
    """Copy ASCII letters, digits and spaces, which are most of most texts, without a branch between the words."""
    cdef const uint8_t* at = s.at
    cdef const uint8_t* end = s.end
    cdef uint8_t* out = s.out
    while at < end and s.plain[at[0]]:
        out[0] = s.plain[at[0]]
        at, out = at + 1, out + 1
    s.at, s.out, s.token, s.after_unspaced = at, out, SPACE if (out - 1)[0] == c' ' else LETTER, False


cdef inline bint starts_with(const Splitter* s, const uint8_t* text, int64_t length) noexcept nogil:
    return s.at[0] == text[0] and s.end - s.at >= length and memcmp(s.at, text, length) == 0


cdef inline bint starts_verbatim(const Splitter* s) noexcept nogil:
    """Return whether a label with a long prefix, or a line's weight, starts here."""
    return starts_with(s, b"__weight__", 10) or (not s.prefix_is_sign and starts_with(s, s.prefix, s.prefix_length))


cdef int copy_verbatim(Splitter* s) except -1 nogil:
    """Copy all up to the next white space."""
    cdef Character character
    cdef const uint8_t* start = s.at
    cdef const uint8_t* following
    while s.at < s.end:
        following = read_character(s.at, s.end, &character)
        if character.kind == SPACE and s.at > start:
            break
        s.at = following
    memcpy(s.out, start, s.at - start)
    s.out += s.at - start
    return 0


cdef inline int add_character(Splitter* s) except -1 nogil:
    """Add the next character to the token in hand, or start a token with it, or drop it."""
    cdef Character character
    cdef int64_t kind, token = s.token
    s.at = read_character(s.at, s.end, &character)
    kind = character.kind
    if kind == IGNORED or (kind == JOINER and token != SYMBOL):
        return 0
    if s.prefix_is_sign and character.length == s.prefix_length:
        if memcmp(character.text, s.prefix, s.prefix_length) == 0:
            return add_sign(s, &character)
    if kind == SPACE:
        s.token = SPACE
    elif kind == MARK:
        s.token = LETTER if token == SPACE else token
    elif kind == JOINER:
        s.token = JOINER
    elif (token == JOINER and kind == SYMBOL) or token == kind == FLAG_HALF:
        s.token = SYMBOL
    elif not continues_word(s, &character):
        separate(s)
        s.token = kind
    s.after_unspaced = kind == UNSPACED or (kind == MARK and s.after_unspaced)
    write(s, &character)
    return 0


cdef inline bint continues_word(const Splitter* s, const Character* character) except -1 nogil:
    """Return whether the character belongs to the word or tag in hand, as the _ of a_b and the - of #a-b do."""
    if s.token == LETTER:
        return character.kind == LETTER or (character.text[0] == c'_' and next_kind(s) == LETTER)
    if s.token != TAG:
        return False
    if character.text[0] == c'_' or character.text[0] == c'-':
        return is_letter(next_kind(s))
    return is_letter(character.kind)


cdef int add_sign(Splitter* s, const Character* sign) except -1 nogil:
    """Start a tag with its sign. One that starts none is dropped, or it would be a label by itself."""
    cdef int64_t following = next_kind(s)
    # Chinese puts a sign after a tag too, as no space would show its end. English runs tags together: #one#two.
    cdef bint closes = s.token == TAG and (s.after_unspaced or following == UNSPACED)
    cdef bint inside_word = s.token == LETTER and following == LETTER
    separate(s)
    s.token = SPACE
    if is_letter(following) and not closes and not inside_word:
        s.token = TAG
        write(s, sign)
    return 0


cdef inline bint is_letter(int64_t kind) noexcept nogil:
    return kind == LETTER or kind == UNSPACED


cdef inline void separate(Splitter* s) noexcept nogil:
    s.out[0] = c' '
    s.out += s.token != SPACE


cdef inline void write(Splitter* s, const Character* character) noexcept nogil:
    memcpy(s.out, character, 8)
    s.out += character.length


cdef inline int64_t next_kind(const Splitter* s) except -1 nogil:
    cdef Character character
    if s.at == s.end:
        return SPACE
    read_character(s.at, s.end, &character)
    return character.kind


cdef inline const uint8_t* read_character(const uint8_t* at, const uint8_t* end, Character* result) except NULL nogil:
    """Look up the character at `at`, and return where it ends. A byte that is not UTF-8 passes as a letter."""
    cdef uint32_t code = at[0]
    cdef int64_t i, length = 1 if code < 0x80 else 2 if code < 0xE0 else 3 if code < 0xF0 else 4
    cdef bint valid = code < 0x80 or (0xC2 <= code <= 0xF4 and end - at >= length)
    if valid and length > 1:
        code &= 0x7F >> length
        for i in range(1, length):
            valid &= at[i] & 0xC0 == 0x80
            code = code << 6 | at[i] & 63
        valid &= (0x80 if length == 2 else 0x800 if length == 3 else 0x10000) <= code < CODE_POINTS
        valid &= not 0xD800 <= code < 0xE000
    if not valid:
        result.text[0], result.length, result.kind = at[0], 1, LETTER
        return at + 1
    if not atomic_load(&characters[code].kind, ACQUIRE):
        learn(code)
    result[0] = characters[code]
    return at + length


cdef int learn(uint32_t code) except -1 with gil:
    """Ask Python what a character is. Its kind is stored last, as that tells other threads that the rest is there."""
    cdef bytes text
    kind, text = describe(code)
    if len(text) > FOLDED_BYTES:
        raise ValueError("a folded character is too long")
    memcpy(characters[code].text, <const uint8_t*>text, len(text))
    characters[code].length = len(text)
    atomic_store(&characters[code].kind, kind, RELEASE)
    return 0
