"""This module writes vectors and matches as text, to six significant digits."""

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

from text.decimals cimport NUMBER_ROOM, Printer, prepare_printer, write_number
from system.memory cimport address
from text.names cimport Name, NameList, name_at, view_names

import numpy as np

cdef Printer printer
prepare_printer(&printer)


cdef inline uint8_t* write(uint8_t* out, const uint8_t* text, int64_t length) noexcept nogil:
    memcpy(out, text, length)
    return out + length


def print_rows(const float[:, :] matrix, bytes opening, bytes separator, bytes closing, names=None):
    """Return the text of each row: its name, if any, then `opening`, its separated numbers, and `closing`."""
    cdef NameList view = NameList(NULL, NULL, NULL, 0) if names is None else view_names(names)
    cdef int64_t row, column, columns = matrix.shape[1], opening_size = len(opening), closing_size = len(closing)
    cdef const uint8_t* opening_text = opening
    cdef const uint8_t* closing_text = closing
    cdef const float* values
    cdef uint8_t mark = ord(separator)
    cdef Name name
    if columns > 1 and matrix.shape[0] and matrix.strides[1] != 4:
        raise ValueError("each row must be contiguous")
    result = np.empty(
        matrix.shape[0] * (13 * columns + opening_size + closing_size) + (view.end - view.text) + NUMBER_ROOM, np.uint8
    )
    cdef uint8_t* start = <uint8_t*>address(result, 1)
    cdef uint8_t* out = start
    with nogil:
        for row in range(matrix.shape[0]):
            if view.count:
                name_at(&view, row, &name)
                out = write(out, name.text, name.length)
            out = write(out, opening_text, opening_size)
            values = &matrix[row, 0]
            for column in range(columns):
                out = write_number(&printer, values[column], out)
                out[0] = mark
                out += 1
            out = write(out - 1, closing_text, closing_size)
    return result[:out - start].data


def print_matches(names, const float[::1] scores, const int64_t[::1] counts):
    """Return a line of text for each count, with that many of the names, each followed by its score."""
    cdef NameList view = view_names(names)
    cdef int64_t line, _, match = 0
    cdef Name name
    result = np.empty(view.end - view.text + 13 * view.count + counts.shape[0] + NUMBER_ROOM, np.uint8)
    cdef uint8_t* start = <uint8_t*>address(result, 1)
    cdef uint8_t* out = start
    with nogil:
        for line in range(counts.shape[0]):
            for _ in range(counts[line]):
                name_at(&view, match, &name)
                out = write(out, name.text, name.length)
                out[0] = c'\t'
                out = write_number(&printer, scores[match], out + 1)
                out[0] = c'\t'
                out += 1
                match += 1
            out += counts[line] == 0
            (out - 1)[0] = c'\n'
    return result[:out - start].data


def as_printed(const float[::1] values):
    """Return each value rounded to the number that its printed text stands for."""
    text = print_rows(np.asarray(values).reshape(-1, 1), b"", b" ", b" ")
    return np.array(bytes(text).split(), np.float64)
