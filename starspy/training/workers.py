"""The threads of a run. The main thread only watches them, so it stays free for progress and for Ctrl-C."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np

from starspy._native import hogwild
from starspy.arrays import Doubles
from starspy.parallel import Task
from starspy.training.hot_rows import HotRows
from starspy.training.parameters import Parameters
from starspy.training.plan import Plan

WATCH_INTERVAL = 0.1
GRACE = 0.25  # seconds to finish the chunks in hand, which keeps a resumed run exact


class Workers:
    def __init__(self, plan: Plan, parameters: Parameters, threads: int, hot: HotRows | None = None) -> None:
        self.plan = plan
        self._workers = [hogwild.Worker(plan) for _ in range(threads)]
        for number, worker in enumerate(self._workers):
            worker.attach(parameters, hot, len(parameters.shared) + (number * hot.rows_per_thread if hot else 0))

    def run(self, first_chunk: int, end_epoch: int, watch: Callable[[Doubles], float]) -> None:
        """Work from a chunk up to the start of an epoch.

        `watch` gets the tallies of those epochs now and then, and once more at the end, even after an error.
        It returns how many more seconds the work may take.
        """
        first_epoch = first_chunk // self.plan.chunks
        control = np.zeros(hogwild.CONTROL_SIZE, np.int64)
        control[hogwild.NEXT_CHUNK], control[hogwild.END_CHUNK] = first_chunk, end_epoch * self.plan.chunks
        tallies = np.zeros((len(self._workers), end_epoch - first_epoch + 8, 3))  # the spare rows part the threads
        tasks: list[Task[None]] = []
        try:
            for worker, tally in zip(self._workers, tallies, strict=True):
                tasks.append(Task(partial(worker.run, control, tally, first_epoch)).start())
            time_left = WATCH_INTERVAL
            for task in tasks:
                while time_left > 0 and not task.done.wait(min(time_left, WATCH_INTERVAL)):
                    time_left = watch(tallies.sum(axis=0)[:-8])
        finally:
            control[hogwild.END_CHUNK] = 0
            deadline = time.monotonic() + GRACE
            for task in tasks:
                if not task.done.wait(deadline - time.monotonic()):
                    control[hogwild.ABANDON] = True
                    task.done.wait()
            watch(tallies.sum(axis=0)[:-8])
        for task in tasks:
            task.result()

    def mean_loss(self) -> float:
        """Over the first epoch, whose draws are the same each time."""
        totals = np.zeros(3)

        def keep(tallies: Doubles) -> float:
            totals[:] = tallies[0]
            return WATCH_INTERVAL

        self.run(0, 1, keep)
        return mean_loss(totals)


def mean_loss(tally: Doubles) -> float:
    return float(tally[hogwild.LOSS] / max(tally[hogwild.PAIRS], 1))
