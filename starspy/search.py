"""Queries: the vectors of a block of lines, or their best matches among some candidates."""

from typing import NamedTuple

import numpy as np

from starspy._native import printing, ranking
from starspy.arrays import Doubles, Floats, Ids, Indices, rows_per_block
from starspy.candidates import Candidates
from starspy.config import Options, Settings
from starspy.corpus import Bags, Corpus
from starspy.errors import SettingError
from starspy.inputs import Block
from starspy.model import Embeddings, network_rows
from starspy.tagged import Tagged, own_parts

BLOCK_WORK = 1 << 32  # multiplications: a few hundredths of a second
TYPICAL_WORDS = 20
BLOCK_MATCHES = 1 << 18


class Ranked(NamedTuple):
    places: Indices  # query by K, best first; -1 where there are no more
    scores: Floats
    rivals: Ids  # how many candidates reach each query's target
    log_totals: Doubles


class Matches(NamedTuple):
    """The matches of each line of a block, one line after the other."""

    counts: Indices
    places: Indices
    scores: Floats


def rank(
    queries: Floats,
    candidates: Candidates,
    dim: int,
    k: int,
    hidden: Tagged | None = None,
    targets: Floats | None = None,
    gain: float = 0,
) -> Ranked:
    table = None
    if hidden is not None:
        owners, places = np.divmod(_hidden_places(candidates, hidden), len(candidates))
        table = np.searchsorted(owners, np.arange(len(queries) + 1)), places
    k = min(k, len(candidates))
    return Ranked(*ranking.rank(queries, candidates.vectors, candidates.scales, dim, k, table, targets, gain))


def _hidden_places(candidates: Candidates, hidden: Tagged | None) -> Indices:
    """Each as query * candidates + place, sorted."""
    if hidden is None:
        return np.empty(0, np.int64)
    which, places = candidates.matching(hidden.keys)
    return np.sort(hidden.owners[which] * len(candidates) + places)


def lines_per_block(settings: Settings, candidates: int = 1, k: int = 1) -> int:
    """Few enough that threads share the work and memory stays bounded, and enough to fill the panels."""
    rows_read = candidates + TYPICAL_WORDS * network_rows(settings)
    by_work = max(128, BLOCK_WORK // (rows_read * settings.dim))
    return max(1, min(by_work, BLOCK_MATCHES // min(k, candidates), rows_per_block(settings.dim)))


def _queries(model: Embeddings, corpus: Corpus, predicting: bool) -> Bags:
    """The labels on a mode 0 line are no part of a prediction's query, nor of a text that is read in order."""
    inputs_only = model.settings.train_mode == 0 and (predicting or model.settings.convolves)
    return corpus.inputs() if inputs_only else corpus.merged()


def embed_block(model: Embeddings, block: Block, side: str) -> Floats:
    corpus = model.encode(block).corpus
    vectors = model.embed_left(_queries(model, corpus, False)) if side == "lhs" else model.embed_right(corpus.merged())
    return vectors[:, : model.settings.dim]


class Search:
    """`nearest`, or with `predicting`, `predict`."""

    def __init__(self, candidates: Candidates, options: Options, predicting: bool) -> None:
        self.model, self.candidates, self.options, self._predicting = candidates.model, candidates, options, predicting
        self.lines_per_block = lines_per_block(self.model.settings, len(candidates), options.best)
        self._index = None
        if options.index is None and options.effort != Options.effort:
            raise SettingError("-effort needs -index; exact search takes no shortcuts")
        if options.index is not None:
            from starspy.index import Index

            if options.prob:
                raise SettingError("-prob needs the scores of all candidates, so it cannot use -index")
            key = options.index, options.effort
            self._index = candidates.indexes[key] = candidates.indexes.get(key) or Index(
                options.index, candidates, options.effort
            )

    def __call__(self, block: Block) -> Matches:
        model, options = self.model, self.options
        corpus = model.encode(block).corpus
        queries = _queries(model, corpus, self._predicting)
        vectors, hidden = model.embed_left(queries), own_parts(corpus) if options.exclude_lhs else None
        if self._index:
            places, scores = self._index.search(vectors, options.best, _hidden_places(self.candidates, hidden))
        else:
            gain = 1 / model.settings.temperature if options.prob else 0
            places, scores, _, totals = rank(
                vectors, self.candidates, model.settings.dim, options.best, hidden, gain=gain
            )
            if options.prob:
                scores = np.exp(np.minimum(scores * np.float64(gain) - np.maximum(totals, -1e300)[:, None], 0)).astype(
                    np.float32
                )
        found = (places >= 0) & (queries.sizes > 0)[:, None]
        if options.threshold is not None:
            found[found] = printing.as_printed(scores[found]) >= options.threshold
        return Matches(found.sum(axis=1), places[found], scores[found])
