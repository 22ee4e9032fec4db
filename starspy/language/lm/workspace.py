"""The large arrays of a run lie in memory while there is room, and then in temporary files."""

import math
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from starspy.system.machine import usable_memory
from starspy.system.threads import for_each, slices
from starspy.text.spill import TempFile

PART_ROWS = 1 << 16  # The arrays that are made for so many rows stay in the cache.


class Workspace:
    """This has a run's threads and its memory. The system keeps in memory those pages of a file that are in use."""

    def __init__(self, threads: int, folder: str | None) -> None:
        self.threads, self.folder = threads, folder
        self.budget = self._room = usable_memory() // 3

    def zeros(self, shape: int | tuple[int, int], dtype: DTypeLike) -> NDArray[Any]:
        """Return a new array of zeros."""
        size = math.prod(np.atleast_1d(shape).tolist()) * np.dtype(dtype).itemsize
        if size <= max(self._room, 0):
            self._count(-size)
            weakref.finalize(array := np.zeros(shape, dtype), self._count, size)
            return array
        file = TempFile(self.folder)
        for part in slices(size, 1 << 22):  # A full disk is reported now, and not by a signal on a later write.
            file.write(np.zeros(part.stop - part.start, np.uint8))
        return file.mapped(dtype).reshape(shape)

    def for_parts[Result](self, function: Callable[[slice], Result], rows: int) -> list[Result]:
        """Return the function's result for each part of so many rows, using the threads."""
        return for_each(function, slices(rows, PART_ROWS), self.threads)

    def _count(self, freed: int) -> None:
        self._room += freed
