"""-perLabel: precision, recall and F1 for each label."""

import numpy as np

from starspy.evaluation.ranking import Result
from starspy.retrieval.candidates import Candidates
from starspy.system.arrays import Indices, Keys


class LabelCounts:
    """A label is predicted for a line if it is among that line's k best."""

    def __init__(self, candidates: Candidates, k: int) -> None:
        self._candidates, self._k = candidates, k
        self._keys = candidates.bags.keys()
        self._support, self._right, self._wrong = np.zeros((3, len(candidates)), np.int64)

    def add(self, result: Result) -> None:
        answers, keys = result.answers, result.questions.truth.keys
        hits = answers.places < self._k
        np.add.at(self._support, self._places(keys[result.distinct]), 1)
        np.add.at(self._right, self._places(keys[answers.which[hits]]), 1)
        room = (self._k - np.bincount(answers.owners[hits], minlength=len(result.answered))) * (
            result.questions.left.sizes > 0
        )
        others = result.others.places
        wrong = others[(np.arange(others.shape[1]) < room[:, None]) & (others >= 0)]
        np.add.at(self._wrong, self._places(self._keys[wrong]), 1)

    def _places(self, keys: Keys) -> Indices:
        return self._candidates.duplicates.representatives(keys)[1]

    def figures(self) -> dict[str, dict[str, float]]:
        """For the labels that occur or are predicted, most frequent first."""
        places = np.flatnonzero(self._support + self._wrong)
        places = places[np.argsort(-self._support[places], kind="stable")]
        counts = np.column_stack([self._support, self._right, self._right + self._wrong])[places].tolist()
        return {
            name: {
                "precision": right / max(predicted, 1),
                "recall": right / max(support, 1),
                "f1": 2 * right / (predicted + support),
                "support": support,
            }
            for name, (support, right, predicted) in zip(
                self._candidates.names_of(places).as_strings(), counts, strict=True
            )
        }
