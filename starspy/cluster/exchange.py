"""What passes between the driver and its workers in a round: only the rows that changed."""

import os
from typing import NamedTuple

import numpy as np

from starspy._native import rows as native_rows
from starspy.arrays import Floats, Ids
from starspy.training.parameters import Parameters

POWER = float(os.environ.get("PW", 1))
SUMP = float(os.environ.get("SW", 1))


class Rows(NamedTuple):
    """Some rows with their AdaGrad sums; or from a worker, what it added to them."""

    ids: Ids
    values: Floats
    sums: Floats | None  # by side

    @property
    def size(self) -> int:
        return sum(array.nbytes for array in self if array is not None)


def take(parameters: Parameters, ids: Ids) -> Rows:
    sums = None if parameters.sums is None else parameters.sums.take(ids, 1)
    return Rows(ids, parameters.matrix.take(ids, 0), sums)


def put(parameters: Parameters, rows: Rows) -> None:
    parameters.matrix[rows.ids] = rows.values
    if parameters.sums is not None and rows.sums is not None:
        parameters.sums[:, rows.ids] = rows.sums


def changes(parameters: Parameters, base: Parameters) -> Rows:
    ids, values = native_rows.take_changes(parameters.shared, base.shared)
    if parameters.sums is None or base.sums is None:
        return Rows(ids, values, None)
    return Rows(ids, values, parameters.sums.take(ids, 1) - base.sums.take(ids, 1))


def merge(parameters: Parameters, all_changes: list[Rows]) -> Ids:
    """Add the workers' changes, and return the rows that they touched."""
    workers = np.zeros(len(parameters.shared), np.float32)
    for change in all_changes:
        workers[change.ids] += 1
    for change in all_changes:
        shares = workers[change.ids] ** np.float32(-POWER)
        native_rows.add(parameters.matrix, parameters.settings.dim, change.ids, shares, change.values)
        if parameters.sums is not None and change.sums is not None:
            parameters.sums[:, change.ids] += workers[change.ids] ** np.float32(-SUMP) * change.sums
    native_rows.clip(parameters.left, parameters.settings.dim, parameters.settings.norm)
    return np.flatnonzero(workers).astype(np.int32)
