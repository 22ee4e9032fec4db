"""This is the one exact ranking routine behind test, predict and nearest.

Queries are transposed into panels, so that the candidates can be read where they lie. Scores come a
tile at a time and are reduced while in cache. Every score is summed in the same order, so equal
vectors tie exactly.
"""

from libc.math cimport INFINITY, exp, log
from libc.stdint cimport int8_t, int32_t, int64_t, uint32_t
from libc.string cimport memset

from sparse.postings cimport Cursor, Matrix, add_to_terms, row_of, view_matrix
from system.builtins cimport trailing_zeros
from simd.kernels cimport Kernels, prefetch, row_width
from system.memory cimport address, scratch

cdef enum:
    PANEL = 64  # queries scored together
    TILE = 96  # candidates scored together; a multiple of 32, for the bits of `excluded`
    SPAN = 8 * TILE  # candidates whose sparse terms are summed together, since each visit to a feature has a cost
    TERM_STRIDE = SPAN + 16  # Rows a multiple of 1 KB apart would compete for a few cache sets.

cdef struct Ranking:
    const Kernels* kernels
    const float* candidates
    const float* scales
    int64_t total, dim
    const int8_t* levels  # Quantized candidates have these, with a scale for each row, in place of floats.
    const float* level_scales
    float* span  # the candidates from `span_start` on, which are unpacked here if they are quantized
    int64_t span_start
    float* panels
    float* tile
    Matrix postings  # of the sparse term
    float* terms  # a row for each query of a panel, with its sparse terms for a span
    # These are indexed by query.
    float* floors  # the worst of the best scores
    float* tops  # the greatest score so far
    float* targets
    int32_t* counts  # how many scores reach the target
    # The caller sets all that follows.
    int64_t k
    float inverse_temperature
    Matrix features  # Without a sparse term, they have no rows.
    Cursor* cursors  # for each of the features
    const uint32_t* excluded  # a row of bits for each query, or NULL
    int64_t* indices  # for each query, a heap of k with the worst on top, beside `scores`
    float* scores
    double* exp_sums  # sum(exp((score - top) * inverse_temperature)) so far; at the end, its log plus the top's part
    float* all_scores  # a row for each query, or NULL


cdef inline int set_up_ranking(
    Ranking* r, list owner, const Kernels* kernels, candidates, scales, int64_t dim, postings, int64_t count
) except -1:
    """Prepare to rank the candidates, which are `starspy.model.rows.Rows`, for `count` queries at a time."""
    cdef int64_t query, padded = row_width(count)
    memset(r, 0, sizeof(Ranking))
    r.kernels, r.scales, r.total, r.dim = kernels, <float*>address(scales, 4), len(candidates), dim
    if hasattr(candidates, "levels"):
        r.levels, r.level_scales = <int8_t*>address(candidates.levels, 1), <float*>address(candidates.scales, 4)
        r.span = <float*>scratch(owner, 4 * min(r.total, <int64_t>SPAN) * row_width(dim))
    else:
        r.candidates = <float*>address(candidates, 4)
    r.panels, r.tile = <float*>scratch(owner, 4 * padded * dim), <float*>scratch(owner, 4 * PANEL * TILE)
    r.postings = view_matrix(postings)
    r.terms = <float*>scratch(owner, 0 if postings is None else 4 * min(count, <int64_t>PANEL) * TERM_STRIDE)
    r.floors, r.tops = <float*>scratch(owner, 4 * padded), <float*>scratch(owner, 4 * padded)
    r.targets, r.counts = <float*>scratch(owner, 4 * padded), <int32_t*>scratch(owner, 4 * padded)
    for query in range(padded):
        r.targets[query] = INFINITY
    return 0


cdef inline void rank_queries(Ranking* r, const float* queries, int64_t count) noexcept nogil:
    """Fill the best `indices` and `scores` of each of the queries, which are padded rows."""
    cdef int64_t i, query, first, stride, end = 0, width = row_width(r.dim)
    for i in range(r.features.size):
        prefetch(r.postings.starts + max(r.features.ids[min(i + 24, r.features.size - 1)], 0))
        r.cursors[i] = row_of(&r.postings, r.features.ids[i])
    for query in range(count):
        first = query - query % PANEL
        stride = min(PANEL, row_width(count) - first)
        for i in range(r.dim):
            r.panels[first * r.dim + i * stride + query - first] = queries[query * width + i]
        r.floors[query], r.tops[query], r.exp_sums[query] = -INFINITY, -1e30, 0
    for i in range(count * r.k):
        r.indices[i], r.scores[i] = -1, -INFINITY
    while end < r.total:
        r.span_start, end = end, min(end + (<int64_t>SPAN if r.features.rows else <int64_t>TILE), r.total)
        if r.levels:
            first = r.span_start
            r.kernels.unpack_rows(r.levels + first * r.dim, r.level_scales + first, r.dim, end - first, r.span)
        else:
            r.span = <float*>r.candidates + r.span_start * width
        for i in range((count + PANEL - 1) // PANEL):
            first = i * PANEL
            score_span(r, r.panels + first * r.dim, first, min(PANEL, count - first), r.span_start, end)
    for query in range(count):
        sort_heap(r.scores + query * r.k, r.indices + query * r.k, r.k)
        r.exp_sums[query] = log(r.exp_sums[query]) + <double>r.tops[query] * r.inverse_temperature


cdef inline void score_span(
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


cdef inline void score_tile(
    Ranking* r, const float* panel, int64_t first, int64_t queries, int64_t start, int64_t candidates
) noexcept nogil:
    """Score a panel of queries against a tile of candidates, and update each query's heap, count and total."""
    cdef uint32_t bits
    cdef int64_t lane, row, word, query, width = row_width(r.dim), stride = row_width(queries)
    cdef float[PANEL] maxima
    cdef const float* scales = r.scales + start if r.scales else NULL
    r.kernels.multiply(r.span + (start - r.span_start) * width, width, 1, candidates, r.dim, panel, queries, r.tile)
    for lane in range(queries if r.excluded else 0):
        for word in range((candidates + 31) // 32):
            bits = r.excluded[(first + lane) * ((r.total + 31) // 32) + start // 32 + word]
            while bits:
                r.tile[(32 * word + trailing_zeros(bits)) * stride + lane] = -INFINITY
                bits &= bits - 1
    if r.features.rows:
        add_span_terms(r, queries, candidates, scales, r.terms + start % SPAN)
        scales = NULL
    r.kernels.scan_columns(r.tile, candidates, queries, scales, r.targets + first, r.counts + first, maxima)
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


cdef inline void add_span_terms(
    Ranking* r, int64_t queries, int64_t candidates, const float* scales, const float* terms
) noexcept nogil:
    """Scale a tile's dense scores, and add the sparse terms to them."""
    cdef int64_t lane, row, stride = row_width(queries)
    cdef float* tile = r.tile
    if scales:
        r.kernels.scale_rows(tile, queries, scales, candidates)
    for row in range(candidates):
        for lane in range(queries):
            tile[row * stride + lane] += terms[lane * TERM_STRIDE + row]


cdef inline void add_exponentials(
    Ranking* r, int64_t first, int64_t queries, int64_t candidates, const float* maxima
) noexcept nogil:
    """Add a tile to each query's sum(exp((score - top) / temperature)), which is rescaled whenever its top rises."""
    cdef float[PANEL] sums
    cdef int64_t lane
    for lane in range(queries):
        if maxima[lane] > r.tops[first + lane]:
            r.exp_sums[first + lane] *= exp((<double>r.tops[first + lane] - maxima[lane]) * r.inverse_temperature)
            r.tops[first + lane] = maxima[lane]
    r.kernels.sum_exp_columns(r.tile, candidates, queries, r.tops + first, r.inverse_temperature, sums)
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


cdef inline void sort_heap(float* scores, int64_t* indices, int64_t size) noexcept nogil:
    """Sort a heap in place, best match first."""
    cdef int64_t last, place
    cdef float score
    for last in range(size - 1, 0, -1):
        score, place = scores[last], indices[last]
        scores[last], indices[last] = scores[0], indices[0]
        sink(scores, indices, last, score, place)
