"""This module defines the score of a candidate for a query, which tests, queries, the index and validation share.

A score is the dot product of the two vectors. `rank` and `score` compute it to the same bits, so that ties are exact.
"""

from typing import NamedTuple

import numpy as np

from starspy._native import ranking, rows
from starspy.retrieval.candidates import Candidates
from starspy.retrieval.duplicates import Exclusions
from starspy.system.arrays import Doubles, Floats, Ids, Indices, rows_per_block
from starspy.system.threads import slices


class Ranked(NamedTuple):
    """This is the result of scoring some queries against all candidates."""

    indices: Indices  # Each query has a row of K, best first and padded with -1.
    scores: Floats
    rivals: Ids  # This many candidates score at least as much as each query's target.
    log_totals: Doubles  # Each query has the log of its softmax denominator.


class Scorer:
    """A scorer scores the vectors of queries against one set of candidates."""

    def __init__(self, candidates: Candidates) -> None:
        self.candidates, self._dim = candidates, candidates.model.settings.dim

    def rank(
        self,
        queries: Floats,
        k: int,
        excluded: Exclusions | None = None,
        targets: Floats | None = None,
        inverse_temperature: float = 0,
    ) -> Ranked:
        """Return each query's k best candidates, leaving out the excluded ones.

        With `targets`, also count the candidates that score as much or more.
        With an `inverse_temperature`, also sum exp(score / temperature).
        """
        candidates, bits = self.candidates, excluded.bits if excluded else None
        k = min(k, len(candidates))
        return Ranked(
            **ranking.rank(
                queries, candidates.vectors, candidates.scales, self._dim, k, bits, targets, inverse_temperature
            )
        )

    def score_all(self, queries: Floats, excluded: Exclusions | None = None) -> Floats:
        """Return a row for each query with its score of every candidate, which is -inf for an excluded one."""
        candidates, bits = self.candidates, excluded.bits if excluded else None
        scores = np.empty((len(queries), len(candidates)), np.float32)
        ranking.rank(queries, candidates.vectors, candidates.scales, self._dim, 0, bits, None, 0, scores)
        return scores

    def score(self, queries: Floats, query_ids: Indices, indices: Indices) -> Floats:
        """Return the score of candidate indices[i] for query query_ids[i]."""
        scores = np.empty(len(indices), np.float32)
        for part in slices(len(indices), rows_per_block(self._dim)):
            vectors = self.candidates.vectors[indices[part]]
            scores[part] = self.score_vectors(queries, query_ids[part], vectors)
            if self.candidates.unnormalised:
                scores[part] *= rows.inverse_lengths(vectors, self._dim)
        return scores

    def score_vectors(self, queries: Floats, query_ids: Indices, vectors: Floats) -> Floats:
        """Return the score of vectors[i], which need not be a candidate, for query query_ids[i]."""
        return ranking.score_pairs(queries, np.ascontiguousarray(query_ids), vectors, self._dim)
