"""This is the one exact ranking routine behind test, predict and nearest.

Queries are transposed into panels, so that the candidates can be read where they lie. Scores come a
tile at a time and are reduced while in cache. Every score is summed in the same order, so equal
vectors tie exactly.
"""

from libc.math cimport INFINITY, exp, log
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memset

from sparse.postings cimport Cursor, Matrix, add_to_terms, from_candidate, row_of, view_matrix
from system.builtins cimport trailing_zeros
from simd.kernels cimport ROW_ALIGN, Kernels, active_kernels, prefetch, row_width
from system.memory cimport address, scratch

import numpy as np

cdef const Kernels* kernels = active_kernels()

cdef enum:
    PANEL = 64  # queries scored together
    TILE = 96  # candidates scored together; a multiple of 32, for the bits of `excluded`
    SPAN = 8 * TILE  # candidates whose sparse terms are summed together, since each visit to a feature has a cost
    TERM_STRIDE = SPAN + 16  # Rows a multiple of 1 KB apart would compete for a few cache sets.

cdef struct Ranking:
    const float* candidates
    const float* scales
    int64_t dim, k
    float inverse_temperature
    float* tile
    Matrix features, postings  # of the sparse term; without one, they have no rows
    Cursor* cursors  # for each of the features
    float* terms  # a row for each query of a panel, with its sparse terms for a span
    # These are indexed by query.
    const uint32_t* excluded  # a row of bits
    int64_t hidden_width
    int64_t* indices  # a heap of k with the worst on top, beside `scores`
    float* scores
    float* floors  # the worst of those scores
    float* targets
    int32_t* counts  # how many scores reach the target
    float* tops  # the greatest score so far
    float* all_scores  # a row for each query, if they are wanted
    int64_t total
    double* exp_sums  # sum(exp((score - top) * inverse_temperature)) so far


def rank(
    const float[:, ::1] queries, candidates, scales, int64_t dim, int64_t k, excluded, targets,
    float inverse_temperature, features, postings, all_scores=None,
):
    """Score each query against each candidate, times that candidate's scale, if `scales` is given.

    With `features`, which has each query's values for rows of `postings`, the sparse term is added.

    `excluded` is None, or has for each query a bit for each candidate to exclude.

    Return the `indices` and `scores` of the k best, with ties in order of index and -1 where there are fewer than k.
    `rivals` counts the scores that reach each query's target. If `inverse_temperature` is not 0, `log_totals` is
    log(sum(exp(score / temperature))). `all_scores` is None, or a matrix to fill with every score.
    """
    cdef int64_t count = queries.shape[0], padded = row_width(count), total = len(candidates)
    cdef int64_t query, span, panel, first, column, span_size = TILE if features is None else SPAN
    cdef list owned = []
    indices, scores = np.full((count, k), -1, np.int64), np.full((count, k), -INFINITY, np.float32)
    counts, exp_sums = np.zeros(padded, np.int32), np.zeros(count)
    all_targets = np.full(padded, INFINITY, np.float32)
    if targets is not None:
        all_targets[:count] = targets
    cdef Ranking r
    r.candidates, r.scales, r.dim = <float*>address(candidates, 4), <float*>address(scales, 4), dim
    r.k, r.inverse_temperature, r.tile = k, inverse_temperature, <float*>scratch(owned, 4 * PANEL * TILE)
    r.indices, r.scores = <int64_t*>address(indices, 8), <float*>address(scores, 4)
    r.targets, r.counts = <float*>address(all_targets, 4), <int32_t*>address(counts, 4)
    r.floors, r.tops = <float*>scratch(owned, 4 * padded), <float*>scratch(owned, 4 * padded)
    r.exp_sums, r.all_scores, r.total = <double*>address(exp_sums, 8), <float*>address(all_scores, 4), total
    r.excluded, r.hidden_width = <uint32_t*>address(excluded, 4), (total + 31) // 32
    cdef float* panels = <float*>scratch(owned, 4 * padded * dim)
    r.features, r.postings = view_matrix(features), view_matrix(postings)
    r.cursors = <Cursor*>scratch(owned, sizeof(Cursor) * r.features.size)
    r.terms = <float*>scratch(owned, 4 * min(count, <int64_t>PANEL) * TERM_STRIDE if r.features.rows else 0)
    with nogil:
        for column in range(r.features.size):
            prefetch(r.postings.starts + max(r.features.ids[min(column + 24, r.features.size - 1)], 0))
            r.cursors[column] = row_of(&r.postings, r.features.ids[column])
        for query in range(count):
            first = query - query % PANEL
            for column in range(dim):
                panels[first * dim + column * min(PANEL, padded - first) + query - first] = queries[query, column]
            r.floors[query], r.tops[query] = -INFINITY, -1e30
        for span in range((total + span_size - 1) // span_size):
            for panel in range((count + PANEL - 1) // PANEL):
                first = panel * PANEL
                score_span(
                    &r, panels + first * dim, first, min(PANEL, count - first), span * span_size,
                    min((span + 1) * span_size, total),
                )
        for query in range(count):
            sort_heap(r.scores + query * k, r.indices + query * k, k)
            r.exp_sums[query] = log(r.exp_sums[query]) + <double>r.tops[query] * inverse_temperature
    return dict(indices=indices, scores=scores, rivals=counts[:count], log_totals=exp_sums)


def exclude(
    uint32_t[:, ::1] excluded, const int64_t[:, ::1] spans, const int64_t[::1] groups, const int64_t[::1] group_starts,
    const int64_t[::1] members,
):
    """For each (query, start, end) of `spans`, set that query's bits for all members of groups[start:end]."""
    cdef int64_t span, at, member, first
    cdef uint32_t* bits
    with nogil:
        for span in range(spans.shape[0]):
            bits = &excluded[spans[span, 0], 0]
            for at in range(spans[span, 1], spans[span, 2]):
                first = group_starts[groups[at]]
                if not bits[members[first] // 32] >> (members[first] % 32) & 1:
                    for member in range(first, group_starts[groups[at] + 1]):
                        bits[members[member] // 32] |= 1U << (members[member] % 32)


def score_pairs(const float[:, ::1] queries, const int64_t[::1] query_ids, const float[:, ::1] vectors, int64_t dim):
    """Return vectors[i] . queries[query_ids[i]] for each i, bit for bit as `rank` computes it."""
    result = np.empty(query_ids.shape[0], np.float32)
    cdef float[::1] scores = result
    cdef list owned = []
    cdef float* panel = <float*>scratch(owned, 4 * ROW_ALIGN * dim)
    cdef float[ROW_ALIGN] tile
    cdef int64_t i, column
    with nogil:
        for i in range(query_ids.shape[0]):
            for column in range(dim):
                panel[column * ROW_ALIGN] = queries[query_ids[i], column]
            kernels.multiply(&vectors[i, 0], 0, 1, 1, dim, panel, 1, tile)
            scores[i] = tile[0]
    return result


def add_sparse_terms(float[::1] scores, features, postings, const int64_t[::1] query_ids, const int64_t[::1] indices):
    """Add to scores[i] the sparse term of query query_ids[i] and candidate indices[i], bit for bit as `rank` does."""
    cdef Matrix values = view_matrix(features), lists = view_matrix(postings)
    cdef int64_t i, at
    cdef Cursor cursor
    cdef float term
    with nogil:
        for i in range(scores.shape[0]):
            term = 0
            for at in range(values.starts[query_ids[i]], values.starts[query_ids[i] + 1]):
                cursor = from_candidate(&lists, values.ids[at], indices[i])
                add_to_terms(&lists, &cursor, values.weights + at, 1, indices[i], indices[i] + 1, &term)
            scores[i] += term


cdef void score_span(
    Ranking* r, const float* panel, int64_t first, int64_t queries, int64_t start, int64_t end
) noexcept nogil:
    """Sum a panel's sparse terms, if any, for the candidates from `start` to `end`, and score those tile by tile."""
    cdef int64_t lane, at, count
    cdef float* terms
    for lane in range(queries if r.features.rows else 0):
        at = r.features.starts[first + lane]
        count = r.features.starts[first + lane + 1] - at
        terms = <float*>memset(r.terms + lane * TERM_STRIDE, 0, 4 * (end - start))
        add_to_terms(&r.postings, r.cursors + at, r.features.weights + at, count, start, end, terms)
    while start < end:
        score_tile(r, panel, first, queries, start, min(TILE, end - start))
        start += TILE


cdef void score_tile(
    Ranking* r, const float* panel, int64_t first, int64_t queries, int64_t start, int64_t candidates
) noexcept nogil:
    """Score a panel of queries against a tile of candidates, and update each query's heap, count and total."""
    cdef uint32_t bits
    cdef int64_t lane, row, word, query, width = row_width(r.dim), stride = row_width(queries)
    cdef float[PANEL] maxima
    cdef const float* scales = r.scales + start if r.scales else NULL
    kernels.multiply(r.candidates + start * width, width, 1, candidates, r.dim, panel, queries, r.tile)
    for lane in range(queries if r.excluded else 0):
        for word in range((candidates + 31) // 32):
            bits = r.excluded[(first + lane) * r.hidden_width + start // 32 + word]
            while bits:
                r.tile[(32 * word + trailing_zeros(bits)) * stride + lane] = -INFINITY
                bits &= bits - 1
    if r.features.rows:
        add_span_terms(r.tile, queries, candidates, scales, r.terms + start % SPAN)
        scales = NULL
    kernels.scan_columns(r.tile, candidates, queries, scales, r.targets + first, r.counts + first, maxima)
    for lane in range(queries if r.all_scores else 0):
        for row in range(candidates):
            r.all_scores[(first + lane) * r.total + start + row] = r.tile[row * stride + lane]
    if r.inverse_temperature:
        add_exponentials(r, first, queries, candidates, maxima)
    for lane in range(queries if r.k else 0):
        query = first + lane
        if maxima[lane] > r.floors[query]:
            for row in range(candidates):
                if r.tile[row * stride + lane] > r.floors[query]:
                    sink(r.scores + query * r.k, r.indices + query * r.k, r.k, r.tile[row * stride + lane], start + row)
                    r.floors[query] = r.scores[query * r.k]


cdef void add_span_terms(
    float* tile, int64_t queries, int64_t candidates, const float* scales, const float* terms
) noexcept nogil:
    """Scale a tile's dense scores, and add the sparse terms to them."""
    cdef int64_t lane, row, stride = row_width(queries)
    if scales:
        kernels.scale_rows(tile, queries, scales, candidates)
    for row in range(candidates):
        for lane in range(queries):
            tile[row * stride + lane] += terms[lane * TERM_STRIDE + row]


cdef void add_exponentials(
    Ranking* r, int64_t first, int64_t queries, int64_t candidates, const float* maxima
) noexcept nogil:
    """Add a tile to each query's sum(exp((score - top) / temperature)), which is rescaled whenever its top rises."""
    cdef float[PANEL] sums
    cdef int64_t lane
    for lane in range(queries):
        if maxima[lane] > r.tops[first + lane]:
            r.exp_sums[first + lane] *= exp((<double>r.tops[first + lane] - maxima[lane]) * r.inverse_temperature)
            r.tops[first + lane] = maxima[lane]
    kernels.sum_exp_columns(r.tile, candidates, queries, r.tops + first, r.inverse_temperature, sums)
    for lane in range(queries):
        r.exp_sums[first + lane] += sums[lane]


cdef inline bint worse(float score, int64_t place, float other_score, int64_t other_place) noexcept nogil:
    """Return whether the first match ranks below the second. Of equal scores, the higher index ranks lower."""
    return (score < other_score) | ((score == other_score) & (place > other_place))


cdef inline void sink(float* scores, int64_t* indices, int64_t size, float score, int64_t place) noexcept nogil:
    """Replace the top of the heap, which is its worst match, and sift the new match down."""
    cdef int64_t child = 1, parent = 0
    while child < size:
        child += child + 1 < size and worse(scores[child + 1], indices[child + 1], scores[child], indices[child])
        if not worse(scores[child], indices[child], score, place):
            break
        scores[parent], indices[parent] = scores[child], indices[child]
        parent, child = child, 2 * child + 1
    scores[parent], indices[parent] = score, place


cdef void sort_heap(float* scores, int64_t* indices, int64_t size) noexcept nogil:
    """Sort a heap in place, best match first."""
    cdef int64_t last, place
    cdef float score
    for last in range(size - 1, 0, -1):
        score, place = scores[last], indices[last]
        scores[last], indices[last] = scores[0], indices[0]
        sink(scores, indices, last, score, place)
