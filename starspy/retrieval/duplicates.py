"""Candidates that are the same bag, and the sets of them that a query must not be shown."""

from typing import NamedTuple

import numpy as np

from starspy._native import ranking
from starspy.retrieval.query_keys import QueryKeys
from starspy.system.arrays import Bits, Indices, Keys


class Duplicates(NamedTuple):
    """The candidates in groups of equal bags. Pairs of a query and a group are few, however much repeats."""

    keys: Keys  # by group, sorted
    starts: Indices  # where each group starts in `members`
    members: Indices

    @staticmethod
    def of(keys: Keys) -> "Duplicates":
        members = np.argsort(keys)
        keys = keys[members]
        starts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1], [True]]))
        return Duplicates(keys[starts[:-1]], starts, members)

    def find(self, keys: Keys) -> tuple[Indices, Indices]:
        """Return which of the keys belong to a group, and the group of each of those."""
        groups = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        found = np.flatnonzero(self.keys[groups] == keys)
        return found, groups[found]

    def representatives(self, keys: Keys) -> tuple[Indices, Indices]:
        """Return which of the keys belong to a group, and one member of each such group, always the same."""
        found, groups = self.find(keys)
        return found, self.members[self.starts[groups]]


class Hidden:
    """For each query of a block, a bit for each candidate that it must not be shown."""

    def __init__(self, duplicates: Duplicates, queries: int) -> None:
        self._duplicates = duplicates
        self.bits: Bits = np.zeros((queries, -(-len(duplicates.members) // 32)), np.uint32)

    def add_bags(self, bags: QueryKeys) -> None:
        found, groups = self._duplicates.find(bags.keys)
        firsts = np.arange(len(groups))
        self.add_groups(np.column_stack([bags.query_ids[found], firsts, firsts + 1]), groups)

    def add_groups(self, spans: Indices, groups: Indices) -> None:
        """Hide groups[start:end] from the query, for each (query, start, end) of the spans."""
        ranking.hide(self.bits, spans, groups, self._duplicates.starts, self._duplicates.members)

    def counts(self) -> Indices:
        counts: Indices = np.bitwise_count(self.bits).sum(axis=1, dtype=np.int64)
        return counts

    def holds(self, queries: Indices, indices: Indices) -> np.ndarray:
        return (self.bits[queries, indices // 32] >> indices % 32 & 1).astype(bool)
