"""This module defines the score of a candidate for a query, which tests, queries, the index and validation share.

A score is the dot product of the two vectors, plus any sparse term. `rank` and `score` compute it to the same bits, so
that ties are exact.
"""

from typing import NamedTuple

import numpy as np

from starspy._native import ranking, rows
from starspy.errors import ModelError
from starspy.model.embeddings import Embeddings
from starspy.model.sparse import Features
from starspy.retrieval.candidates import BagCandidates, Candidates
from starspy.retrieval.duplicates import Exclusions
from starspy.system.arrays import Doubles, Floats, Ids, Indices, rows_per_block
from starspy.system.threads import slices
from starspy.text.assembly import NO_UNKNOWN_WORDS, UnknownWords
from starspy.text.corpus import Bags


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

    def features(self, bags: Bags, unknown: UnknownWords = NO_UNKNOWN_WORDS, traced: bool = False) -> Features | None:
        """Return the queries' side of the sparse term, with its weight, or None if these candidates have none."""
        model, postings = self.candidates.model, self.candidates.postings
        if not (model.sparse and postings):
            return None
        try:
            counted = model.sparse.count(bags, model.vocabulary, unknown, traced)
            values = model.sparse.values(counted.bags, postings.table)
        except IndexError as error:
            raise ModelError(f"{model.vocabulary.origin} is damaged: {error}") from None
        assert values.weights is not None
        values.weights[:] *= model.sparse.weight
        return Features(values, counted.origins, model.sparse.pairs)

    def rank(
        self,
        queries: Floats,
        k: int,
        excluded: Exclusions | None = None,
        targets: Floats | None = None,
        inverse_temperature: float = 0,
        features: Features | None = None,
        all_scores: Floats | None = None,
    ) -> Ranked:
        """Return each query's k best candidates, leaving out the excluded ones.

        With `targets`, also count the candidates that score as much or more.
        With an `inverse_temperature`, also sum exp(score / temperature).
        Without `features`, the scores are only the dense ones.
        """
        candidates, bits = self.candidates, excluded.bits if excluded else None
        dense = queries, candidates.vectors, candidates.scales, self._dim
        bags, lists = (features.bags, self._lists) if features else (None, None)
        return Ranked(
            **ranking.rank(*dense, min(k, len(candidates)), bits, targets, inverse_temperature, bags, lists, all_scores)
        )

    def score_all(self, queries: Floats, excluded: Exclusions | None, features: Features | None) -> Floats:
        """Return a row for each query with its score of every candidate, which is -inf for an excluded one."""
        scores = np.empty((len(queries), len(self.candidates)), np.float32)
        self.rank(queries, 0, excluded, features=features, all_scores=scores)
        return scores

    def score(self, queries: Floats, query_ids: Indices, indices: Indices, features: Features | None = None) -> Floats:
        """Return the score of candidate indices[i] for query query_ids[i]."""
        scores = np.empty(len(indices), np.float32)
        for part in slices(len(indices), rows_per_block(self._dim)):
            vectors = self.candidates.vectors[indices[part]]
            scores[part] = ranking.score_pairs(queries, np.ascontiguousarray(query_ids[part]), vectors, self._dim)
            if self.candidates.unnormalised:
                scores[part] *= rows.inverse_lengths(vectors, self._dim)
        return self.add_sparse(scores, features.bags, query_ids, indices) if features else scores

    def add_sparse(self, scores: Floats, features: Bags, query_ids: Indices, indices: Indices) -> Floats:
        """Add the sparse term of each pair of a query and a candidate to its score, in place, and return the scores."""
        ranking.add_sparse_terms(scores, features, self._lists, *map(np.ascontiguousarray, (query_ids, indices)))
        return scores

    @property
    def _lists(self) -> Bags:
        assert self.candidates.postings
        return self.candidates.postings.lists


def score_bags(
    model: Embeddings, vectors: Floats, queries: Bags, unknown: UnknownWords, answers: Bags, lines: Indices
) -> Floats:
    """Return the score of each of the answers, which need be no candidates, for the query lines[i]."""
    scorer = Scorer(BagCandidates(model, answers))
    features = scorer.features(queries, unknown) if model.sparse and model.sparse.lists is None else None
    return scorer.score(vectors, lines, np.arange(len(answers)), features)
