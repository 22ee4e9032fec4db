"""A calibration turns a model's scores into probabilities."""

from typing import Any, NamedTuple

import numpy as np

from starspy.system.arrays import Doubles, Floats, Indices


class Calibration(NamedTuple):
    """If a line has one answer, its probabilities are the softmax of score * inverse_temperature over all candidates.

    If it can have several, each gets its own by logistic regression, from the log of that softmax, the log of its rank,
    and 1.
    """

    inverse_temperature: float
    logistic: tuple[float, float, float] | None = None

    @staticmethod
    def from_json(stored: dict[str, Any]) -> "Calibration":
        """Return the calibration whose `_asdict` was stored, or raise a ValueError."""
        numbers = [float(number) for number in (stored["inverse_temperature"], *(stored["logistic"] or ()))]
        if len(numbers) not in (1, 4) or not all(abs(it) < 1e30 for it in numbers) or min(numbers[:2]) < 1e-30:
            raise ValueError("its calibration is wrong")
        return Calibration(numbers[0], (numbers[1], numbers[2], numbers[3]) if numbers[1:] else None)

    def probabilities(self, scores: Floats, log_totals: Doubles, ranks: Indices | None = None) -> Floats:
        """Return the probabilities of a row of scores for each query, given the log of each query's denominator.

        The scores are a query's best, in order, unless their `ranks` are given, which count from 1.
        """
        logs = np.minimum(scores * np.float64(self.inverse_temperature) - np.maximum(log_totals, -1e200)[:, None], 0)
        if self.logistic:
            log_ranks = np.log(np.arange(1, scores.shape[1] + 1) if ranks is None else ranks)
            logs = -np.logaddexp(0, -(self.logistic[0] * logs + self.logistic[1] * log_ranks + self.logistic[2]))
        probabilities: Floats = np.exp(logs).astype(np.float32)
        return probabilities
