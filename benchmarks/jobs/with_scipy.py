"""with_scipy TRAIN TEST: the time to item-to-item random walks (RP3beta), imports included, and their hit@20."""

import sys
import time
from pathlib import Path

began = time.perf_counter()

import numpy as np  # noqa: E402
from scipy.sparse import diags_array  # noqa: E402

from benchmarks.jobs.baskets import Items, baskets_in  # noqa: E402

items = Items(train := baskets_in(Path(sys.argv[1])))
visits = items.matrix(train)
by_user, by_item = diags_array(1 / visits.sum(axis=1)), diags_array(1 / visits.sum(axis=0))
walks = (by_item @ visits.T @ by_user @ visits @ by_item.power(0.15)).tocsr()
seconds = time.perf_counter() - began

test, hits = baskets_in(Path(sys.argv[2])), 0
for first in range(0, len(test), 1000):
    block = test[first : first + 1000]
    histories, wanted = items.matrix([basket[:-1] for basket in block]), items.last_of(block)
    scores = (histories @ walks).toarray()
    scores[histories.nonzero()] = -1
    ranks = (scores >= scores[np.arange(len(block)), wanted][:, None]).sum(axis=1)
    hits += np.count_nonzero((ranks <= 20) & (wanted >= 0))
print(seconds, hits / len(test))
