"""Queries: the vectors of a block of lines, or their best matches among some candidates."""

from typing import NamedTuple

import numpy as np

from starspy._native import printing, ranking
from starspy.arrays import Doubles, Floats, Ids, Indices, Keys, Mask, owners_of, rows_per_block
from starspy.candidates import Candidates
from starspy.config import Options
from starspy.corpus import Bags, Corpus
from starspy.inputs import Block
from starspy.model import Embeddings

BLOCK_WORK = 1 << 32  # multiplications: a few hundredths of a second
BLOCK_MATCHES = 1 << 18


class Tagged(NamedTuple):
    """Bags, by their keys, each of which belongs to a query."""

    owners: Indices
    keys: Keys

    def __or__(self, other: "Tagged") -> "Tagged":
        return Tagged(np.concatenate([self.owners, other.owners]), np.concatenate([self.keys, other.keys]))

    def repeats(self) -> Mask:
        """Which are the same as an earlier one."""
        order = np.lexsort((self.keys, self.owners))
        owners, keys, result = self.owners[order], self.keys[order], np.zeros(len(order), bool)
        result[order[1:]] = (owners[1:] == owners[:-1]) & (keys[1:] == keys[:-1])
        return result

    def among(self, others: "Tagged") -> Mask:
        return (others | self).repeats()[len(others.keys) :]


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
        which, places = candidates.matching(hidden.keys)
        owners, places = np.divmod(np.sort(hidden.owners[which] * len(candidates) + places), len(candidates))
        table = np.searchsorted(owners, np.arange(len(queries) + 1)), places
    k = min(k, len(candidates))
    return Ranked(*ranking.rank(queries, candidates.vectors, candidates.scales, dim, k, table, targets, gain))


def own_parts(corpus: Corpus, kept: Mask | None = None) -> Tagged:
    """What -excludeLHS hides: each token and each bag of a query, and the query as a whole."""
    kept = np.ones(len(corpus.bags), bool) if kept is None else kept
    whole = corpus.merged(kept)
    return (
        Tagged(owners_of(whole.starts), Bags.singles(whole.ids).keys())
        | Tagged(corpus.line_of_bag()[kept], corpus.bags.keys()[kept])
        | Tagged(np.arange(len(whole)), whole.keys())
    )


def lines_per_block(candidates: Candidates, dim: int, k: int) -> int:
    """Few enough that threads share the work and memory stays bounded, and enough to fill the panels."""
    by_work = max(128, BLOCK_WORK // (len(candidates) * dim))
    return max(1, min(by_work, BLOCK_MATCHES // min(k, len(candidates)), rows_per_block(dim)))


def embed_block(model: Embeddings, block: Block, side: str) -> Floats:
    bags = model.encode(block).corpus.merged()
    return (model.embed_left if side == "lhs" else model.embed_right)(bags)[:, : model.settings.dim]


class Search:
    """`nearest`, or with `predicting`, `predict`: there, the labels on a mode 0 line are no part of the query."""

    def __init__(self, model: Embeddings, candidates: Candidates, options: Options, predicting: bool) -> None:
        self.model, self.candidates, self.options = model, candidates, options
        self._inputs_only = predicting and model.settings.train_mode == 0
        self.lines_per_block = lines_per_block(candidates, model.settings.dim, options.k)

    def __call__(self, block: Block) -> Matches:
        model, options = self.model, self.options
        corpus = model.encode(block).corpus
        queries = corpus.inputs() if self._inputs_only else corpus.merged()
        hidden = own_parts(corpus) if options.exclude_lhs else None
        gain = 1 / model.settings.temperature if options.prob else 0
        places, scores, _, log_totals = rank(
            model.embed_left(queries), self.candidates, model.settings.dim, options.k, hidden, gain=gain
        )
        found = (places >= 0) & (queries.sizes > 0)[:, None]
        values = scores[found]
        if options.prob:
            values = np.exp(values * np.float64(gain) - log_totals[np.nonzero(found)[0]]).astype(np.float32)
        if options.threshold is not None:
            high = printing.as_printed(values) >= options.threshold
            found[found], values = high, values[high]
        return Matches(found.sum(axis=1), places[found], values)
