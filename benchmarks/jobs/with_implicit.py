"""with_implicit TRAIN TEST: the fit of ALS, and its hit@20 on each test line's last item."""

import sys
import time
from pathlib import Path

import numpy as np
from implicit.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from benchmarks.jobs.baskets import Items, baskets_in

train, test = (baskets_in(Path(path)) for path in sys.argv[1:])
items = Items(train)
threadpool_limits(1, "blas")  # as implicit advises
model, matrix = AlternatingLeastSquares(100, regularization=30, alpha=50, iterations=5), csr_matrix(items.matrix(train))
began = time.perf_counter()
model.fit(matrix, show_progress=False)
seconds = time.perf_counter() - began
histories = csr_matrix(items.matrix([basket[:-1] for basket in test]))
best, _ = model.recommend(np.arange(len(test)), histories, N=20, recalculate_user=True)
print(seconds, np.mean((best == items.last_of(test)[:, None]).any(axis=1)))
