"""This module fills the chart of CYK, which has a score for each symbol over each span of a sentence.

A chart of floats has the best derivation's log probability, and one of doubles has the sum of all derivations'
probabilities. Spans of one length lie side by side, so that a rule is applied to several of them at once.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from system.memory cimport address, scratch

import numpy as np

ctypedef fused score_t:
    float
    double

cdef enum:
    LANES = 8  # A row is padded by this many impossible spans, so that no loop has a remainder.

cdef struct Lists:
    # Each list has symbols, and a score for each.
    int64_t count
    const int64_t* starts
    const int32_t* symbols
    const void* scores

cdef struct Layout:
    int64_t words, symbols
    int64_t* rows  # where a symbol's row of each length starts among its `size` scores
    int64_t size
    int32_t* shortest  # A symbol's rows are written only from this length
    int32_t* longest  # to this one, which is 0 if there is none.


cdef Lists view_lists(lists, Py_ssize_t itemsize) except *:
    return Lists(
        len(lists.starts) - 1, <int64_t*>address(lists.starts, 8), <int32_t*>address(lists.symbols, 4),
        address(lists.scores, itemsize),
    )


cdef inline score_t both(score_t a, score_t b) noexcept nogil:
    if score_t is float:
        return a + b
    else:
        return a * b


cdef inline score_t either(score_t a, score_t b) noexcept nogil:
    if score_t is float:
        return a if a > b else b
    else:
        return a + b


cdef inline void set_all(score_t* row, int64_t count, score_t value) noexcept nogil:
    cdef int64_t at
    for at in range(count):
        row[at] = value


cdef class Chart:
    """The chart of one sentence. All symbols and indices that it is given must be in range."""

    cdef list owned
    cdef Layout layout
    cdef void* scores
    cdef bint is_sum
    cdef Lists tags, parents, chains
    cdef const int32_t* children  # a left and a right symbol for each list of `parents`

    def __init__(self, tables, tags):
        """Fill the chart by `starspy.language.grammar.tables.Tables`. `tags` has a list for each word."""
        cdef Layout* layout = &self.layout
        cdef Py_ssize_t itemsize = tags.scores.itemsize
        cdef int64_t length
        self.owned, self.is_sum = [tables, tags], itemsize == sizeof(double)
        self.tags, self.parents = view_lists(tags, itemsize), view_lists(tables.parents, itemsize)
        self.chains, self.children = view_lists(tables.chains, itemsize), <int32_t*>address(tables.children, 4)
        layout.words, layout.symbols, layout.size = self.tags.count, self.chains.count, 0
        layout.rows = <int64_t*>scratch(self.owned, 8 * (layout.words + 2))
        for length in range(1, layout.words + 2):
            layout.rows[length] = layout.size
            layout.size += layout.words - length + 1 + LANES
        layout.shortest = <int32_t*>scratch(self.owned, 4 * layout.symbols)
        layout.longest = <int32_t*>scratch(self.owned, 4 * layout.symbols)
        self.owned.append(np.empty(layout.symbols * (layout.size + layout.words + LANES), tags.scores.dtype))
        self.scores = address(self.owned[len(self.owned) - 1], itemsize)
        cdef uint8_t* is_found = <uint8_t*>scratch(self.owned, layout.symbols)
        with nogil:
            if self.is_sum:
                fill(layout, <double*>self.scores, <double>0, self.tags, self.children, self.parents, self.chains,
                     is_found)
            else:
                fill(layout, <float*>self.scores, <float>-INFINITY, self.tags, self.children, self.parents, self.chains,
                     is_found)

    cpdef double score(self, int32_t symbol, int64_t start, int64_t length) noexcept:
        """Return the symbol's score over a span."""
        if not self.layout.shortest[symbol] <= length <= self.layout.longest[symbol]:
            return 0 if self.is_sum else -INFINITY
        cdef int64_t at = symbol * self.layout.size + self.layout.rows[length] + start
        return (<double*>self.scores)[at] if self.is_sum else (<float*>self.scores)[at]

    def best_rule(
        self, const int32_t[:, ::1] rules, const float[::1] logs, int64_t first, int64_t end, int64_t start,
        int64_t length, double best,
    ):
        """Return which of these rules gives a span the best score, and its left child's length. It must beat `best`.

        A rule is a parent, a left child, and a right child or -1. Without such a rule, the result is (-1, 0).
        """
        cdef int64_t rule, split, found = -1, found_split = 0
        cdef int32_t left, right
        cdef double score
        for rule in range(first, end):
            left, right = rules[rule, 1], rules[rule, 2]
            for split in range(length if right < 0 else 1, min(length - (right >= 0), self.layout.longest[left]) + 1):
                score = logs[rule] + self.score(left, start, split)
                if right >= 0:
                    score += self.score(right, start + split, length - split)
                if score > best:
                    best, found, found_split = score, rule, split
        return found, found_split


cdef void fill(
    Layout* layout, score_t* scores, score_t none, Lists tags, const int32_t* children, Lists parents, Lists chains,
    uint8_t* is_found,
) noexcept nogil:
    """Go from the shortest spans to the longest. `found` has one length's scores before unary rules are applied."""
    cdef score_t* found = scores + layout.symbols * layout.size
    cdef int64_t length, word, at, pair
    cdef int32_t symbol
    for length in range(1, layout.words + 1):
        memset(is_found, 0, layout.symbols)
        if length == 1:
            for word in range(layout.words):
                for at in range(tags.starts[word], tags.starts[word + 1]):
                    found_row(layout, found, is_found, tags.symbols[at], none)[word] = (<score_t*>tags.scores)[at]
        else:
            for pair in range(parents.count):
                apply_binary(layout, scores, none, children + 2 * pair, parents, pair, length, found, is_found)
        for symbol in range(layout.symbols):
            if is_found[symbol]:
                apply_unary(layout, scores, none, chains, symbol, length, found + symbol * (layout.words + LANES))


cdef inline score_t* found_row(
    const Layout* layout, score_t* found, uint8_t* is_found, int32_t symbol, score_t none
) noexcept nogil:
    """Return the symbol's row of `found`, which is cleared on its first use."""
    cdef score_t* row = found + symbol * (layout.words + LANES)
    if not is_found[symbol]:
        is_found[symbol] = True
        set_all(row, layout.words + LANES, none)
    return row


cdef inline void apply_binary(
    const Layout* layout, score_t* scores, score_t none, const int32_t* children, Lists parents, int64_t pair,
    int64_t length, score_t* found, uint8_t* is_found,
) noexcept nogil:
    """Join a pair of symbols at every split, once for all the rules that have them as children."""
    cdef int32_t left = children[0], right = children[1]
    cdef int64_t first = max(layout.shortest[left], length - layout.longest[right])
    cdef int64_t last = min(layout.longest[left], length - layout.shortest[right])
    cdef int64_t split, lane, at, start = 0
    cdef score_t[LANES] joined
    cdef score_t* row
    cdef score_t* other
    cdef score_t weight
    cdef int is_possible
    while first <= last and start <= layout.words - length:
        set_all(&joined[0], LANES, none)
        for split in range(first, last + 1):
            row = scores + left * layout.size + layout.rows[split] + start
            other = scores + right * layout.size + layout.rows[length - split] + start + split
            for lane in range(LANES):
                joined[lane] = either(joined[lane], both(row[lane], other[lane]))
        is_possible = 0
        for lane in range(LANES):
            is_possible |= joined[lane] > none
        for at in range(parents.starts[pair], parents.starts[pair + 1] if is_possible else 0):
            row = found_row(layout, found, is_found, parents.symbols[at], none) + start
            weight = (<score_t*>parents.scores)[at]
            for lane in range(LANES):
                row[lane] = either(row[lane], both(joined[lane], weight))
        start += LANES


cdef inline void apply_unary(
    Layout* layout, score_t* scores, score_t none, Lists chains, int32_t child, int64_t length, score_t* found
) noexcept nogil:
    """Give a symbol's scores to each symbol that unary rules lead from, and to itself."""
    cdef int64_t at, start, first
    cdef int32_t parent
    cdef score_t* row
    cdef score_t weight
    for at in range(chains.starts[child], chains.starts[child + 1]):
        parent, weight = chains.symbols[at], (<score_t*>chains.scores)[at]
        row = scores + parent * layout.size
        if not layout.longest[parent]:
            layout.shortest[parent], layout.longest[parent] = length, length - 1
        first, layout.longest[parent] = layout.rows[layout.longest[parent] + 1], length
        set_all(row + first, layout.rows[length + 1] - first, none)
        row += layout.rows[length]
        for start in range(layout.words - length + 1):
            row[start] = either(row[start], both(found[start], weight))
