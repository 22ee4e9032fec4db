"""The score of a candidate for a query. Tests, queries, the index and validation all take it from here.

A score is the dot product of the two vectors. Both ways of asking compute it to the same bits, so that ties are exact.
"""

from typing import NamedTuple

import numpy as np

from starspy._native import ranking, rows
from starspy.retrieval.candidates import Candidates
from starspy.retrieval.duplicates import Hidden
from starspy.system.arrays import Doubles, Floats, Ids, Indices, rows_per_block
from starspy.system.threads import slices


class Ranked(NamedTuple):
    """The outcome of scoring some queries against all candidates."""

    indices: Indices  # query by K, best first; -1 where there are no more
    scores: Floats
    rivals: Ids  # by query: how many candidates reach its target
    log_totals: Doubles  # by query: the log of the softmax's denominator


class Scorer:
    """Scores the vectors of queries against one set of candidates."""

    def __init__(self, candidates: Candidates) -> None:
        self.candidates, self._dim = candidates, candidates.model.settings.dim

    def rank(
        self, queries: Floats, k: int, hidden: Hidden | None = None, targets: Floats | None = None, gain: float = 0
    ) -> Ranked:
        """Return each query's k best candidates, but for the hidden ones.

        With `targets`, also count the candidates that score as much or more. With a `gain`, also sum exp(gain * score).
        """
        candidates, bits = self.candidates, hidden.bits if hidden else None
        k = min(k, len(candidates))
        return Ranked(**ranking.rank(queries, candidates.vectors, candidates.scales, self._dim, k, bits, targets, gain))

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
        """Return the score of vectors[i], which need be no candidate, for query query_ids[i]."""
        return ranking.score_pairs(queries, np.ascontiguousarray(query_ids), vectors, self._dim)
