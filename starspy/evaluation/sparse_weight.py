"""This module fits the weight of a model's sparse term to lines that neither half of the score has learnt from."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from starspy.evaluation.held_out import HeldOutBatch, candidates_for, sampled
from starspy.model.embeddings import Embeddings
from starspy.model.sparse import Kind, SparseTerm
from starspy.retrieval.candidates import Candidates
from starspy.system.arrays import Floats, Mask
from starspy.system.threads import for_each, slices
from starspy.text.corpus import Corpus

SHORTLIST, LIST_LENGTH = 32, 20  # Each half of the score names a shortlist of rivals.
BLOCK_LINES = 256
RATIOS = 2 ** np.arange(-3, 3.6, 0.5)  # These are tried, between the spreads of the sparse and the dense scores.
LEAST_SCALE, DOUBLINGS = 0.75, 4  # The softmax's inverse temperature is tried from this, in units of the spread.
# Held-out users are new to the model, but most who ask are known. The vectors have overfitted those users' items.
KNOWN_USER_FACTOR = 2
# Vectors that cannot tell the answers apart score them all alike, and a term scaled to that would be lost in rounding.
LEAST_SPREAD = 0.001  # This is a share of the largest score.
FLOOR = 0.05  # It is added to each chance, so that lines which no weight gets right do not decide.


class Shortlists(NamedTuple):
    """Each line has a row of candidates that either half of the score ranks high."""

    dense: Floats
    sparse: Floats
    is_listed: Mask  # A row is padded with candidates that are not.
    is_right: Mask

    def spread(self, scores: Floats) -> float:
        """Return how far the scores of one line lie apart, as a standard deviation."""
        means = scores.sum(axis=1, keepdims=True) / self.is_listed.sum(axis=1, keepdims=True)
        return float(np.sqrt(np.sum(np.square(scores - means), where=self.is_listed) / max(self.is_listed.sum(), 1)))

    def recall(self, weight: float) -> float:
        """Return how many lines have a right answer in a list of about LIST_LENGTH, given that weight."""
        scores = np.where(self.is_listed, self.dense + np.float32(weight) * self.sparse, -np.inf)
        ranks = (scores >= np.max(scores, axis=1, keepdims=True, where=self.is_right, initial=-np.inf)).sum(axis=1)
        return float(np.sum(1 / (1 + (ranks / LIST_LENGTH) ** 3)))

    def likelihood(self, weight: float) -> float:
        """Return the log likelihood of the right answers under a softmax at its best temperature, given that weight."""
        scores = self.dense + np.float32(weight) * self.sparse
        gaps = np.where(self.is_listed, scores / np.float32(self.spread(scores) + 1e-30), -np.inf)
        exponentials, best = np.exp(LEAST_SCALE * (gaps - gaps.max(axis=1, keepdims=True))), -np.inf
        for _ in range(DOUBLINGS):  # Squaring the exponentials doubles the scale, and is far faster than `exp`.
            for powers in (exponentials, exponentials * np.sqrt(exponentials)):
                chances = (powers * self.is_right).sum(axis=1) / powers.sum(axis=1)
                best = max(best, float(np.log(chances + FLOOR).sum()))
            exponentials = np.square(np.maximum(exponentials, 1e-9))
        return best


class WeightFit(NamedTuple):
    weight: float
    helps: bool  # whether the lines are ranked better with the term than without


def fit_sparse_weight(model: Embeddings, term: SparseTerm, corpus: Corpus, threads: int) -> WeightFit | None:
    """Return the term's weight under which the right answers rank best, or None if the lines cannot say."""
    model, corpus = replace(model, sparse=replace(term, weight=1)), sampled(corpus)
    if (candidates := candidates_for(model, corpus)) is None:
        return None
    parts = for_each(lambda part: _shortlists(candidates, corpus, part), slices(corpus.lines, BLOCK_LINES), threads)
    lists = Shortlists(*map(np.concatenate, zip(*parts, strict=True)))
    dense = max(lists.spread(lists.dense), LEAST_SPREAD * float(np.abs(lists.dense).max(initial=0)))
    sparse = lists.spread(lists.sparse)
    if not min(dense, sparse) > 1e-12:
        return None
    weights = RATIOS * dense / sparse
    # A recommender's users see a list, where a classifier's see the best answer.
    is_items = Kind.of(model.settings) == Kind.ITEMS
    quality, factor = (lists.recall, KNOWN_USER_FACTOR) if is_items else (lists.likelihood, 1)
    qualities = np.array([quality(weight) for weight in weights])
    # Few lines say little, so a weak prior leans the choice to equal spreads.
    best = int(np.argmax(qualities - np.log2(RATIOS) ** 2 / 16))
    return WeightFit(float(factor * weights[best]), bool(qualities[best] > quality(0)))


def _shortlists(candidates: Candidates, corpus: Corpus, part: slice) -> Shortlists:
    """Return the shortlists of those of some lines whose shortlist has a right answer."""
    held = HeldOutBatch.of(candidates, corpus.take(np.arange(part.start, part.stop)), part.start)
    scorer, zeros = held.scorer, np.zeros_like(held.vectors)
    assert held.features
    dense = scorer.rank(held.vectors, SHORTLIST, held.excluded)
    sparse = scorer.rank(zeros, SHORTLIST, held.excluded, features=held.features)
    indices = np.sort(np.concatenate([dense.indices, sparse.indices], axis=1))
    is_listed = (indices >= 0) & (np.diff(indices, prepend=-1) > 0)
    lines = np.arange(len(indices))[:, None]
    is_right = np.isin(lines << 32 | indices, held.lines << 32 | held.answers) & is_listed
    kept = np.flatnonzero(is_right.any(axis=1))
    indices, is_listed, is_right = indices[kept], is_listed[kept], is_right[kept]
    pairs, scores = (kept[np.nonzero(is_listed)[0]], indices[is_listed]), np.zeros((2, *indices.shape), np.float32)
    scores[0][is_listed] = scorer.score(held.vectors, *pairs)
    scores[1][is_listed] = scorer.add_sparse(np.zeros(len(pairs[0]), np.float32), held.features.bags, *pairs)
    return Shortlists(scores[0], scores[1], is_listed, is_right)
