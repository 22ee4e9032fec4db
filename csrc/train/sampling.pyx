"""This module makes the random choices outside the training loop: the negatives' table, and the pairs of a test."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from train.batch cimport AliasEntry
from system.memory cimport address
from text.corpus cimport Corpus, Span, view_corpus
from train.pairs cimport INPUT_TO_LABEL, Mode, pick_sides, random_label
from system.rng cimport substream

import numpy as np

cpdef enum:
    # A bag is on one of these sides of its line's pair, or with 0 on neither.
    LEFT = 1
    RIGHT = 2


def add_probabilities(
    corpus, double[::1] probabilities, int64_t first, int64_t last, bint words, bint documents, bint weighted
):
    """Add each row's probability of being drawn as a negative from those lines, in units of one line.

    Return False if a draw could be several rows or a subword piece or, with `weighted`, have a weight other than 1.
    """
    cdef Corpus view = view_corpus(corpus)
    cdef int64_t line, bag, end, token, start, stop
    cdef double share
    cdef bint simple
    with nogil:
        for line in range(first, last):
            bag, end = view.line_starts[line] + 1, view.line_starts[line + 1]
            if words and not documents:
                bag, end = bag - 1, bag
            share = 1.0 / (end - bag)
            for bag in range(bag, end):
                start, stop = view.bag_starts[bag], view.bag_starts[bag + 1]
                while words and stop > start and view.ids[stop - 1] >= probabilities.shape[0]:
                    stop -= 1  # This is a piece or an n-gram.
                for token in range(start, stop):
                    simple = (words or stop - start == 1) and view.ids[token] < probabilities.shape[0]
                    if not simple or (weighted and view.weights and view.weights[token] != 1):
                        with gil:
                            return False
                    probabilities[view.ids[token]] += share / (stop - start)
    return True


def alias_table(const double[::1] probabilities):
    """Return Walker's alias table, with which one random number gives an exact draw of a row."""
    rows_array = np.flatnonzero(probabilities)
    shares_array = np.asarray(probabilities)[rows_array]
    shares_array *= len(rows_array) / shares_array.sum()
    table = np.empty((len(rows_array), 3), np.int32)
    cdef const int64_t[::1] rows = rows_array
    cdef double[::1] shares = shares_array
    cdef int64_t[::1] order = np.argsort(shares_array >= 1, kind="stable")
    cdef AliasEntry* entries = <AliasEntry*>address(table, 4)
    cdef int64_t small, index, count = rows.shape[0], large = min(np.count_nonzero(shares_array < 1), count - 1)
    with nogil:
        # Each short entry is filled up from the first long one, which joins the short ones once it is spent.
        for index in range(count):
            small, large = order[index], max(large, index)
            entries[small].threshold = <uint32_t>(min(max(shares[small], 0.0), 1.0) * 4294967295.0)
            entries[small].rows[0], entries[small].rows[1] = <int32_t>rows[small], <int32_t>rows[order[large]]
            shares[order[large]] -= 1 - shares[small]
            large += shares[order[large]] < 1 and large < count - 1
    return table


def pick_pairs(corpus, Mode mode, bint hold_out_last, int64_t first_line):
    """Return the side of each bag in its line's test pair. The choice depends on the line's number alone."""
    cdef Corpus view = view_corpus(corpus)
    result = np.zeros(view.line_starts[view.lines], np.uint8)
    cdef uint8_t[::1] parts = result
    cdef int64_t line, start, end, label
    cdef uint64_t rng
    cdef Span left, right
    with nogil:
        for line in range(view.lines):
            start, end = view.line_starts[line], view.line_starts[line + 1]
            if mode == INPUT_TO_LABEL or end - start < 3:
                left, right = Span(start, start + 1, end, end), Span(start + 1, end, end, end)
                if mode != INPUT_TO_LABEL and end - start == 2:
                    left.gap_end, right.start = start + 1, end
            else:
                rng = substream(0, first_line + line)
                label = end - 1 if hold_out_last else random_label(&view, line, &rng)
                pick_sides(&view, mode, line, label, &rng, &left, &right)
            mark(&parts[0], left, LEFT)
            mark(&parts[0], right, RIGHT)
    return result


cdef void mark(uint8_t* parts, Span side, uint8_t part) noexcept nogil:
    cdef int64_t bag
    for bag in range(side.start, side.end):
        if not side.gap_start <= bag < side.gap_end:
            parts[bag] = part
