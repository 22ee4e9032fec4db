"""The recommenders among the peers take baskets of items as a sparse matrix."""

from pathlib import Path

import numpy as np
from scipy.sparse import csr_array


def baskets_in(path: Path) -> list[list[str]]:
    return [line.split() for line in path.read_text("utf-8").splitlines()]


class Items:
    """The items of the training baskets each have a column."""

    def __init__(self, baskets: list[list[str]]) -> None:
        names = dict.fromkeys(item for basket in baskets for item in basket)
        self._columns = {item: column for column, item in enumerate(names)}

    def matrix(self, baskets: list[list[str]]) -> csr_array:
        columns = self._columns
        cells = np.array(
            [(row, columns[item]) for row, items in enumerate(baskets) for item in items if item in columns]
        )
        return csr_array((np.ones(len(cells), np.float32), cells.T), (len(baskets), len(columns)))

    def last_of(self, baskets: list[list[str]]) -> np.ndarray:
        """Return the column of each basket's last item, or -1 if it has none."""
        return np.array([self._columns.get(basket[-1], -1) for basket in baskets])
