"""What passes between the driver and its workers in a round: only the rows that changed."""

import math
from typing import NamedTuple

import numpy as np

from starspy._native import rows as native_rows
from starspy.system.arrays import Floats, Ids, new_matrix
from starspy.training.parameters import Parameters

CAUTION = 0.6  # at 1, equal changes would be exactly averaged; a little overshoot learns faster


class RowUpdate(NamedTuple):
    """Some rows with their AdaGrad accumulators; or from a worker, what it added to them."""

    ids: Ids
    values: Floats
    accumulators: Floats | None  # by side

    @property
    def size(self) -> int:
        return sum(array.nbytes for array in self if array is not None)


def take(parameters: Parameters, ids: Ids, room: Floats | None = None) -> RowUpdate:
    accumulators = None if parameters.accumulators is None else parameters.accumulators.take(ids, 1)
    return RowUpdate(ids, parameters.matrix.take(ids, 0, room, "clip"), accumulators)


def put(parameters: Parameters, rows: RowUpdate) -> None:
    parameters.matrix[rows.ids] = rows.values
    if parameters.accumulators is not None and rows.accumulators is not None:
        parameters.accumulators[:, rows.ids] = rows.accumulators


def changes(parameters: Parameters, base: Parameters) -> RowUpdate:
    ids, values = native_rows.take_changes(parameters.shared, base.shared)
    if parameters.accumulators is None or base.accumulators is None:
        return RowUpdate(ids, values, None)
    return RowUpdate(ids, values, parameters.accumulators.take(ids, 1) - base.accumulators.take(ids, 1))


def merge(parameters: Parameters, all_changes: list[RowUpdate]) -> RowUpdate:
    """Add the workers' changes, and return the rows that they touched.

    ThreadBackend that make the same correction to a row should be averaged, or it overshoots; those that
    make unrelated ones should be summed, or progress is lost. Scaling the sum by the changes' squared
    lengths over its own leans the right way in each case.
    """
    dim, squares = parameters.settings.dim, np.zeros(len(parameters.shared), np.float32)
    touched = np.zeros(len(squares), bool)
    for change in all_changes:
        squares[change.ids] += native_rows.squared_lengths(change.values, dim)
        touched[change.ids] = True
    ids, indices = np.flatnonzero(touched).astype(np.int32), np.cumsum(touched, dtype=np.int32) - 1
    total, ones = new_matrix(len(ids), dim), np.ones(len(ids), np.float32)
    for change in all_changes:
        native_rows.add(total, dim, indices[change.ids], ones, change.values, math.inf)
        if parameters.accumulators is not None and change.accumulators is not None:
            parameters.accumulators[:, change.ids] += change.accumulators
    shares = np.minimum(squares[ids] / np.maximum(native_rows.squared_lengths(total, dim), 1e-30), 1) ** np.float32(
        CAUTION
    )
    left = int(np.searchsorted(ids, parameters.vocabulary.rows))
    for part, norm in [(slice(left), parameters.settings.norm), (slice(left, None), math.inf)]:
        native_rows.add(parameters.matrix, dim, ids[part], shares[part], total[part], norm)
    return take(parameters, ids, total)
