"""The kinds of array that the library passes around."""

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

BLOCK_FLOATS = 1 << 19  # a share of a matrix: worth a thread's while, and small enough for its cache


def row_width(dim: int) -> int:
    """Rows are padded with zeros to whole cache lines, so that no kernel has a ragged end."""
    return -(-dim // ALIGNMENT) * ALIGNMENT


def rows_per_block(dim: int) -> int:
    return max(1, BLOCK_FLOATS // row_width(dim))


def new_matrix(rows: int, dim: int) -> Floats:
    """Zeros that start on a cache line."""
    size = rows * row_width(dim)
    memory = np.zeros(size + ALIGNMENT, np.float32)
    start = -(memory.__array_interface__["data"][0] // 4) % ALIGNMENT
    return memory[start : start + size].reshape(rows, row_width(dim))


def starts_of(sizes: Indices) -> Indices:
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=starts[1:])
    return starts


def group_ids(starts: Indices) -> Indices:
    """For each item of the groups that `starts` marks, the number of its group."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def spread(firsts: Indices, sizes: Indices) -> Indices:
    """The ranges that begin at `firsts`, one after the other."""
    starts = starts_of(sizes)
    return np.repeat(firsts - starts[:-1], sizes) + np.arange(starts[-1])


def distinct(values: Ids) -> Ids:
    """As np.unique, which is many times slower."""
    ordered = np.sort(values)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])
