"""A calibration turns a model's scores into probabilities."""

from typing import Any, NamedTuple

import numpy as np

from starspy._native import ranking
from starspy.system.arrays import Doubles, Floats, Indices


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
    def from_json(stored: dict[str, Any]) -> Calibration:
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
        ranks = np.broadcast_to(ranks, scores.shape)
        return ranking.probabilities(self, scores, ranks, np.ascontiguousarray(leaders), log_totals)
