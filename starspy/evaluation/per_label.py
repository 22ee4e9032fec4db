"""This module computes the precision, recall and F1 of each label, for -perLabel."""

import numpy as np

from starspy.evaluation.ranking import EvalResult
from starspy.retrieval.candidates import Candidates
from starspy.system.arrays import Indices, Keys


class LabelCounts:
    """This counts each label's true and false positives. A line predicts the labels that are among its k best."""

    def __init__(self, candidates: Candidates, k: int) -> None:
        self._candidates, self._k = candidates, k
        self._keys = candidates.bags.keys()
        self._support, self._right, self._wrong = np.zeros((3, len(candidates)), np.int64)

    def add(self, result: EvalResult) -> None:
        """Count the answers and predictions of one block."""
        answers, keys = result.answers, result.batch.truth.keys
        hits = answers.positions < self._k
        np.add.at(self._support, self._indices(keys[result.distinct]), 1)
        np.add.at(self._right, self._indices(keys[answers.which[hits]]), 1)
        room = (self._k - np.bincount(answers.query_ids[hits], minlength=len(result.answered))) * (
            result.batch.left.sizes > 0
        )
        others = result.others.indices
        wrong = others[(np.arange(others.shape[1]) < room[:, None]) & (others >= 0)]
        np.add.at(self._wrong, self._indices(self._keys[wrong]), 1)

    def _indices(self, keys: Keys) -> Indices:
        """Return one candidate for each key that has any, so that duplicates are counted together."""
        return self._candidates.duplicates.representatives(keys)[1]

    def figures(self) -> dict[str, dict[str, float]]:
        """Return the metrics of each label that occurs or is predicted, most frequent first."""
        indices = np.flatnonzero(self._support + self._wrong)
        indices = indices[np.argsort(-self._support[indices], kind="stable")]
        counts = np.column_stack([self._support, self._right, self._right + self._wrong])[indices].tolist()
        return {
            name: {
                "precision": right / max(predicted, 1),
                "recall": right / max(support, 1),
                "f1": 2 * right / (predicted + support),
                "support": support,
            }
            for name, (support, right, predicted) in zip(
                self._candidates.keys_of(indices).as_strings(), counts, strict=True
            )
        }
