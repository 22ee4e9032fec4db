"""The scikit-learn estimators."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

from starspy.sklearn import StarspyClassifier, StarspyVectorizer
from tests.helpers import Topics

pytestmark = pytest.mark.unsanitized

Y = np.arange(240) % 4
TOPICS = Topics()
X = [TOPICS.words(topic).upper() + "!" for topic in Y]


@pytest.mark.parametrize(
    "classes", [[30, 4, 100, -1], ["b b", "a", "50%", "['x']"], [" a", "a", "a\tb", ""], [1.0, 2.0, 10.0, 0.0]], ids=str
)
def test_classes_keep_their_values_and_their_order(classes):
    y = np.array(classes)[Y]
    classifier = StarspyClassifier(dim=16).fit(X, y)
    probabilities = classifier.predict_proba(X)
    assert classifier.classes_.tolist() == sorted(classes)
    assert classifier.predict(X).tolist() == classifier.classes_[probabilities.argmax(axis=1)].tolist() == y.tolist()
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert probabilities.max(axis=1).mean() > 0.9


def test_an_unknown_text_gets_the_shares_of_the_classes():
    classifier = StarspyClassifier(dim=16).fit(X, Y > 0)
    assert classifier.predict(["unheard", None]).tolist() == [True, True]
    assert classifier.predict_proba([""]).tolist() == [[0.25, 0.75]]


def test_the_classifier_works_in_searches_clones_and_pickles():
    assert cross_val_score(StarspyClassifier(dim=16), X, Y, cv=3, scoring="neg_log_loss").min() > -0.2
    search = GridSearchCV(make_pipeline(StarspyClassifier(dim=16)), {"starspyclassifier__lr": [1e-12, 0.01]}, cv=2)
    assert search.set_params(estimator__starspyclassifier__keywords={"adagrad": False}).fit(X, Y).best_index_ == 1
    fitted = StarspyClassifier(dim=16, ngrams=2).fit(pd.Series(X), pd.Series(Y))
    for copy in (pickle.loads(pickle.dumps(fitted)), clone(fitted).fit(X, Y)):
        assert np.array_equal(copy.predict_proba(X), fitted.predict_proba(X))
    with pytest.raises(NotFittedError):
        clone(fitted).predict(X)


@pytest.mark.parametrize("y", [Y, None, Y + 0.5], ids=["labels", "alone", "numbers"])
def test_the_vectorizer_learns_with_labels_or_without(y):
    vectors = StarspyVectorizer(dim=16).fit_transform(X, y)
    assert vectors.shape == (240, 16)
    assert cross_val_score(LogisticRegression(), vectors, Y, cv=3).min() > 0.95


@pytest.mark.parametrize("column", ["text", ["text"]], ids=str)
def test_the_vectorizer_works_on_a_column_of_a_frame(column):
    columns = make_column_transformer((StarspyVectorizer(dim=8), column), remainder="passthrough")
    pipeline, frame = make_pipeline(columns, LogisticRegression()), pd.DataFrame({"text": X, "size": 1})
    assert pickle.loads(pickle.dumps(pipeline.fit(frame, Y))).score(frame, Y) == 1
    assert len(columns.get_feature_names_out()) == 9


def test_only_the_classifier_learns_a_sparse_term():
    texts, directions = ["up down", "down up"] * 200, ["fall", "rise"] * 200
    estimators = StarspyClassifier(dim=8), StarspyVectorizer(dim=8)
    assert [it.fit(texts, directions).model_.settings.sparse for it in estimators] == [True, False]
