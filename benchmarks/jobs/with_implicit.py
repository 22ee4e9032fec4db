"""with_implicit TRAIN TEST: the fit of ALS, and its hit@20 on each test line's last item."""

import sys
import time
from pathlib import Path

import numpy as np
from implicit.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

train, test = ([line.split() for line in Path(path).read_text("utf-8").splitlines()] for path in sys.argv[1:])
places = {item: place for place, item in enumerate(dict.fromkeys(item for line in train for item in line))}


def as_matrix(lines: list[list[str]]) -> csr_matrix:
    cells = np.array([(user, places[item]) for user, line in enumerate(lines) for item in line if item in places])
    return csr_matrix((np.ones(len(cells), np.float32), cells.T), (len(lines), len(places)))


threadpool_limits(1, "blas")  # as implicit advises
model, matrix = AlternatingLeastSquares(100, regularization=30, alpha=50, iterations=5), as_matrix(train)
began = time.perf_counter()
model.fit(matrix, show_progress=False)
seconds = time.perf_counter() - began
best, _ = model.recommend(np.arange(len(test)), as_matrix([line[:-1] for line in test]), N=20, recalculate_user=True)
print(seconds, np.mean([places.get(line[-1], -1) in row for line, row in zip(test, best, strict=True)]))
