"""This module groups vectors that lie so close together that an HNSW graph could not tell them apart."""

from typing import NamedTuple

import numpy as np

from starspy._native import rows
from starspy.system.arrays import Floats, Indices, Keys, rows_per_block
from starspy.system.threads import slices

NEAR = 0.3  # With 100 dimensions or more, rows are grouped if their distance is below this share of their norm.
HASH_BITS = (64, 32, 32, 24, 24, 16, 16, 16, 12, 12)  # Each round of grouping hashes this many bits.
ROUNDING = 1e-4  # This exceeds the rounding error of a score, relative to the norms of its vectors.


class NearDuplicates(NamedTuple):
    """Near duplicates would use up each other's links in a graph, so it holds only each group's first row."""

    members: Indices  # The groups follow one another, and each is sorted.
    starts: Indices
    radii: Floats  # No member lies farther than this from its group's first row.
    zero: Indices  # No link leads to a row of zeros, so the first one, if any, is always proposed.

    @classmethod
    def of(cls, vectors: Floats, dim: int, cosine: bool) -> NearDuplicates:
        """Find the groups by several rounds of locality-sensitive hashing."""
        lengths = np.sqrt(rows.squared_lengths(vectors, dim))
        scales = rows.inverse_lengths(vectors, dim) if cosine else np.ones_like(lengths)

        def distances(some: Indices, others: Indices) -> Floats:
            found = np.empty(len(some), np.float32)
            for part in slices(len(some), rows_per_block(dim)):
                one, other = (vectors[it[part]] * scales[it[part], None] for it in (some, others))
                found[part] = np.linalg.norm(one - other, axis=1)
            return found

        random, signs = np.random.default_rng(0), _signs(vectors, dim)
        # In fewer dimensions the graph's rounding matters less, and rows that are unrelated lie closer.
        sizes, reach = lengths * scales, NEAR * min(1, dim / 100) ** 0.5
        indices = np.arange(len(vectors))
        leaders, remaining = indices.copy(), indices
        # In each round, the rows with the same hash are compared with one of them, and join its group if near.
        for bits in HASH_BITS:
            remaining = random.permutation(remaining)
            hashes = signs[remaining] & np.uint64(sum(1 << int(bit) for bit in random.permutation(64)[:bits]))
            bands = np.floor(np.log(sizes[remaining] + 1e-30) / (2 * reach) + random.random())
            hashes += bands.astype(np.int64).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
            _, firsts, buckets = np.unique(hashes, return_index=True, return_inverse=True)
            others = remaining[firsts[buckets]]
            some, others = remaining[remaining != others], others[remaining != others]
            near = distances(some, others) <= reach * sizes[others]
            leaders[some[near]] = others[near]
            leaders = leaders[leaders]
            remaining = np.flatnonzero(leaders == indices)
        _, firsts, groups, counts = np.unique(leaders, return_index=True, return_inverse=True, return_counts=True)
        members = np.flatnonzero(counts[groups] > 1)
        members = members[np.argsort(firsts[groups[members]], kind="stable")]
        leaders = firsts[groups[members]]
        starts = np.flatnonzero(members == leaders)
        radii = np.maximum.reduceat(distances(members, leaders), starts)
        radii += np.where(radii > 0, ROUNDING * sizes[members[starts]], 0)
        return cls(members, np.append(starts, len(members)), radii, np.flatnonzero(lengths == 0)[:1])

    def representatives(self, total: int) -> Indices:
        """Return the rows that the graph holds: the first of each group, and those in no group."""
        kept = np.ones(total, bool)
        kept[self.members] = False
        kept[self.members[self.starts[:-1]]] = True
        return np.flatnonzero(kept)


def _signs(vectors: Floats, dim: int) -> Keys:
    """Return a bit for the side of each of 64 random hyperplanes on which a row lies. Close rows share most bits."""
    planes = np.random.default_rng(1).standard_normal((dim, 64), np.float32)
    parts = slices(len(vectors), rows_per_block(dim))
    return np.concatenate([np.packbits(vectors[part, :dim] @ planes > 0) for part in parts]).view(np.uint64)
