"""This module groups the candidates that are the same bag, and records which are excluded for each query."""

from typing import NamedTuple

import numpy as np

from starspy._native import ranking
from starspy.retrieval.query_keys import QueryKeys
from starspy.system.arrays import Bits, Indices, Keys


class Duplicates(NamedTuple):
    """This groups the candidates by equal bags, so that one pair of a query and a group covers all copies."""

    keys: Keys  # Each group has one key, and the keys are sorted.
    starts: Indices  # Each group starts at this offset in `members`.
    members: Indices

    @staticmethod
    def of(keys: Keys) -> Duplicates:
        """Group the candidates, given the key of each one's bag."""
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


class Exclusions:
    """This bit matrix marks, for each query of a block, the candidates that are excluded from its results."""

    def __init__(self, duplicates: Duplicates, queries: int) -> None:
        self._duplicates = duplicates
        self.bits: Bits = np.zeros((queries, -(-len(duplicates.members) // 32)), np.uint32)

    def add_bags(self, bags: QueryKeys) -> None:
        """Exclude from each query all candidates that equal one of its bags."""
        found, groups = self._duplicates.find(bags.keys)
        firsts = np.arange(len(groups))
        self.add_groups(np.column_stack([bags.query_ids[found], firsts, firsts + 1]), groups)

    def add_groups(self, spans: Indices, groups: Indices) -> None:
        """Exclude groups[start:end] from the query, for each (query, start, end) of the spans."""
        ranking.exclude(self.bits, spans, groups, self._duplicates.starts, self._duplicates.members)

    def counts(self) -> Indices:
        """Return how many candidates are excluded from each query."""
        counts: Indices = np.bitwise_count(self.bits).sum(axis=1, dtype=np.int64)
        return counts

    def contains(self, queries: Indices, indices: Indices) -> np.ndarray:
        """Return whether candidate indices[i] is excluded from query queries[i]."""
        return (self.bits[queries, indices // 32] >> indices % 32 & 1).astype(bool)
