"""In each round, the driver and its workers exchange only the rows that have changed."""

import math
from typing import NamedTuple

import numpy as np

from starspy._native import rows as native_rows
from starspy.system.arrays import Floats, Ids, new_matrix
from starspy.training.parameters import Parameters

MERGE_EXPONENT = 0.6  # At 1, equal changes would be exactly averaged, but a little overshoot learns faster.


class RowUpdate(NamedTuple):
    """This holds some rows with their AdaGrad accumulators or, from a worker, what it has added to them."""

    ids: Ids
    values: Floats
    accumulators: Floats | None  # by side

    @property
    def size(self) -> int:
        """Return the number of bytes in the arrays."""
        return sum(array.nbytes for array in self if array is not None)


def take(parameters: Parameters, ids: Ids, room: Floats | None = None) -> RowUpdate:
    """Copy those rows and their accumulators out of the parameters. The values go into `room` if it is given."""
    accumulators = None if parameters.accumulators is None else parameters.accumulators.take(ids, 1)
    return RowUpdate(ids, parameters.matrix.take(ids, 0, room, "clip"), accumulators)


def put(parameters: Parameters, rows: RowUpdate) -> None:
    """Overwrite those rows and their accumulators in the parameters."""
    parameters.matrix[rows.ids] = rows.values
    if parameters.accumulators is not None and rows.accumulators is not None:
        parameters.accumulators[:, rows.ids] = rows.accumulators


def changes(parameters: Parameters, base: Parameters) -> RowUpdate:
    """Return parameters - base for the rows in which the two differ."""
    ids, values = native_rows.take_changes(parameters.shared, base.shared)
    if parameters.accumulators is None or base.accumulators is None:
        return RowUpdate(ids, values, None)
    return RowUpdate(ids, values, parameters.accumulators.take(ids, 1) - base.accumulators.take(ids, 1))


def merge(parameters: Parameters, all_changes: list[RowUpdate]) -> RowUpdate:
    """Add the workers' changes to the parameters, and return the new values of the rows that they touched.

    Equal corrections to a row should be averaged, or it overshoots. Unrelated ones should be summed, or progress is
    lost. So the sum s of a row's changes d is scaled by min(sum(|d|^2) / |s|^2, 1) ^ MERGE_EXPONENT. The ratio is
    1 / n for n equal changes, and 1 for orthogonal ones.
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
    factors = np.minimum(squares[ids] / np.maximum(native_rows.squared_lengths(total, dim), 1e-30), 1) ** np.float32(
        MERGE_EXPONENT
    )
    left = int(np.searchsorted(ids, parameters.vocabulary.rows))
    for part, norm in [(slice(left), parameters.settings.norm), (slice(left, None), math.inf)]:
        native_rows.add(parameters.matrix, dim, ids[part], factors[part], total[part], norm)
    return take(parameters, ids, total)
