"""Calibration needs lines that the model has not learnt from. This module chooses those that the epochs skip."""

import numpy as np

from starspy.config.schema import Settings
from starspy.system.arrays import Bytes, Indices, evenly_drawn

MAX_LINES = 2000  # More would change a probability by less than 0.01.
SCORES_PER_PAIR = 12  # Ranking this many candidates takes about a twenty-fifth of the time of training on a pair.


def held_out_count(lines: int, labels: int, settings: Settings) -> int:
    """Return how many lines to hold out: a sixteenth, within what the fit needs and what the run can afford."""
    affordable = max(100, SCORES_PER_PAIR * lines * settings.epoch // max(labels, 1))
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
