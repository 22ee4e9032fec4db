"""This module finds the best candidates for each line of a block, exactly or through an index."""

from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from starspy._native import printing
from starspy.config.schema import Options, Settings, with_event_defaults
from starspy.errors import SettingError
from starspy.model.encoders import encoder_for
from starspy.retrieval.candidates import Candidates
from starspy.retrieval.duplicates import Exclusions
from starspy.retrieval.queries import QueryEmbedder
from starspy.retrieval.query_keys import own_parts
from starspy.retrieval.scorer import Ranked, Scorer
from starspy.system.arrays import Floats, Indices, row_width, rows_per_block, starts_of
from starspy.text.lines import Block

Item = TypeVar("Item")
Explanation = list[tuple[str, float]]  # These are tokens and what each adds to a score, from most to least.
BLOCK_WORK = 1 << 32  # This many multiplications take a few hundredths of a second.
TYPICAL_WORDS = 20
BLOCK_MATCHES = 1 << 18


class Matches(NamedTuple):
    """These are the matches of a block's lines, line after line. `counts` says how many each line has."""

    counts: Indices
    indices: Indices
    scores: Floats
    explanations: list[Explanation] | None = None

    def by_line(self, items: list[Item]) -> list[list[Item]]:
        """Cut a list with an item for each match into a list for each line."""
        return [items[start:end] for start, end in pairwise(starts_of(self.counts).tolist())]


def lines_per_block(settings: Settings, candidates: int = 1, k: int = 1) -> int:
    """Return a block size that keeps the matrix products efficient, the threads busy and memory bounded."""
    rows_read = candidates + TYPICAL_WORDS * encoder_for(settings).parameter_rows
    by_work = max(128, BLOCK_WORK // (rows_read * row_width(settings.dim)))
    return max(1, min(by_work, BLOCK_MATCHES // min(k, candidates), rows_per_block(settings.dim)))


class Search:
    """A search finds the best candidates for each line, as `nearest` and `predict` give them."""

    def __init__(self, candidates: Candidates, options: Options, embedder: QueryEmbedder) -> None:
        options = with_event_defaults(options, candidates.model.settings)
        self.model, self.candidates, self.options, self.embedder = candidates.model, candidates, options, embedder
        self.lines_per_block = lines_per_block(self.model.settings, len(candidates), options.best)
        self._scorer, self._index = Scorer(candidates), None
        if options.index is None and options.effort != Options.effort:
            raise SettingError("-effort needs -index; exact search takes no shortcuts")
        if options.index is not None:
            from starspy.retrieval.index import Index

            if options.prob:
                raise SettingError("-prob needs the scores of all candidates, so it cannot use -index")
            key = options.index, options.effort
            self._index = candidates.indexes[key] = candidates.indexes.get(key) or Index(
                options.index, candidates, options.effort
            )

    def __call__(self, block: Block) -> Matches:
        model, options, excluded = self.model, self.options, None
        corpus, vectors, known = self.embedder(block)
        if options.exclude_lhs:
            excluded = Exclusions(self.candidates.duplicates, corpus.lines)
            excluded.add_bags(own_parts(corpus))
        if self._index:
            indices, scores = self._index.search(vectors, options.best, excluded)
        else:
            inverse_temperature = 1 / self.embedder.model.settings.temperature if options.prob else 0
            ranked = self._scorer.rank(vectors, options.best, excluded, inverse_temperature=inverse_temperature)
            indices, scores = (
                ranked.indices,
                _probabilities(ranked, inverse_temperature) if options.prob else ranked.scores,
            )
        model.check_unchanged()
        found = (indices >= 0) & known[:, None]
        if options.threshold is not None:
            found[found] = printing.as_printed(scores[found]) >= options.threshold
        return Matches(found.sum(axis=1), indices[found], scores[found])


def _probabilities(ranked: Ranked, inverse_temperature: float) -> Floats:
    """Return the softmax of the best scores, over all candidates."""
    logs = ranked.scores * np.float64(inverse_temperature) - np.maximum(ranked.log_totals, -1e300)[:, None]
    probabilities: Floats = np.exp(np.minimum(logs, 0)).astype(np.float32)
    return probabilities
