"""This module reads matrices that are stored as text, in .tsv and .vec files and inside StarSpace's model file."""

from libc.math cimport isfinite
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr, memcpy

from text.decimals cimport read_number
from text.hashing cimport is_byte_order_mark, is_no_break_space
from text.line_ends cimport is_line_break

import numpy as np


class RowError(ValueError):
    """A row is malformed. The arguments are the fault's offset, and the row's count of numbers or -1 for a bad one."""


cdef int reject(int64_t offset, int64_t numbers) except -1 with gil:
    raise RowError(offset, numbers)


cdef inline const uint8_t* skip_spaces(const uint8_t* at, const uint8_t* end) noexcept nogil:
    while at < end and (at[0] == c' ' or at[0] == c'\t' or is_no_break_space(at, end)):
        at += 1 + (at[0] == 0xC2)
    return at


cdef inline bint ends_line(const uint8_t* at, const uint8_t* end) noexcept nogil:
    return at == end or is_line_break(at[0])


cdef const uint8_t* blank_end(const uint8_t* at, const uint8_t* end, bint returns) noexcept nogil:
    """Skip byte-order marks, no-break spaces and, with `returns`, CR. Other programs make names of these."""
    while at < end:
        if is_byte_order_mark(at, end):
            at += 3
        elif is_no_break_space(at, end):
            at += 2
        elif returns and at[0] == c'\r':
            at += 1
        else:
            break
    return at


cdef const uint8_t* name_end(const uint8_t* at, const uint8_t* end) noexcept nogil:
    """Return the end of a name. It may hold CR, and a no-break space ends it only in a line with no other space."""
    cdef const uint8_t* no_break = NULL
    while at < end and at[0] != c' ' and at[0] != c'\t' and at[0] != c'\n':
        if no_break == NULL and is_no_break_space(at, end):
            no_break = at
        at += 1
    return no_break if no_break and (at == end or at[0] == c'\n') else at


cdef int64_t read_numbers(const uint8_t** place, const uint8_t* end, float* row, int64_t dim) noexcept nogil:
    """Read numbers into `row` up to the line's end, and return their count. At a bad one, stop and return -1."""
    cdef const uint8_t* at = skip_spaces(place[0], end)
    cdef const uint8_t* stop
    cdef int64_t numbers = 0
    cdef float value = 0
    while not ends_line(at, end):
        stop = read_number(at, end, &value)
        if stop == NULL or not isfinite(value) or not (ends_line(stop, end) or skip_spaces(stop, end) > stop):
            numbers = -1
            break
        if numbers < dim:
            row[numbers] = value
        numbers, at = numbers + 1, skip_spaces(stop, end)
    place[0] = at
    return numbers


def read_named_rows(const uint8_t[::1] text, int64_t offset, float[:, :] matrix):
    """Read lines of a name and numbers from `offset` on, until the matrix is full or the text ends.

    The numbers of a row must be adjacent in memory. Return the offset reached, the number of rows, and their names,
    each followed by LF.
    """
    cdef const uint8_t* start = &text[0]
    cdef const uint8_t* end = start + text.shape[0]
    cdef const uint8_t* at = start + offset
    cdef const uint8_t* name
    cdef const uint8_t* stop
    cdef int64_t row = 0, size = 0, numbers, dim = matrix.shape[1]
    cdef float* values
    names_array = np.empty(text.shape[0] - offset + 1, np.uint8)
    cdef uint8_t[::1] names = names_array
    with nogil:
        while row < matrix.shape[0] and at < end:
            name, values = at, &matrix[row, 0] if dim else NULL
            at = stop = blank_end(name, end, name == start or (name - 1)[0] == c'\n')
            # Only the count of the numbers tells a blank name from an indented line.
            if not (dim and at < end and at[0] in b" \t" and read_numbers(&at, end, values, dim) == dim):
                stop = name + 3 * is_byte_order_mark(name, end)
                at = skip_spaces(stop, end)
                if ends_line(at, end):
                    at += at < end
                    continue
                while stop[0] == c' ':
                    name = stop = stop + 1
                at = stop = name_end(name, end)
                numbers = read_numbers(&at, end, values, dim)
                if numbers != dim:
                    reject((at if numbers < 0 else name) - start, numbers)
            memcpy(&names[size], name, stop - name)
            size += stop - name + 1
            names[size - 1] = c'\n'
            row += 1
    return at - start, row, names_array[:size].tobytes()


def read_bracketed_rows(const uint8_t[::1] text, int64_t offset, float[:, :] matrix):
    """Fill the matrix from `(a,b),(c,d)` and one more byte, and return the offset after that byte."""
    cdef const uint8_t* start = &text[0]
    cdef const uint8_t* end = start + text.shape[0]
    cdef const uint8_t* at = start + offset
    cdef int64_t row, column, dim = matrix.shape[1]
    with nogil:
        for row in range(matrix.shape[0]):
            for column in range(dim):
                if at >= end or at[0] != (c',' if column else c'('):
                    reject(at - start, column)
                offset, at = at - start, read_number(at + 1, end, &matrix[row, column])
                if at == NULL or not isfinite(matrix[row, column]):
                    reject(offset, -1)
            if end - at < 2 or at[0] != c')' or not (at[1] == c',' or at[1] == c')'):
                reject(at - start, dim)
            at += 2
    return at - start


def read_dictionary(const uint8_t[::1] text, int64_t offset, int64_t entries):
    """Read the entries of StarSpace's dictionary.

    Return the offset after them, their names (each followed by LF), their counts and their kinds.
    """
    cdef const uint8_t* start = &text[0]
    cdef const uint8_t* zero
    cdef int64_t entry, length, size = 0
    names_array = np.empty(text.shape[0] - offset + 1, np.uint8)
    counts_array, kinds_array = np.empty(entries, np.int64), np.empty(entries, np.uint8)
    cdef uint8_t[::1] names = names_array, kinds = kinds_array
    cdef int64_t[::1] counts = counts_array
    with nogil:
        for entry in range(entries):
            zero = <const uint8_t*>memchr(start + offset, 0, text.shape[0] - offset)
            if zero == NULL or zero - start + 10 > text.shape[0]:
                reject(offset, -1)
            length = zero - start - offset
            memcpy(&names[size], start + offset, length)
            names[size + length] = c'\n'
            memcpy(&counts[entry], zero + 1, 8)
            kinds[entry] = zero[9]
            size, offset = size + length + 1, offset + length + 10
    return offset, names_array[:size].tobytes(), counts_array, kinds_array
