"""with_sklearn TRAIN TEST FEATURES: the time to a fitted TF-IDF and linear SVM, imports included, and its hit@1.

FEATURES is words, pairs, letters (pairs, and runs of letters) or characters (single ones and pairs, for Chinese).
"""

import csv
import sys
import time
from pathlib import Path

began = time.perf_counter()

from sklearn.feature_extraction.text import TfidfVectorizer  # noqa: E402
from sklearn.multiclass import OneVsRestClassifier  # noqa: E402
from sklearn.pipeline import make_pipeline, make_union  # noqa: E402
from sklearn.preprocessing import MultiLabelBinarizer  # noqa: E402
from sklearn.svm import LinearSVC  # noqa: E402

WORDS = {"token_pattern": r"\w+|[^\w\s]"}
PAIRS = WORDS | {"ngram_range": (1, 2)}
FEATURES = {
    "words": [WORDS],
    "pairs": [PAIRS],
    "letters": [PAIRS, {"analyzer": "char_wb", "ngram_range": (2, 5)}],
    "characters": [{"analyzer": "char", "ngram_range": (1, 2)}],
}


def examples(path: Path) -> tuple[list[str], list[list[str]]]:
    with path.open(encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            rows = list(csv.reader(file))[1:]
            return [row[0] for row in rows], [row[1].split(";") for row in rows]
        lines = [line.split() for line in file]
    texts = [" ".join(word for word in line if not word.startswith("__label__")) for line in lines]
    return texts, [[word for word in line if word.startswith("__label__")] for line in lines]


vectorizers = [TfidfVectorizer(sublinear_tf=True, **keywords) for keywords in FEATURES[sys.argv[3]]]
model = make_pipeline(make_union(*vectorizers), OneVsRestClassifier(LinearSVC(C=0.5), n_jobs=-1))
texts, labels = examples(Path(sys.argv[1]))
binarizer = MultiLabelBinarizer()
model.fit(texts, binarizer.fit_transform(labels))
seconds = time.perf_counter() - began
texts, labels = examples(Path(sys.argv[2]))
answers = binarizer.classes_[model.decision_function(texts).argmax(axis=1)]
print(seconds, sum(answer in right for answer, right in zip(answers, labels, strict=True)) / len(texts))
