"""This module counts how often words occur near each other, in bounded memory.

Each part of the text gives a sorted run of counts, which spills to disk, and the runs are merged a range at a time. A
pair's key is a reversible hash of its two words, so the sorted pairs are also in a random order, as training needs.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from starspy.errors import SettingError
from starspy.system.arrays import Floats, Ids, Indices, Keys
from starspy.system.threads import ordered_map, slices
from starspy.text.corpus import Bags
from starspy.text.spill import SpillArray

WORD_BITS, DISTANCE_BITS = 28, 8  # A key has two words, and while a run is sorted, their distance too.
KEYS = 1 << 2 * WORD_BITS
SHUFFLE = 0x9E3779B97F4A7D  # Being odd, this factor can be undone.
RUN_PAIRS, RANGE_PAIRS = 1 << 22, 1 << 19


class Counts(NamedTuple):
    """These are some pairs of words, and for each the sum of one over their distance wherever they meet."""

    keys: Keys
    sums: Floats

    def pairs(self) -> Ids:
        """Return each pair's two words. The matrix is symmetric, so only its cells above the diagonal are here."""
        plain = self.keys * np.uint64(pow(SHUFFLE, -1, KEYS)) % np.uint64(KEYS)
        return np.column_stack([plain >> WORD_BITS, plain % (1 << WORD_BITS)]).astype(np.int32)


def count_pairs(lines: Bags, words: int, window: int, threads: int, folder: str | None) -> Iterator[Counts]:
    """Yield the counts of all pairs that lie within the window on one line. Ids from `words` on are labels."""
    if window >> DISTANCE_BITS or words >> WORD_BITS:
        raise SettingError(f"-loss glove takes a -ws under {1 << DISTANCE_BITS}, and under {1 << WORD_BITS:,} words")
    keys, sums, spans = SpillArray(np.uint64, folder), SpillArray(np.float32, folder), []
    parts = slices(len(lines.ids), RUN_PAIRS // window)
    for run in ordered_map(partial(_run, lines, words, window), parts, threads):
        spans.append(slice(keys.size, keys.size + len(run.keys)))
        keys.append(run.keys)
        sums.append(run.sums)
    runs, ranges = Counts(keys.array(), sums.array()), keys.size // RANGE_PAIRS + 1
    edges = np.array([KEYS * number // ranges for number in range(ranges + 1)], np.uint64)
    cuts = np.array([span.start + np.searchsorted(runs.keys[span], edges) for span in spans])
    yield from ordered_map(lambda at: _merged(runs, cuts[:, at], cuts[:, at + 1]), range(ranges), threads)


def _run(lines: Bags, words: int, window: int, part: slice) -> Counts:
    """Count the pairs whose first word is in a part of the text."""
    ids = lines.ids[part.start : part.stop + window].astype(np.uint64)
    line_of = np.searchsorted(lines.starts, np.arange(part.start, part.start + len(ids)), "right")
    found = []
    for distance in range(1, window + 1):
        size = max(min(part.stop - part.start, len(ids) - distance), 0)
        first, second = ids[:size], ids[distance : distance + size]
        low, high = np.minimum(first, second), np.maximum(first, second)
        is_pair = (line_of[:size] == line_of[distance : distance + size]) & (high < words)
        found.append(((low << WORD_BITS | high) * np.uint64(SHUFFLE) << DISTANCE_BITS | distance)[is_pair])
    (packed := np.concatenate(found)).sort()
    return _summed(packed >> DISTANCE_BITS, 1 / packed.astype(np.uint8).astype(np.float32))


def _merged(runs: Counts, firsts: Indices, ends: Indices) -> Counts:
    keys, sums = (np.concatenate([array[a:b] for a, b in zip(firsts, ends, strict=True)]) for array in runs)
    order = np.argsort(keys, kind="stable")
    return _summed(keys[order], sums[order])


def _summed(keys: Keys, sums: Floats) -> Counts:
    """Add up the counts of equal keys, which are sorted."""
    firsts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]])[: len(keys)])
    return Counts(keys[firsts], np.add.reduceat(sums, firsts, dtype=np.float64).astype(np.float32))
