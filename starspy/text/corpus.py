"""A corpus holds text as flat arrays. In every format and mode, a line is an input bag and a list of label bags."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from starspy._native import embedding, lookup, matrices
from starspy.system.arrays import Floats, Ids, Indices, Keys, Mask, group_ids, spread, starts_of


@dataclass(frozen=True, eq=False, repr=False)
class Bags:
    """Bags of row numbers are stored like a CSR matrix: bag i is ids[starts[i] : starts[i + 1]], with any weights."""

    ids: Ids
    weights: Floats | None
    starts: Indices

    @staticmethod
    def singles(ids: Ids) -> Bags:
        """Return one bag for each id."""
        return Bags(ids, None, np.arange(len(ids) + 1))

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> Indices:
        return self.starts[1:] - self.starts[:-1]

    def keys(self) -> Keys:
        """Return a hash of each bag, which is equal for bags of the same rows and weights in any order."""
        return lookup.bag_keys(self)

    def any(self, marked: Mask) -> Mask:
        """Return which bags have an id for which `marked` is true."""
        found: Mask = np.diff(np.searchsorted(np.flatnonzero(marked), self.starts)) > 0
        return found

    def normalised(self) -> Bags:
        """Return these bags with the weights of each scaled to a root mean square of 1."""
        if self.weights is None:
            return self
        first, end = self.starts[0], self.starts[-1]
        starts = self.starts - first
        return Bags(self.ids[first:end], embedding.normalised_weights(self.weights[first:end], starts), starts)

    def filtered(self, kept: Mask) -> Bags:
        """Return the same bags with only the ids for which `kept` is true."""
        if kept.all():
            return self
        dropped = np.searchsorted(np.flatnonzero(~kept), self.starts)
        return Bags(self.ids[kept], None if self.weights is None else self.weights[kept], self.starts - dropped)

    def part(self, part: slice) -> Bags:
        """Return some consecutive bags, with arrays that start at the first of them."""
        starts = self.starts[part.start : part.stop + 1]
        span = slice(starts[0], starts[-1])
        return Bags(self.ids[span], None if self.weights is None else self.weights[span], starts - starts[0])

    def take(self, indices: Indices) -> Bags:
        """Return the bags at these indices."""
        firsts = self.starts[indices]
        starts = starts_of(self.starts[indices + 1] - firsts)
        weights = None if self.weights is None else matrices.take_runs(self.weights, firsts, starts)
        return Bags(matrices.take_runs(self.ids, firsts, starts), weights, starts)

    @staticmethod
    def joined(parts: list[Bags]) -> Bags:
        """Return the bags of all the parts, which must have weights."""
        ids, weights = (np.concatenate([getattr(part, name) for part in parts]) for name in ("ids", "weights"))
        return Bags(ids, weights, starts_of(np.concatenate([part.sizes for part in parts])))

    def only(self, kept: Mask) -> Bags:
        """Return only the bags for which `kept` is true."""
        return self.take(np.flatnonzero(kept))


class Corpus(NamedTuple):
    """A corpus groups consecutive bags into lines, each of which may have a weight."""

    bags: Bags
    line_starts: Indices  # Each line starts at this bag, which is its input.
    line_weights: Floats | None
    negatives: Corpus | None = None  # It has the same lines, whose labels are those that are wrong for them.

    @property
    def lines(self) -> int:
        return len(self.line_starts) - 1

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Return the corpus's arrays by name, as a file stores them."""
        named = vars(self.bags) | {"line_starts": self.line_starts, "line_weights": self.line_weights}
        named |= {f"negatives.{name}": it for name, it in self.negatives.arrays().items()} if self.negatives else {}
        return {name: array for name, array in named.items() if array is not None}

    def line_of_bag(self) -> Indices:
        """Return the index of the line that each bag belongs to."""
        return group_ids(self.line_starts)

    def merged(self, kept: Mask | None = None) -> Bags:
        """Return one bag for each line, which joins all of its bags or only those for which `kept` is true."""
        if kept is None:
            return Bags(self.bags.ids, self.bags.weights, self.bags.starts[self.line_starts])
        bags = self.bags.only(kept)
        return Bags(bags.ids, bags.weights, bags.starts[starts_of(kept.astype(np.int64))[self.line_starts]])

    def only(self, kept: Mask) -> Corpus:
        """Return a corpus of only the lines for which `kept` is true."""
        return self.take(np.flatnonzero(kept))

    def take(self, lines: Indices) -> Corpus:
        """Return a corpus of those lines, in that order. It reads no others."""
        firsts = self.line_starts[lines]
        counts = self.line_starts[lines + 1] - firsts
        taken = self.bags.take(spread(firsts, counts))
        return Corpus(
            taken,
            starts_of(counts),
            None if self.line_weights is None else self.line_weights[lines],
            self.negatives and self.negatives.take(lines),
        )

    def inputs(self) -> Bags:
        """Return the input bag of each line."""
        return self.bags.take(self.line_starts[:-1])
