"""This module ranks the answers of encoded lines among the candidates, and sums the ranking metrics."""

from collections import Counter
from typing import NamedTuple, SupportsFloat

import numpy as np

from starspy._native import sampling
from starspy.config.modes import Mode
from starspy.config.schema import Options
from starspy.model.embeddings import Embeddings
from starspy.model.sparse import Features
from starspy.retrieval.candidates import Candidates, Entries
from starspy.retrieval.duplicates import Exclusions
from starspy.retrieval.query_keys import QueryKeys, own_parts
from starspy.retrieval.scorer import Ranked, Scorer, score_bags
from starspy.system.arrays import Floats, Indices, Mask, starts_of
from starspy.text.assembly import NO_UNKNOWN_WORDS, UnknownWords
from starspy.text.corpus import Bags, Corpus

CUTOFFS = (1, 10, 20, 50)


class EvalBatch(NamedTuple):
    """A batch splits each test line into a query, on the left side, and its answers, on the right."""

    on_left: Mask  # Both masks have an element for each bag of the corpus.
    on_right: Mask
    left: Bags  # Each line has one query.
    right: Bags  # Each label of a mode 0 line is an answer. In the other modes, a line has one answer.
    truth: QueryKeys

    def matching(self, candidates: Candidates) -> EvalBatch:
        """Return the batch with answers that match these candidates. A label matches its entry at any weight."""
        right = self.right
        if right.weights is None or not isinstance(candidates, Entries):
            return self
        right = Bags(right.ids, np.where(np.repeat(right.sizes == 1, right.sizes), 1, right.weights), right.starts)
        return self._replace(right=right, truth=self.truth._replace(keys=right.keys()))


class RankedAnswers(NamedTuple):
    """These are the answers that could be ranked, line after line, with each line's best first."""

    query_ids: Indices
    which: Indices  # These are indices into all answers of the batch.
    scores: Floats
    positions: Indices  # These are positions in the line's ranking, from 0. They are exact below K.


class EvalResult(NamedTuple):
    """This is the outcome of ranking one batch, with each metric summed over its lines."""

    batch: EvalBatch
    distinct: Mask  # This is true for each answer that is not a repeat within its line.
    answers: RankedAnswers
    others: Ranked  # These are the best candidates that are not answers.
    answered: Mask  # This is true for each line that has a ranked answer.
    sums: Counter[str]


def split_lines(corpus: Corpus, mode: Mode, hold_out_last: bool, first_line: int) -> EvalBatch:
    """Split each line into a query and its answers, as the mode says."""
    parts = sampling.pick_pairs(corpus, mode, hold_out_last, first_line)
    on_left, on_right = parts == sampling.LEFT, parts == sampling.RIGHT
    if mode == Mode.INPUT_TO_LABEL:
        query_ids, right = corpus.line_of_bag()[on_right], corpus.bags.only(on_right)
    else:
        query_ids, right = np.arange(corpus.lines), corpus.merged(on_right)
    return EvalBatch(on_left, on_right, corpus.merged(on_left), right, QueryKeys(query_ids, right.keys()))


class RankingEvaluator:
    """An evaluator ranks the answers of test lines among one set of candidates."""

    def __init__(
        self, model: Embeddings, candidates: Candidates, options: Options, inverse_temperature: float = 0
    ) -> None:
        self.model, self.candidates, self.options = model, candidates, options
        self._scorer, self._inverse_temperature = Scorer(candidates), inverse_temperature

    def make_batch(self, corpus: Corpus, first_line: int) -> EvalBatch:
        """Split each line into a query and its answers. `first_line` makes any random choice repeatable."""
        batch = split_lines(corpus, self.model.settings.train_mode, self.options.hold_out == "last", first_line)
        if (
            least := self.model.encoder.least_tokens
        ) > 1:  # A relation alone, whose entity is unknown, must count as a miss.
            sizes = self.model.with_rows(batch.left).sizes
            batch = batch._replace(left=corpus.merged(batch.on_left & (sizes >= least)[corpus.line_of_bag()]))
        return batch.matching(self.candidates)

    def __call__(
        self,
        corpus: Corpus,
        batch: EvalBatch,
        excluded: Exclusions | None = None,
        unknown: UnknownWords = NO_UNKNOWN_WORDS,
    ) -> EvalResult:
        """Rank each line's answers. `excluded` may already hold candidates that are to be left out."""
        (_, _, left, right, truth), k = batch, self.options.best
        queries, features = self.model.embed_left(left), self._scorer.features(left, unknown)
        excluded = excluded or Exclusions(self.candidates.duplicates, corpus.lines)
        excluded.add_bags(truth)
        distinct = ~truth.repeats() | (right.sizes == 0)
        rankable = distinct & (right.sizes > 0) & (left.sizes[truth.query_ids] > 0)
        if self.options.exclude_lhs:
            own = own_parts(corpus, batch.on_left)
            rankable &= ~truth.among(own)
            excluded.add_bags(own)

        query_ids, which, scores = self._score(queries, features, batch, np.flatnonzero(rankable), unknown)
        starts = starts_of(np.bincount(query_ids, minlength=corpus.lines))
        answered = starts[1:] > starts[:-1]
        targets = np.full(corpus.lines, np.inf, np.float32)
        targets[answered] = scores[starts[:-1][answered]]
        others = self._scorer.rank(
            queries,
            max(k, 2 if self._inverse_temperature else 1),
            excluded,
            targets,
            self._inverse_temperature,
            features,
        )
        # An answer follows the better answers, and each other candidate that is as good or better.
        positions = (
            np.arange(len(query_ids)) - starts[query_ids] + (others.scores[query_ids] >= scores[:, None]).sum(axis=1)
        )
        wanted = np.bincount(truth.query_ids[distinct], minlength=corpus.lines)
        sums = _metric_sums(others.rivals[answered].astype(np.int64) + 1, query_ids, positions, wanted, k)
        return EvalResult(batch, distinct, RankedAnswers(query_ids, which, scores, positions), others, answered, sums)

    def _score(
        self, queries: Floats, features: Features | None, batch: EvalBatch, which: Indices, unknown: UnknownWords
    ) -> tuple[Indices, Indices, Floats]:
        """Return the query ids, the indices and the scores of those answers, with each line's best first."""
        query_ids = batch.truth.query_ids[which]
        listed, indices = self.candidates.duplicates.representatives(batch.truth.keys[which])
        scores = score_bags(self.model, queries, batch.left, unknown, batch.right.take(which), query_ids)
        # An answer that is a candidate gets the same arithmetic as its rivals, so that ties are exact.
        scores[listed] = self._scorer.score(queries, query_ids[listed], indices, features)
        order = np.lexsort((-scores, query_ids))
        return query_ids[order], which[order], scores[order]


def _metric_sums(ranks: Indices, query_ids: Indices, positions: Indices, wanted: Indices, k: int) -> Counter[str]:
    """Return each metric summed over the lines.

    `ranks` has the rank, from 1, of each line's best answer. `positions` has the position, from 0, of every answer, and
    is exact below k. `wanted` has the number of answers of each line.
    """
    query_ids, positions = query_ids[positions < k], positions[positions < k]
    ideal = np.cumsum(1 / np.log2(np.arange(min(k, int(wanted.max(initial=0)))) + 2))
    sums: dict[str, SupportsFloat] = {f"hit@{cutoff}": np.count_nonzero(ranks <= cutoff) for cutoff in CUTOFFS}
    sums |= {
        "mean_rank": ranks.sum(),
        "mrr": (1 / ranks).sum(),
        f"precision@{k}": len(positions) / k,
        f"recall@{k}": (1 / wanted[query_ids]).sum(),
        f"ndcg@{k}": (1 / np.log2(positions + 2) / ideal[np.minimum(wanted[query_ids], k) - 1]).sum(),
    }
    return Counter({name: float(total) for name, total in sums.items()})
