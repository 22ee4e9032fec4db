"""This module picks the rows that each thread copies, and how often csrc/train/hot_rows.pxd merges the copies.

Threads that cannot see one another's steps all make the same correction, and their sum overshoots. So with more
threads, a row needs more uses to be copied, and its copies are merged sooner. tests/simulation.py checks that.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from starspy.system.arrays import Ids, Indices, row_width
from starspy.training.worker_config import WorkerConfig

COUNTED_USES = 200_000
MIN_COUNT = 4
COPY_BYTES = 1 << 19  # More would not fit in a core's own cache.
MIN_USES = 60  # in an epoch, by each thread
LEAST_USES_BETWEEN_MERGES = 2


class HotRows(NamedTuple):
    """These are the most used rows, of which each thread trains a copy of its own."""

    rows: Ids  # most used first
    indices: NDArray[np.uint16]  # by row: its index in `rows` plus one, or 0
    due: Indices  # due[t] rows are merged after every 2^t batches

    @property
    def rows_per_thread(self) -> int:
        """Return the rows that a thread needs: each copy, its value at the last merge, and a gap.

        The gap keeps different threads' AdaGrad accumulators off the same cache line.
        """
        return 2 * len(self.rows) + 32


def find_hot_rows(config: WorkerConfig, rows: int, threads: int) -> HotRows:
    """Find the hot rows by counting their uses in the first chunks, which are drawn just as in training."""
    row_uses, counter = np.zeros(rows, np.int32), config.new_worker()
    pairs = uses = chunk = 0
    while uses < COUNTED_USES and chunk < config.chunks:
        more_pairs, more_uses = counter.count_uses(row_uses, chunk)
        pairs, uses, chunk = pairs + more_pairs, uses + more_uses, chunk + 1
    if config.step_scales is not None:  # Merging a copy could change a frozen row.
        row_uses[config.step_scales == 0] = 0
    seen = np.flatnonzero(row_uses >= max(MIN_COUNT, MIN_USES * threads * chunk / config.chunks))
    most = min(COPY_BYTES // (4 * row_width(config.settings.dim)), 2**16 - 1)
    hot = seen[np.argsort(-row_uses[seen], kind="stable")[:most]].astype(np.int32)
    indices = np.zeros(rows, np.uint16)
    indices[hot] = np.arange(1, len(hot) + 1)
    batches_per_use = max(pairs / config.batch_size, 1) / row_uses[hot]
    uses_between_merges = max(256 / threads**1.5, LEAST_USES_BETWEEN_MERGES)
    periods = np.log2(np.maximum(batches_per_use * uses_between_merges, 1)).astype(np.int64)
    return HotRows(hot, indices, np.searchsorted(periods, np.arange(64), side="right"))
