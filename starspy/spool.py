"""Arrays that grow at the end, for results that arrive block by block."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from starspy.arrays import Floats
from starspy.corpus import Bags, Corpus


class Spool:
    def __init__(self, dtype: DTypeLike) -> None:
        self._array: NDArray[Any] = np.empty(0, dtype)
        self.size = 0

    def append(self, values: NDArray[Any]) -> None:
        end = self.size + len(values)
        if end > len(self._array):
            grown = np.empty(max(end, 8 * self.size), self._array.dtype)
            grown[: self.size] = self._array[: self.size]
            self._array = grown
        self._array[self.size : end] = values
        self.size = end

    def array(self) -> NDArray[Any]:
        return self._array[: self.size]


class WeightSpool(Spool):
    """Weights, which cost nothing as long as no block has any."""

    def __init__(self) -> None:
        super().__init__(np.float32)
        self._ones = 0

    def extend(self, weights: Floats | None, count: int) -> None:
        self._ones += count if weights is None else 0
        if weights is not None or self.size:
            self.append(np.broadcast_to(np.float32(1), self._ones))
            self._ones = 0
        if weights is not None:
            self.append(weights)

    def weights(self) -> Floats | None:
        return self.array() if self.size else None


class BagSpool:
    def __init__(self) -> None:
        self._ids, self._weights, self._starts = Spool(np.int32), WeightSpool(), Spool(np.int64)
        self._starts.append(np.zeros(1, np.int64))

    def __len__(self) -> int:
        return self._starts.size - 1

    def append(self, bags: Bags) -> None:
        self._starts.append(bags.starts[1:] + self._ids.size)
        self._ids.append(bags.ids)
        self._weights.extend(bags.weights, len(bags.ids))

    def bags(self) -> Bags:
        return Bags(self._ids.array(), self._weights.weights(), self._starts.array())


class CorpusSpool:
    def __init__(self) -> None:
        self._bags, self._starts, self._weights = BagSpool(), Spool(np.int64), WeightSpool()
        self._starts.append(np.zeros(1, np.int64))

    def append(self, corpus: Corpus) -> None:
        self._starts.append(corpus.line_starts[1:] + len(self._bags))
        self._bags.append(corpus.bags)
        self._weights.extend(corpus.line_weights, corpus.lines)

    def corpus(self) -> Corpus:
        return Corpus(self._bags.bags(), self._starts.array(), self._weights.weights())
