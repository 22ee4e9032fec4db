"""The kinds of NumPy array that the library passes around, and helpers for matrices and for groups of items."""

import numpy as np
from numpy.typing import NDArray

from starspy._native.dispatch import ALIGNMENT

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Ids = NDArray[np.int32]
Indices = NDArray[np.int64]
Keys = NDArray[np.uint64]
Bytes = NDArray[np.uint8]
Bits = NDArray[np.uint32]
Mask = NDArray[np.bool_]

GOLDEN_RATIO = 0.6180339887498949
BLOCK_FLOATS = 1 << 19  # This much of a matrix is worth a thread's while, and still fits its cache.


def row_width(dim: int) -> int:
    """Return `dim` rounded up to whole cache lines. Rows are padded with zeros, so that no kernel has a ragged end."""
    return -(-dim // ALIGNMENT) * ALIGNMENT


def rows_per_block(dim: int) -> int:
    """Return how many rows of a matrix make one piece of work for a thread."""
    return max(1, BLOCK_FLOATS // row_width(dim))


def new_matrix(rows: int, dim: int) -> Floats:
    """Return a matrix of zeros whose padded rows each start on a cache line."""
    size = rows * row_width(dim)
    memory = np.zeros(size + ALIGNMENT, np.float32)
    start = -(memory.__array_interface__["data"][0] // 4) % ALIGNMENT
    return memory[start : start + size].reshape(rows, row_width(dim))


def starts_of(sizes: Indices) -> Indices:
    """Return where each of some consecutive groups of these sizes starts, and then where the last one ends."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=starts[1:])
    return starts


def group_ids(starts: Indices) -> Indices:
    """Return the number of each item's group, for the groups that `starts` marks."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def spread(firsts: Indices, sizes: Indices) -> Indices:
    """Return the ranges of these sizes that begin at `firsts`, joined into one array."""
    starts = starts_of(sizes)
    return np.repeat(firsts - starts[:-1], sizes) + np.arange(starts[-1])


def evenly_drawn(size: int, count: int, offset: float = 0) -> Indices:
    """Return `count` of `size` indices, one from each stretch, at a place that follows no period of the data."""
    cuts = np.arange(count + 1) * size // max(count, 1)
    indices: Indices = cuts[:-1] + ((np.arange(count) * GOLDEN_RATIO + offset) % 1 * np.diff(cuts)).astype(np.int64)
    return indices


def distinct(values: Ids) -> Ids:
    """Return the distinct values in rising order, as `np.unique` does, but many times faster."""
    ordered = np.sort(values)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])
