"""This module examines each line's best answer for -perLabel: what it is mistaken for, and how sure the model is."""

from collections import Counter
from typing import Any

import numpy as np

from starspy._native import printing
from starspy.evaluation.ranking import EvalResult
from starspy.model.calibration import Calibration
from starspy.retrieval.candidates import Candidates
from starspy.system.arrays import Mask

THRESHOLDS = np.array([0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99])
TENTHS = 10  # So many of the thresholds start the equal bins of the calibration error.
SHOWN_CONFUSIONS = 10


class BestAnswers:
    """This counts the wrong best answers by label, and all best answers by their probability."""

    def __init__(self, candidates: Candidates, calibration: Calibration) -> None:
        self._candidates, self.calibration = candidates, calibration
        self._confusions = Counter[tuple[int, int]]()
        self._counts, self._right, self._probabilities = np.zeros((3, len(THRESHOLDS)))

    def add(self, result: EvalResult, counted: Mask) -> None:
        """Count the lines of one block for which `counted` is true."""
        answers, others, truth = result.answers, result.others, result.batch.truth
        is_right, totals = np.zeros(len(counted), bool), others.log_totals.copy()
        is_right[answers.query_ids[answers.positions == 0]] = True
        # The other candidates were ranked without the right answers, which must join the leaders and the softmax.
        leaders, leading = np.full((len(counted), 4), -np.inf, np.float32), answers.positions < 2
        leaders[:, : min(others.scores.shape[1], 2)] = others.scores[:, :2]
        leaders[answers.query_ids[leading], 2 + answers.positions[leading]] = answers.scores[leading]
        leaders = -np.sort(-leaders)
        np.logaddexp.at(totals, answers.query_ids, answers.scores * np.float64(self.calibration.inverse_temperature))
        has_answer = counted & (result.batch.left.sizes > 0) & np.isfinite(leaders[:, 0])
        best = self.calibration.probabilities(leaders[:, :1], np.ones(1, np.int64), leaders, totals)[has_answer, 0]
        bins = np.searchsorted(THRESHOLDS, probabilities := printing.as_printed(best), "right") - 1
        self._counts += np.bincount(bins, minlength=len(THRESHOLDS))
        self._right += np.bincount(bins, is_right[has_answer], len(THRESHOLDS))
        self._probabilities += np.bincount(bins, probabilities, len(THRESHOLDS))

        missed = np.flatnonzero((has_answer & ~is_right)[truth.query_ids] & result.distinct)
        found, wanted = self._candidates.duplicates.representatives(truth.keys[missed])
        predicted = others.indices[truth.query_ids[missed[found]], 0]
        self._confusions.update(zip(wanted.tolist(), predicted.tolist(), strict=True))

    def figures(self, lines: int) -> dict[str, Any]:
        """Return the commonest confusions, each threshold's effect on that many lines, and the calibration error."""
        commonest = sorted(self._confusions.items(), key=lambda item: (-item[1], item[0]))[:SHOWN_CONFUSIONS]
        indices = np.array([index for pair, _ in commonest for index in pair], np.int64)
        names = self._candidates.keys_of(indices).as_strings()
        answered, right = (np.cumsum(counts[::-1])[::-1].tolist() for counts in (self._counts, self._right))
        gaps = np.add.reduceat(self._probabilities - self._right, np.arange(TENTHS))
        return {
            "confusions": [
                {"label": label, "predicted": predicted, "count": count}
                for label, predicted, (_, count) in zip(names[::2], names[1::2], commonest, strict=True)
            ],
            "thresholds": [
                {"threshold": threshold, "coverage": count / lines, "accuracy": hits / count if count else None}
                for threshold, count, hits in zip(THRESHOLDS.tolist(), answered, right, strict=True)
            ],
            "calibration_error": round(float(np.abs(gaps).sum()) / max(answered[0], 1), 9),
        }
