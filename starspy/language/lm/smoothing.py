"""This module turns counted tables into probabilities.

In each smoothing, an n-gram gives up a part of its count. Its context spreads all that it gets, and any count of its
own, over the words as the order below does. Below the unigrams, all words are equally likely.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from starspy._native.ngrams import BACKOFF, CONTEXT, COUNT, LOG, SUFFIX
from starspy.language.lm.model import Table
from starspy.language.lm.workspace import PART_ROWS, Workspace
from starspy.system.arrays import Doubles, Floats, Ids, Indices
from starspy.system.threads import ordered_map, slices

FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)


class Smoothing(NamedTuple):
    """This says how one order is smoothed."""

    given_up: Callable[[Ids], Floats | Doubles]  # It takes counts.
    prior: float = 0  # Each context has this count of its own.


def kneser_ney(tables: list[Table], space: Workspace) -> tuple[list[Smoothing], list[list[float]]]:
    """Count lower orders by how many words come before them. Return the smoothings, and each one's three discounts."""
    for table, extensions in _left_extensions(tables, space):
        for part in slices(
            len(extensions), PART_ROWS
        ):  # Nothing comes before a sentence's start, so that keeps its own.
            np.copyto(table.rows[part, COUNT], extensions[part], where=extensions[part] > 0)
    discounts = [_discounts(table, space) for table in tables]

    def smoothing(by_count: Floats) -> Smoothing:
        return Smoothing(lambda counts: by_count.take(counts, mode="clip"))

    return [smoothing(np.array([0, *each], np.float32)) for each in discounts], discounts


def additive(tables: list[Table], k: float, space: Workspace) -> list[Smoothing]:
    """Add k to each word's count after each longest context. Only at a sentence's start is that a short one."""
    for table, extensions in _left_extensions(tables, space):
        for part in slices(len(extensions), PART_ROWS):
            table.rows[part, COUNT] *= extensions[part] == 0
    return [Smoothing(lambda counts: np.zeros(len(counts)), k * (len(tables[0].rows) - 1))] * len(tables)


def interpolated(shares: list[float]) -> list[Smoothing]:
    """Let each order keep its share of every count."""

    def smoothing(share: float) -> Smoothing:
        return Smoothing(lambda counts: counts * (1 - share))

    return list(map(smoothing, shares))


def estimate(tables: list[Table], smoothings: list[Smoothing], start: int, space: Workspace) -> list[Table]:
    """Replace the counts by probabilities and backoffs, from the lowest order up, and return the finished tables."""
    lower, below = np.array([1 / (len(tables[0].rows) - 1)], np.float32), Table(np.zeros((1, 4), np.int32))
    for table, smoothing in zip(tables, smoothings, strict=True):
        lower, below = _estimate_order(table, below, lower, smoothing, space), table
    tables[0].floats[start, LOG] = -np.inf
    if len(tables) == 1:
        return tables
    highest = space.zeros((len(below.rows), BACKOFF), np.int32)
    space.for_parts(lambda part: np.copyto(highest[part], below.rows[part, :BACKOFF]), len(highest))
    return [*tables[:-1], below._replace(rows=highest)]


def context_sums(table: Table, contexts: int, smoothing: Smoothing, space: Workspace) -> Doubles:
    """Return, for each context, the total count of its n-grams and the part that they give up."""
    sums = space.zeros(contexts, np.complex128)  # With both in one number, an n-gram misses the cache only once.

    def terms(part: slice) -> tuple[Ids, np.ndarray]:
        rows = _in_use(table, part)[1]
        return rows[:, CONTEXT] - 1, rows[:, COUNT] + 1j * smoothing.given_up(rows[:, COUNT])

    for owners, values in ordered_map(terms, slices(len(table.rows), PART_ROWS), space.threads):
        np.add.at(sums, owners, values)
    return sums.view(np.float64).reshape(-1, 2)


def _estimate_order(table: Table, below: Table, lower: Floats, smoothing: Smoothing, space: Workspace) -> Floats:
    """Write an order's probabilities, and return them. `lower` has those of the order `below`, which gets backoffs."""
    sums, chances = context_sums(table, len(lower), smoothing, space), space.zeros(len(table.rows), np.float32)

    def weigh(part: slice) -> None:
        """Turn the sums into the worth of a count, and the weight of the order below."""
        total, given_up = sums[part].T + smoothing.prior
        is_seen = sums[part, 0] > 0
        sums[part, 0] = worth = is_seen / np.where(is_seen, total, 1)
        sums[part, 1] = backoffs = np.where(is_seen, given_up * worth, 1)
        below.floats[part, BACKOFF] = _log(backoffs)

    def mix(part: slice) -> None:
        used, rows = _in_use(table, part)
        counts, (worth, backoffs) = rows[:, COUNT], sums.take(rows[:, CONTEXT] - 1, axis=0).T
        chances[part][used] = (counts - smoothing.given_up(counts)) * worth + backoffs * lower.take(rows[:, SUFFIX])
        table.floats[part, LOG] = _log(chances[part])

    space.for_parts(weigh, len(sums))
    space.for_parts(mix, len(chances))
    return chances


def _log(chances: Floats | Doubles) -> Floats:
    """Return logs that rounding has not raised above 0."""
    with np.errstate(divide="ignore"):
        return np.minimum(np.log10(chances.astype(np.float32, copy=False)), 0)


def _in_use(table: Table, part: slice) -> tuple[Indices, Ids]:
    """Return which rows of a part have an n-gram, and those rows."""
    used = np.flatnonzero(table.rows[part, CONTEXT] != 0)
    return used, table.rows[part].take(used, axis=0)


def _left_extensions(tables: list[Table], space: Workspace) -> Iterator[tuple[Table, Ids]]:
    """Yield each order but the highest, with the number of distinct words that come before each of its n-grams."""
    for table, above in pairwise(tables):
        extensions = space.zeros(len(table.rows), np.int32)
        for _, rows in ordered_map(partial(_in_use, above), slices(len(above.rows), PART_ROWS), space.threads):
            np.add.at(extensions, rows[:, SUFFIX], np.int32(1))
        yield table, extensions


def _discounts(table: Table, space: Workspace) -> list[float]:
    """Return Chen and Goodman's discounts of the counts 1, 2 and more, or fixed ones if the text is too small."""
    parts = space.for_parts(lambda it: np.bincount(np.minimum(table.rows[it, COUNT], 5), minlength=6), len(table.rows))
    if (having := np.sum(parts, axis=0))[1:5].all():
        scale = having[1] / (having[1] + 2 * having[2])
        discounts = [float(count - (count + 1) * scale * having[count + 1] / having[count]) for count in (1, 2, 3)]
        if min(discounts) > 0:
            return discounts
    return list(FALLBACK_DISCOUNTS)
