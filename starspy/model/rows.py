"""A model's rows are a padded matrix of floats or, in a quantized file, bytes that are unpacked as they are used."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from starspy._native import rows
from starspy.system.arrays import Floats, Ids, Indices, new_matrix


@dataclass(frozen=True, eq=False, repr=False)
class QuantizedRows:
    """Each row is its levels times its scale. Indexing gives padded floats, as it does for a plain matrix."""

    levels: NDArray[np.int8]
    scales: Floats

    def __len__(self) -> int:
        return len(self.scales)

    def __getitem__(self, which: slice | Ids | Indices) -> Floats:
        levels = self.levels[which]
        matrix = new_matrix(*levels.shape)
        rows.unpack(levels, self.scales[which], matrix)
        return matrix


Rows = Floats | QuantizedRows


def view(matrix: Rows, part: slice) -> Rows:
    """Return some consecutive rows without unpacking them."""
    if isinstance(matrix, QuantizedRows):
        return QuantizedRows(matrix.levels[part], matrix.scales[part])
    return matrix[part]
