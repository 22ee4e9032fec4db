"""This module turns the scanner's stream into a corpus, in which each line is an input bag and then its label bags."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from text cimport assembler
from text.assembler cimport Assembler, LineRules, add_line, extend
from text.marks cimport WEIGHT
from system.memory cimport address

import numpy as np

UNKNOWN_WORD, UNKNOWN_LABEL = <int>assembler.UNKNOWN_WORD, <int>assembler.UNKNOWN_LABEL
USABLE, BLANK, NO_INPUT = <int>assembler.USABLE, <int>assembler.BLANK, <int>assembler.NO_INPUT
FEW_LABELS, NO_WORDS = <int>assembler.FEW_LABELS, <int>assembler.NO_WORDS


def assemble(scan, type_table, LineRules rules, int32_t first_label, int32_t last_label, bint traced):
    """Return the arrays of a corpus by name, and the status of each line. An n-gram stands in `ids` as ~bucket.

    If it is `traced`, `origins` says from which tokens each id comes.
    """
    cdef Assembler a
    cdef int64_t size = len(scan.numbers), lines = scan.lines, line, at = 0
    a.numbers = <int32_t*>address(scan.numbers, 4)
    a.token_weights, a.token_hashes = <float*>address(scan.weights, 4), <int32_t*>address(scan.hashes, 4)
    a.rows, a.hashes = <int32_t*>address(type_table.rows, 4), <int32_t*>address(type_table.hashes, 4)
    a.piece_spans, a.pieces = <int64_t*>address(type_table.piece_spans, 8), <int32_t*>address(type_table.pieces, 4)
    a.piece_weights, a.first_label = <float*>address(type_table.piece_weights, 4), first_label
    a.rules, a.last_label = rules, last_label

    ids, run = np.empty(size * a.rules.ngrams + count_pieces(&a, size), np.int32), np.empty(size, np.int64)
    weighted = scan.weights is not None or a.piece_spans != NULL or (scan.weight_marks and a.rules.documents)
    weights = np.empty(len(ids), np.float32) if weighted else None
    line_weights = np.empty(lines, np.float32) if scan.weight_marks and not a.rules.documents else None
    bag_starts, line_starts = np.empty(size + lines + 1, np.int64), np.empty(lines + 1, np.int64)
    origins = np.empty((len(ids), 2), np.int64) if traced else None
    statuses_array = np.empty(lines, np.uint8)
    cdef uint8_t[::1] statuses = statuses_array
    a.ids, a.weights, a.run = <int32_t*>address(ids, 4), <float*>address(weights, 4), <int64_t*>address(run, 8)
    a.bag_starts, a.line_starts = <int64_t*>address(bag_starts, 8), <int64_t*>address(line_starts, 8)
    a.line_weights, a.origins = <float*>address(line_weights, 4), <int64_t*>address(origins, 8)
    a.size = a.bags = a.lines = a.input_tokens = a.bag_starts[0] = a.line_starts[0] = 0
    with nogil:
        for line in range(lines):
            statuses[line] = add_line(&a, &at)
    return dict(
        ids=ids[:a.size],
        weights=None if weights is None else weights[:a.size],
        bag_starts=bag_starts[:a.bags + 1],
        line_starts=line_starts[:a.lines + 1],
        line_weights=None if line_weights is None else line_weights[:a.lines],
        statuses=statuses_array,
        origins=None if origins is None else origins[:a.size],
    )


cdef int64_t count_pieces(const Assembler* a, int64_t size) noexcept nogil:
    """Return the number of subword pieces that the tokens of the stream have in all."""
    cdef int64_t at = 0, count = 0
    while a.piece_spans and at < size:
        if a.numbers[at] >= 0:
            count += a.piece_spans[2 * a.numbers[at] + 1] - a.piece_spans[2 * a.numbers[at]]
        at += 1 + (a.numbers[at] == WEIGHT)
    return count


def bucket_of(const int32_t[::1] word_hashes, uint64_t buckets):
    """Return the bucket of the n-gram whose words have these hashes."""
    cdef uint64_t value = 0
    cdef int64_t i
    for i in range(word_hashes.shape[0]):
        value = extend(value, word_hashes[i])
    return value % buckets
