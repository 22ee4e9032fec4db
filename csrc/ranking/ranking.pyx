"""This module ranks a block of queries against all candidates, and scores single pairs to the same bits."""

from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memcpy

from ranking.exact cimport Ranking, rank_queries, set_up_ranking
from ranking.probability cimport Calibration, Softmax, least_doubt, probability, view_calibration
from sparse.postings cimport Cursor, Matrix, add_to_terms, from_candidate, view_matrix
from simd.kernels cimport ROW_ALIGN, Kernels, active_kernels
from system.memory cimport address, scratch

import numpy as np

LEAST_DOUBT = least_doubt()

cdef enum:
    PAIRS_AT_ONCE = 6  # Each sum waits for its last addition, so several take no longer than one.

cdef const Kernels* kernels = active_kernels()


def rank(
    queries, candidates, scales, int64_t dim, int64_t k, excluded, targets,
    float inverse_temperature, features, postings, all_scores=None,
):
    """Score each query against each candidate, times that candidate's scale, if `scales` is given.

    With `features`, which has each query's values for rows of `postings`, the sparse term is added.

    `excluded` is None, or has for each query a bit for each candidate to exclude.

    Return the `indices` and `scores` of the k best, with ties in order of index and -1 where there are fewer than k.
    `rivals` counts the scores that reach each query's target. If `inverse_temperature` is not 0, `log_totals` is
    log(sum(exp(score / temperature))). `all_scores` is None, or a matrix to fill with every score.
    """
    cdef int64_t count = len(queries)
    cdef const float* vectors = <float*>address(queries, 4)
    cdef list owned = []
    cdef Ranking r
    indices, scores = np.empty((count, k), np.int64), np.empty((count, k), np.float32)
    rivals, log_totals = np.empty(count, np.int32), np.empty(count)
    set_up_ranking(&r, owned, kernels, candidates, scales, dim, postings, count)
    if targets is not None:
        targets = np.ascontiguousarray(np.broadcast_to(targets, count), np.float32)
        memcpy(r.targets, address(targets, 4), 4 * count)
    r.k, r.inverse_temperature, r.features = k, inverse_temperature, view_matrix(features)
    r.cursors, r.excluded = <Cursor*>scratch(owned, sizeof(Cursor) * r.features.size), <uint32_t*>address(excluded, 4)
    r.indices, r.scores = <int64_t*>address(indices, 8), <float*>address(scores, 4)
    r.exp_sums, r.all_scores = <double*>address(log_totals, 8), <float*>address(all_scores, 4)
    with nogil:
        rank_queries(&r, vectors, count)
    memcpy(address(rivals, 4), r.counts, 4 * count)
    return dict(indices=indices, scores=scores, rivals=rivals, log_totals=log_totals)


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
    cdef float[PAIRS_AT_ONCE * ROW_ALIGN] tile
    cdef int64_t i, count, column, first = 0
    with nogil:
        while first < query_ids.shape[0]:
            count = min(query_ids.shape[0] - first, PAIRS_AT_ONCE)
            for i in range(count):
                for column in range(dim):
                    panel[column * ROW_ALIGN + i] = queries[query_ids[first + i], column]
            kernels.multiply(&vectors[first, 0], vectors.shape[1], 1, count, dim, panel, count, tile)
            for i in range(count):
                scores[first + i] = tile[i * ROW_ALIGN + i]
            first += count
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


def probabilities(
    calibration, const float[:, :] scores, const int64_t[:, :] ranks, const float[:, ::1] leaders,
    const double[:] log_totals,
):
    """Return the probability of each score, as `Calibration.probabilities` describes."""
    result = np.empty((scores.shape[0], scores.shape[1]), np.float32)
    cdef float[:, ::1] chances = result
    cdef Calibration c = view_calibration(calibration)
    cdef Softmax softmax
    cdef int64_t query, i
    with nogil:
        for query in range(scores.shape[0] if scores.shape[1] else 0):
            softmax = Softmax(&leaders[query, 0], leaders.shape[1] > 1, log_totals[query])
            for i in range(scores.shape[1]):
                chances[query, i] = probability(&c, &softmax, scores[query, i], ranks[query, i])
    return result
