"""The fits after the epochs need lines that the model has not learnt from. This module sets such lines aside."""

from typing import NamedTuple

import numpy as np

from starspy.config.schema import Settings
from starspy.system.arrays import Bytes, Indices, evenly_drawn
from starspy.system.machine import usable_memory
from starspy.text.corpus import Corpus
from starspy.text.spill import concatenate

BYTES_PER_TOKEN = 400  # A token takes 50 to 300 of these while a sparse term is learnt.
MAX_LINES = 2000  # More would change a probability by less than 0.01.
SCORES_PER_PAIR = 12  # Ranking this many candidates takes about a twenty-fifth of the time of training on a pair.


class SetAside(NamedTuple):
    """These are the lines that the epochs skip, and the others that a sparse term is learnt from."""

    held_out: Corpus | None
    sample: Corpus | None

    @staticmethod
    def merged(shares: list[SetAside]) -> SetAside:
        parts = [list(filter(None, corpora)) for corpora in zip(*shares, strict=True)]
        return SetAside(*(concatenate(corpora) if corpora else None for corpora in parts))


def set_aside(corpus: Corpus, lines: int, held: Indices | None, wants_sample: bool, shares: int = 1) -> SetAside:
    """Copy them out of the first `lines` of a corpus, which is one of so many shares. Any others are only rehearsed.

    The sample has as many lines as fit in memory.
    """
    held_out, sample = corpus.take(held) if held is not None and len(held) else None, None
    if wants_sample:
        fraction = min(usable_memory() / BYTES_PER_TOKEN / shares / len(corpus.bags.ids), 1)
        chosen = evenly_drawn(lines, max(int(fraction * lines), min(lines, 2)))
        sample = corpus.take(chosen if held is None else chosen[~np.isin(chosen, held)])
    return SetAside(held_out, sample)


def held_out_count(lines: int, labels: int, settings: Settings) -> int:
    """Return how many lines to hold out: a sixteenth, within what the fit needs and what the run can afford."""
    affordable = max(100, SCORES_PER_PAIR * lines * max(settings.epoch, 5 * settings.sparse) // max(labels, 1))
    return min(max(lines // 16, 200), lines // 10, MAX_LINES, affordable)


def held_out_lines(lines: int, count: int, settings: Settings) -> Indices:
    """Return which lines to hold out. They are spread evenly, as a file may be sorted by label."""
    run = 2 if settings.triples else 1  # One direction of a fact would give the other away.
    firsts = evenly_drawn(lines // run, min(count, lines // 2) // run, settings.seed * 40_503 % 2**16 / 2**16)
    return (run * firsts[:, None] + np.arange(run)).ravel()


def as_bits(held: Indices, lines: int) -> Bytes:
    """Return a bit for each line, which is set for those that are held out."""
    bits = np.zeros(lines // 8 + 1, np.uint8)
    np.bitwise_or.at(bits, held >> 3, (1 << (held & 7)).astype(np.uint8))
    return bits
