"""The scanner turns text into a stream of numbers, with one number for each token type (each distinct token).

It knows only separators and weights. Case, accents, labels and the vocabulary are settled afterwards, once for each
type.
"""

cimport cython
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memchr, memcmp, memcpy, memset

from simd.kernels cimport prefetch
from text.decimals cimport is_digit, read_number
from text.line_ends cimport completes_line, is_line_break
from text.marks cimport END_OF_LINE, TAB, WEIGHT
from text.tokens cimport is_weight_mark, separator_length, token_end
from system.memory cimport address, ask_for_huge_pages, resized
from text.hashing cimport first_bytes, is_byte_order_mark, ngram_hash, table_hash

import numpy as np

cdef extern from "<strings.h>":
    int strncasecmp(const char*, const char*, size_t) nogil

cdef struct Slot:
    uint64_t head  # These first eight bytes are enough to compare most tokens.
    int32_t number
    int32_t size  # the token's length plus one, or 0 in a free slot

cdef float HEAVIEST = 1e15  # With a greater weight, a bag's squared norm could overflow.

cdef enum:
    BACKLOG = 256

cdef struct Token:
    const uint8_t* name
    uint64_t head
    uint32_t hash, length
    int32_t* number  # where its number goes in the stream

cdef struct Stream:
    int32_t* numbers
    float* weights
    int32_t* hashes
    int64_t size, lines, weight_marks
    # Tokens are looked up in batches, once their slots have had time to arrive in the cache.
    Token* backlog
    int64_t waiting


class TokenError(ValueError):
    """A token is a zero byte or has a bad weight. The arguments are its line, counted from 0, and the token."""


def count_lines(const uint8_t[::1] text):
    """Return the number of line ends (LF, CRLF or CR) in the text."""
    cdef int64_t start, i, count = 0, last = text.shape[0] - 1
    cdef uint8_t few
    if last < 0:
        return 0
    cdef const uint8_t* at = &text[0]
    with nogil:
        for start in range(0, last, 240):  # A byte can count so few, and that vectorises well.
            few = 0
            for i in range(start, min(start + 240, last)):
                few += completes_line(at[i], at[i + 1])
            count += few
    return count + completes_line(at[last], 0)


cdef bint is_near_number(const uint8_t* at, const uint8_t* end) noexcept nogil:
    """Return whether text that is no decimal number was surely meant as one, like nan, inf, 0,5 or a typeset minus."""
    cdef bint digits = False, odd = end - at > 3 and memcmp(at, b"\xe2\x88\x92", 3) == 0
    at += 3 if odd else at < end and (at[0] == c'-' or at[0] == c'+')
    if end - at == 3 and strncasecmp(<const char*>at, b"nan", 3) == 0:
        return True
    if (end - at == 3 or end - at == 8) and strncasecmp(<const char*>at, b"infinity", end - at) == 0:
        return True
    while at < end:
        if digits and end - at > 1 and (at[0] | 32) == c'e' and (at[1] == c'-' or at[1] == c'+'):
            at += 1
        elif not (is_digit(at[0]) or at[0] == c',' or at[0] == c'.'):
            return False
        digits |= is_digit(at[0])
        odd |= at[0] == c',' and end - at > 1
        at += 1
    return digits and odd


cdef int reject(int64_t line, const uint8_t* token, const uint8_t* end) except -1 with gil:
    raise TokenError(line, token[:end - token])


@cython.final
cdef class Scanner:
    """A scanner numbers token types in order of first occurrence, over any number of blocks. It serves one thread."""

    cdef Slot* slots
    cdef uint8_t* text
    cdef int64_t* starts
    cdef int64_t* counts
    cdef int64_t slot_count, text_room, known
    cdef uint8_t separator
    cdef bint weighted, hashed
    cdef bytes spaces

    def __init__(self, bytes spaces not None, uint8_t separator=0, bint weighted=False, bint hashed=False):
        """Make a scanner that splits at `spaces`, which is a `separator_table`.

        With `hashed`, a scan also gives the n-gram hash of each token as it is written.
        """
        self.spaces, self.separator, self.weighted, self.hashed = spaces, separator, weighted, hashed
        self.grow(64)
        self.starts[0] = 0

    def __dealloc__(self):
        free(self.slots)
        free(self.text)
        free(self.starts)
        free(self.counts)

    def scan(self, const uint8_t[::1] text):
        """Scan whole lines, each with its line end.

        Return the fields of a `starspy.text.tokeniser.Scan`.
        """
        cdef int64_t before = self.starts[self.known]
        arrays = [
            np.empty(text.shape[0], kind) if wanted else None
            for kind, wanted in ((np.int32, True), (np.float32, self.weighted), (np.int32, self.hashed))
        ]
        cdef const uint8_t* table = self.spaces
        cdef Token[BACKLOG] backlog
        cdef Stream stream = Stream(
            <int32_t*>address(arrays[0], 4), <float*>address(arrays[1], 4), <int32_t*>address(arrays[2], 4),
            0, 0, 0, &backlog[0], 0,
        )
        with nogil:
            self.read(&text[0], &text[0] + text.shape[0], table, &stream)
        numbers, weights, hashes = [None if array is None else array[:stream.size] for array in arrays]
        new_types = self.text[before:self.starts[self.known]] if self.known else b""
        return dict(
            numbers=numbers, weights=weights, hashes=hashes, new_types=new_types, weight_marks=stream.weight_marks
        )

    def number_lines(self, bytes text not None):
        """Take each line, which a line feed ends, as one token, and return their numbers."""
        numbers = np.empty(text.count(b"\n"), np.int32)
        cdef Token[BACKLOG] backlog
        cdef Stream stream = Stream(<int32_t*>address(numbers, 4), NULL, NULL, 0, 0, 0, &backlog[0], 0)
        cdef const uint8_t* at = text
        cdef const uint8_t* end = at + len(text)
        cdef const uint8_t* stop
        cdef int64_t lines = len(numbers)
        with nogil:
            while stream.size < lines:
                stop = <const uint8_t*>memchr(at, c'\n', end - at)
                self.queue(at, stop, end, &stream)
                at = stop + 1
            self.number_backlog(&stream)
        return numbers

    def token_types(self):
        """Return the text and the starts of all token types, as `starspy.text.names.Names` holds them."""
        text, starts = np.empty(self.starts[self.known], np.uint8), np.empty(self.known + 1, np.int64)
        if self.known:
            memcpy(address(text, 1), self.text, len(text))
        memcpy(address(starts, 8), self.starts, 8 * len(starts))
        return text, starts

    def occurrences(self):
        """Return how often each token type has occurred."""
        result = np.empty(self.known, np.int64)
        memcpy(address(result, 8), self.counts, self.known * 8)
        return result

    cdef int read(self, const uint8_t* at, const uint8_t* end, const uint8_t* table, Stream* stream) except -1 nogil:
        """Append the tokens and marks of the text to the stream."""
        cdef const uint8_t* stop
        while at < end:
            if at[0] >= 0xC2 and is_byte_order_mark(at, end):  # `cat` can leave one in the middle of a file.
                at += 3
                continue
            stop = token_end(at, end, table)
            if stop > at:
                self.add_token(at, stop, end, stream)
            if stop == end:
                break
            at = stop + 1
            if stop[0] == c' ':
                continue
            if stop[0] == 0:
                reject(stream.lines, stop, at)
            elif stop[0] == c'\t':
                stream.numbers[stream.size] = TAB
                stream.size += 1
            elif not is_line_break(stop[0]):
                at = stop + separator_length(stop, end, table)
            elif completes_line(stop[0], at[0] if at < end else 0):
                stream.numbers[stream.size] = END_OF_LINE
                stream.size += 1
                stream.lines += 1
        return self.number_backlog(stream)

    cdef inline int add_token(
        self, const uint8_t* token, const uint8_t* stop, const uint8_t* end, Stream* stream
    ) except -1 nogil:
        """Split off a token's weight, and queue the token for numbering. A `__weight__` token becomes a mark."""
        cdef float weight = 1
        cdef const uint8_t* mark = stop - 1
        if is_weight_mark(token, stop, self.separator):
            if read_number(token + 11, stop, &weight) != stop or fabs(weight) > HEAVIEST:
                reject(stream.lines, token, stop)
            stream.numbers[stream.size] = WEIGHT
            memcpy(&stream.numbers[stream.size + 1], &weight, 4)
            stream.size += 2
            stream.weight_marks += 1
            return 0
        if self.hashed:
            stream.hashes[stream.size] = ngram_hash(token, stop - token)
        if self.weighted:
            while mark > token and mark[0] != self.separator:
                mark -= 1
            if mark > token and read_number(mark + 1, stop, &weight) == stop:
                if fabs(weight) > HEAVIEST:
                    reject(stream.lines, token, stop)
                stop = mark
            elif mark > token and is_near_number(mark + 1, stop):
                reject(stream.lines, token, stop)
            else:
                weight = 1
            stream.weights[stream.size] = weight
        return self.queue(token, stop, end, stream)

    cdef inline int queue(
        self, const uint8_t* token, const uint8_t* stop, const uint8_t* end, Stream* stream
    ) except -1 nogil:
        """Give a token the stream's next place, which its number fills later."""
        cdef Token* waiting = &stream.backlog[stream.waiting]
        waiting.name, waiting.length, waiting.number = token, stop - token, stream.numbers + stream.size
        waiting.head, waiting.hash = first_bytes(token, stop - token, end), table_hash(token, stop - token, end)
        prefetch(&self.slots[waiting.hash & (self.slot_count - 1)])
        stream.size += 1
        stream.waiting += 1
        return self.number_backlog(stream) if stream.waiting == BACKLOG else 0

    cdef int number_backlog(self, Stream* stream) except -1 nogil:
        """Number and count the queued tokens."""
        cdef int64_t i
        for i in range(stream.waiting):
            stream.backlog[i].number[0] = self.number_of(&stream.backlog[i])
            prefetch(self.counts + stream.backlog[i].number[0])
        for i in range(stream.waiting):
            self.counts[stream.backlog[i].number[0]] += 1
        stream.waiting = 0
        return 0

    cdef inline int32_t number_of(self, const Token* token) except -1 nogil:
        """Return the number of a token's type, which is added to the table if it is new."""
        cdef uint64_t place = token.hash
        cdef int64_t length = token.length
        cdef Slot* slot
        while True:
            slot = &self.slots[place & (self.slot_count - 1)]
            if slot.head == token.head and slot.size == length + 1:
                if length <= 8 or memcmp(self.text + self.starts[slot.number] + 8, token.name + 8, length - 8) == 0:
                    return slot.number
            elif slot.size == 0:
                slot[0] = Slot(token.head, self.known, length + 1)
                return self.remember(token.name, length)
            place += 1

    cdef int32_t remember(self, const uint8_t* name, int64_t length) except -1 nogil:
        """Store the text of a new token type, and return its number."""
        cdef int64_t start = self.starts[self.known]
        if start + length + 1 > self.text_room:
            self.text = <uint8_t*>resized(self.text, 2 * (start + length) + 256)
            self.text_room = 2 * (start + length) + 256
        memcpy(self.text + start, name, length)
        self.text[start + length] = c'\n'
        self.counts[self.known] = 0
        self.known += 1
        self.starts[self.known] = start + length + 1
        if 2 * self.known == self.slot_count:
            self.grow(self.slot_count * (4 if self.slot_count < 1 << 18 else 2))
        return self.known - 1

    cdef int grow(self, int64_t slot_count) except -1 nogil:
        """Resize the hash table to that many slots, and insert all known types again."""
        cdef int64_t number, later, length
        cdef uint64_t place
        cdef const uint8_t* name
        if slot_count > 1LL << 31:
            with gil:
                raise MemoryError
        self.starts = <int64_t*>resized(self.starts, (slot_count // 2 + 1) * 8)
        self.counts = <int64_t*>resized(self.counts, slot_count // 2 * 8)
        free(self.slots)  # The old table need not be copied.
        self.slots = NULL
        self.slots = <Slot*>resized(NULL, slot_count * sizeof(Slot))
        self.slot_count = slot_count
        ask_for_huge_pages(self.slots, slot_count * sizeof(Slot))
        memset(self.slots, 0, slot_count * sizeof(Slot))
        # The oldest types go in first. They tend to be the frequent ones, which are then found at the first probe.
        for number in range(self.known):
            later = min(number + 16, self.known - 1)
            name, length = self.text + self.starts[later], self.starts[later + 1] - self.starts[later] - 1
            prefetch(&self.slots[table_hash(name, length, self.text + self.text_room) & (slot_count - 1)])
            name, length = self.text + self.starts[number], self.starts[number + 1] - self.starts[number] - 1
            place = table_hash(name, length, self.text + self.text_room)
            while self.slots[place & (slot_count - 1)].size:
                place += 1
            self.slots[place & (slot_count - 1)] = Slot(
                first_bytes(name, length, self.text + self.text_room), number, length + 1
            )
        return 0
