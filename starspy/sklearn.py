"""starspy as scikit-learn estimators, for pipelines, cross-validation and searches. They need the `sklearn` extra.

>>> from starspy.sklearn import StarspyClassifier
>>> texts, teams = ["Where is my card?", "Please send money."] * 50, ["cards", "payments"] * 50
>>> StarspyClassifier().fit(texts, teams).predict(["MY CARD!"]).tolist()
['cards']
"""

import unicodedata
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from starspy.api.training import train
from starspy.config.modes import Mode
from starspy.errors import SettingError
from starspy.system.arrays import Doubles, Floats
from starspy.system.extras import require
from starspy.text.labelled import blank_if_missing

require("sklearn", "sklearn", "starspy.sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import check_is_fitted, column_or_1d  # noqa: E402


class _StarspyEstimator(BaseEstimator):  # type: ignore[misc]
    """This holds the parameters that both estimators share."""

    def __init__(
        self,
        *,
        dim: int = 100,
        epoch: int | None = None,
        lr: float | None = None,
        ngrams: int | None = None,
        subwords: int = 0,
        min_count: int = 1,
        loss: str | None = None,
        temperature: float | None = None,
        dropout_lhs: float | None = None,
        encoder: str = "bag",
        tokenizer: str = "words",
        preset: str = "strong",
        seed: int = 0,
        thread: int | None = 1,
        keywords: dict[str, Any] | None = None,
    ) -> None:
        self.dim, self.epoch, self.lr, self.ngrams, self.subwords = dim, epoch, lr, ngrams, subwords
        self.min_count, self.loss, self.temperature, self.dropout_lhs = min_count, loss, temperature, dropout_lhs
        self.encoder, self.tokenizer, self.preset, self.seed = encoder, tokenizer, preset, seed
        self.thread, self.keywords = thread, keywords

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def _keywords(self) -> dict[str, Any]:
        """Return the keywords of `starspy.train`. The preset chooses those that are None."""
        parameters = self.get_params(deep=False)
        others = parameters.pop("keywords") or {}
        if "pretrained" in others:  # It brings its own of these.
            parameters |= dict.fromkeys(["dim", "encoder", "tokenizer"])
        return {"keep_sample": False} | {name: it for name, it in parameters.items() if it is not None} | others


class StarspyClassifier(ClassifierMixin, _StarspyEstimator):  # type: ignore[misc]
    """A classifier of raw texts, with calibrated probabilities.

    The parameters are keywords of `starspy.train`, and `keywords` is a dict of any others. With the default of one
    thread, the same seed gives the same model.

    Attributes:
        classes_: The classes, in the order of the columns of `predict_proba`.
        model_: The `starspy.Model`, whose labels are the classes as text.
    """

    def fit(self, X: Iterable[str], y: ArrayLike) -> Self:  # noqa: N803
        """Learn to predict each text's class in `y`."""
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        self.classes_, indices, counts = np.unique(y, return_inverse=True, return_counts=True)
        # A label loses the space around it, so classes that would not come back as they are go by their numbers.
        names = [str(name) for name in self.classes_]
        if not all(name and name == unicodedata.normalize("NFC", " ".join(name.split())) for name in names):
            names = [str(number) for number in range(len(names))]
        self.model_ = train(_texts(X), [[names[index]] for index in indices.tolist()], **self._keywords())
        self._columns, self._shares = {name: column for column, name in enumerate(names)}, counts / len(indices)
        return self

    def predict(self, X: Iterable[str]) -> NDArray[Any]:  # noqa: N803
        """Return the best class for each text. One with no known word gets the commonest class."""
        check_is_fitted(self)
        answers, commonest = self.model_.predict(_texts(X), 1, thread=self.thread), int(self._shares.argmax())
        best: NDArray[Any] = self.classes_[[self._columns[it[0][0]] if it else commonest for it in answers]]
        return best

    def predict_proba(self, X: Iterable[str]) -> Doubles:  # noqa: N803
        """Return a row of probabilities for each text. One with no known word gets each class's share of `y`."""
        check_is_fitted(self)
        by_label = self.model_.probabilities(_texts(X), self.thread)
        probabilities = np.zeros((len(by_label), len(self.classes_)))
        probabilities[:, [self._columns[name] for name in self.model_.labels]] = by_label
        probabilities[~probabilities.any(axis=1)] = self._shares
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        return probabilities


class StarspyVectorizer(TransformerMixin, _StarspyEstimator):  # type: ignore[misc]
    """A transformer of raw texts into vectors, with the parameters of `StarspyClassifier`.

    Given `y`, it learns vectors that tell its labels apart. Otherwise it learns from the words around each word.

    Attributes:
        model_: The `starspy.Model`.
    """

    def fit(self, X: Iterable[str], y: Iterable[object] | None = None) -> Self:  # noqa: N803
        """Learn the vectors. An item of `y` is a label or a list of labels; a numeric target is not used."""
        keywords: dict[str, Any] = {"calibrate": False, "sparse": False} | self._keywords()
        if y is None or _is_continuous(y):
            y, keywords = None, {"train_mode": Mode.CONTEXT_TO_WORD} | keywords
        self.model_ = train(_texts(X), y, **keywords)
        return self

    def transform(self, X: Iterable[str]) -> Floats:  # noqa: N803
        """Return a vector for each text, which is all zeros if it has no known word."""
        check_is_fitted(self)
        return self.model_.embed(_texts(X), thread=self.thread)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        """Return a name for each number of a vector."""
        check_is_fitted(self)
        return np.array([f"starspyvectorizer{number}" for number in range(self.model_.settings.dim)], object)


def _texts(texts: Any) -> list[str]:
    """Return the texts as a list. A table of one column, as a ColumnTransformer passes it, counts as that column."""
    if isinstance(texts, str):
        raise SettingError("expected many texts, not one string; pass [text]")
    if len(shape := getattr(texts, "shape", [0])) == 2:
        if shape[1] != 1:
            raise SettingError(f"expected one column of texts, not {shape[1]}")
        texts = np.asarray(texts, object)[:, 0]
    return list(map(blank_if_missing, texts))


def _is_continuous(y: Iterable[object]) -> bool:
    return any(isinstance(value, float | np.floating) and value % 1 > 0 for value in y)
