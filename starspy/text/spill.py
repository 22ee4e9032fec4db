"""Growing arrays spill to disk once they are large. The files have no name, so none outlives the run."""

import mmap
import os
from collections.abc import Callable, Iterable
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import DTypeLike, NDArray

from starspy.errors import OutputError, explained
from starspy.system.arrays import Floats
from starspy.text.corpus import Bags, Corpus

MEMORY_BYTES = 1 << 26  # Each array or store keeps this much in memory before it spills.


class TempFile:
    """A nameless temporary file of arrays, in `folder` or in the system's temporary folder."""

    def __init__(self, folder: str | None) -> None:
        import tempfile

        self._action = f"cannot keep the encoded text in {folder or tempfile.gettempdir()} (choose with -cacheDir)"
        with explained(OutputError, self._action):
            self._file: BinaryIO = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self.size = 0

    def __del__(self) -> None:
        if hasattr(self, "size"):
            self._file.raw.close()  # type: ignore[attr-defined]

    def write(self, values: NDArray[Any]) -> None:
        """Append the array's bytes to the file."""
        with explained(OutputError, self._action):
            self.size += self._file.write(np.ascontiguousarray(values).data)
            self._file.flush()

    def read(self, start: int, size: int, dtype: DTypeLike) -> NDArray[Any]:
        """Return as an array the `size` bytes that begin at `start`."""
        pieces = [os.pread(self._file.fileno(), min(size - at, 1 << 30), start + at) for at in range(0, size, 1 << 30)]
        return np.frombuffer(b"".join(pieces), dtype)

    def mapped(self, dtype: DTypeLike) -> NDArray[Any]:
        """Return the whole file as a memory-mapped array."""
        return np.frombuffer(mmap.mmap(self._file.fileno(), self.size), dtype)


class SpillStore:
    """A store of separate arrays, which keeps the first in memory and spills the later ones to disk."""

    def __init__(self, folder: str | None) -> None:
        self._folder, self._held = folder, 0
        self._file: TempFile | None = None

    def put(self, values: NDArray[Any] | None) -> Callable[[], NDArray[Any] | None]:
        """Store the array, and return a call that fetches it."""
        self._held += 0 if values is None else values.nbytes
        if values is None or self._held <= MEMORY_BYTES:
            return lambda: values
        file = self._file = self._file or TempFile(self._folder)
        location = file.size, values.nbytes, values.dtype
        file.write(values)
        return lambda: file.read(*location)


class SpillArray:
    """An array that grows at its end, and spills to disk once it is large."""

    def __init__(self, dtype: DTypeLike, folder: str | None) -> None:
        self._array: NDArray[Any] = np.empty(0, dtype)
        self._folder, self.size = folder, 0
        self._file: TempFile | None = None

    def append(self, values: NDArray[Any]) -> None:
        end, room = self.size + len(values), MEMORY_BYTES // self._array.itemsize
        if end > room and not self._file:
            self._file = TempFile(self._folder)
            self._file.write(self._array[: self.size])
            self._array = self._array[:0].copy()
        if self._file:
            self._file.write(values)
        else:
            if end > len(self._array):
                grown = np.empty(room if self.size else end, self._array.dtype)  # Untouched pages cost nothing.
                grown[: self.size] = self._array[: self.size]
                self._array = grown
            self._array[self.size : end] = values
        self.size = end

    def array(self) -> NDArray[Any]:
        """Return all that has been appended, memory-mapped if it has spilled."""
        return self._file.mapped(self._array.dtype) if self._file else self._array[: self.size]


class SpillWeights(SpillArray):
    """A growing array of weights, which takes no room as long as no block has any."""

    def __init__(self, folder: str | None) -> None:
        super().__init__(np.float32, folder)
        self._pending_ones = 0

    def extend(self, weights: Floats | None, count: int) -> None:
        """Append the weights of `count` items. None stands for ones, which are written only if they are needed."""
        self._pending_ones += count if weights is None else 0
        while self._pending_ones and (weights is not None or self.size):
            ones = np.ones(min(self._pending_ones, 1 << 20), np.float32)
            self.append(ones)
            self._pending_ones -= len(ones)
        if weights is not None:
            self.append(weights)

    def weights(self) -> Floats | None:
        """Return all the weights, or None if no block had any."""
        return self.array() if self.size else None


class SpillBags:
    """A list of bags that grows at its end, and spills to disk once it is large."""

    def __init__(self, folder: str | None = None) -> None:
        self._ids = SpillArray(np.int32, folder)
        self._weights = SpillWeights(folder)
        self._starts = SpillArray(np.int64, folder)

    def __len__(self) -> int:
        return max(self._starts.size - 1, 0)

    def append(self, bags: Bags) -> None:
        self._starts.append(bags.starts[bool(self._starts.size) :] + self._ids.size)
        self._ids.append(bags.ids)
        self._weights.extend(bags.weights, len(bags.ids))

    def bags(self) -> Bags:
        return Bags(self._ids.array(), self._weights.weights(), self._starts.array())


class SpillCorpus:
    """A corpus that grows at its end, and spills to disk once it is large."""

    def __init__(self, folder: str | None) -> None:
        self._bags, self._starts, self._weights = SpillBags(folder), SpillArray(np.int64, folder), SpillWeights(folder)
        self._folder, self._lines = folder, 0
        self._negatives: SpillCorpus | None = None

    def append(self, corpus: Corpus) -> None:
        if corpus.negatives:
            self._negatives = self._negatives or SpillCorpus(self._folder)
            self._negatives._pad(self._lines)
            self._negatives.append(corpus.negatives)
        self._lines += corpus.lines
        self._starts.append(corpus.line_starts[bool(self._starts.size) :] + len(self._bags))
        self._bags.append(corpus.bags)
        self._weights.extend(corpus.line_weights, corpus.lines)

    def corpus(self) -> Corpus:
        if self._negatives:
            self._negatives._pad(self._lines)
        negatives = self._negatives.corpus() if self._negatives else None
        return Corpus(self._bags.bags(), self._starts.array(), self._weights.weights(), negatives)

    def _pad(self, lines: int) -> None:
        """Append empty lines, until there are that many."""
        if missing := lines - self._lines:
            self.append(
                Corpus(Bags(np.empty(0, np.int32), None, np.zeros(missing + 1, np.int64)), np.arange(missing + 1), None)
            )


def concatenate(corpora: Iterable[Corpus], folder: str | None = None) -> Corpus:
    """Return one corpus with the lines of all these, which spills into `folder` if it is large."""
    spill = SpillCorpus(folder)
    for corpus in corpora:
        spill.append(corpus)
    return spill.corpus()
