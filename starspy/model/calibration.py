"""A calibration turns a model's scores into probabilities."""

from typing import Any, NamedTuple

import numpy as np

from starspy.system.arrays import Doubles, Floats, Indices

LEAST_DOUBT = 1e-6  # The softmax is summed in single precision, which cannot tell a smaller gap to 1.


class Calibration(NamedTuple):
    """Probabilities start as the softmax of score * inverse_temperature over all candidates. Either step may follow.

    If a line has one answer, `best` corrects the best candidate's probability, and the others share the rest. It has
    the weights of a logistic regression on the log odds and 1, as in Platt's scaling.

    If a line can have several, `each` gives every candidate a probability of its own. It has the weights of a logistic
    regression on the log of the softmax, the log of the rank, and 1.
    """

    inverse_temperature: float
    best: tuple[float, ...] = ()
    each: tuple[float, ...] = ()

    @staticmethod
    def from_json(stored: dict[str, Any]) -> "Calibration":
        """Return the calibration whose `_asdict` was stored, or raise a ValueError."""
        scale, best, each = (
            float(stored["inverse_temperature"]),
            *(tuple(map(float, stored[it])) for it in ("best", "each")),
        )
        is_finite = 1e-30 < scale < 1e30 and all(abs(number) < 1e6 for number in (*best, *each))
        if (len(best), len(each)) not in ((0, 0), (2, 0), (0, 3)) or not is_finite:
            raise ValueError("its calibration is wrong")
        return Calibration(scale, best, each)

    def probabilities(self, scores: Floats, ranks: Indices, leaders: Floats, log_totals: Doubles) -> Floats:
        """Return the probabilities of a row of scores for each query.

        `ranks` has their ranks, from 1. `leaders` has each query's two best scores, or its only one, and `log_totals`
        the log of its softmax denominator.
        """

        def log_softmax(some: Floats) -> Doubles:
            return np.minimum(some * np.float64(self.inverse_temperature) - np.maximum(log_totals, -1e200)[:, None], 0)

        logs = log_softmax(scores)
        if self.each:
            chances = _sigmoid(self.each[0] * np.maximum(logs, -1e6) + self.each[1] * np.log(ranks) + self.each[2])
        elif self.best and leaders.shape[1] > 1:
            first, second = np.exp(log_softmax(leaders[:, :2])).T[:, :, None]
            rest = np.maximum(np.maximum(1 - first, second), LEAST_DOUBT)
            best = _sigmoid(self.best[0] * np.log(np.maximum(first, 1e-30) / rest) + self.best[1])
            best = np.maximum(best, 1.0001 * second / (second + rest))  # It must stay ahead of the second.
            chances = np.where((ranks == 1) & (logs > -np.inf), best, (1 - best) * np.exp(logs) / rest)
        else:
            chances = np.exp(logs)
        return chances.astype(np.float32)


def _sigmoid(odds: Doubles) -> Doubles:
    chances: Doubles = np.exp(-np.logaddexp(0, -odds))
    return chances
