"""This backend trains on threads. The main thread only watches them, so it is free to show progress and take Ctrl-C."""

import time
from functools import partial

import numpy as np

from starspy._native import hogwild
from starspy.formats.container import checksum_of
from starspy.system.arrays import Doubles, Indices
from starspy.system.signals import deferred_interrupts
from starspy.system.threads import Task
from starspy.training.backends.base import Watch, Work, Worker
from starspy.training.backends.hot_rows import find_hot_rows
from starspy.training.parameters import Parameters, allocate, require_memory, shared_rows, trains_network
from starspy.training.worker_config import WorkerConfig

WATCH_INTERVAL = 0.1
GRACE = 0.25  # seconds to finish the current chunks, which keeps a resumed run exact


class ThreadBackend:
    """This backend runs one native worker on each thread, all on the same parameters and without locks (Hogwild)."""

    def __init__(self, config: Work, parameters: Parameters, threads: int) -> None:
        self.config, self.parameters, self.chunks = config, parameters, config.chunks
        self._workers = [
            config.new_worker(parameters) for _ in range(1 if trains_network(parameters.settings) else threads)
        ]

    @staticmethod
    def for_training(config: WorkerConfig, threads: int, matrices: int = 1) -> ThreadBackend:
        """Return a backend with zeroed parameters and with room for the threads' copies of the hot rows.

        It first checks that there is memory for that many `matrices` of the model's size.
        """
        vocabulary = config.vocabulary
        if trains_network(config.settings):  # It also has gradients, and Adam's two averages.
            threads, matrices = 1, matrices + 3
        rows = shared_rows(vocabulary, config.settings)
        require_memory(matrices * rows, config.settings, config.batch_size, threads, config.own_negatives)
        hot = find_hot_rows(config, rows, threads) if threads > 1 else None
        parameters = allocate(vocabulary, config.settings, threads * hot.rows_per_thread if hot else 0)
        if (factors := config.step_scales) is not None:
            copies = [np.resize(factors[hot.rows], hot.rows_per_thread)] * threads if hot else []
            parameters = parameters._replace(step_scales=np.concatenate([factors, *copies]))
        backend = ThreadBackend(config, parameters, threads)
        if hot:
            for number, worker in enumerate(backend._workers):
                assert isinstance(worker, hogwild.HogwildWorker)
                worker.keep_copies(hot, rows + number * hot.rows_per_thread, vocabulary.rows)
        return backend

    def data_checksum(self) -> str:
        return checksum_of(self.config.corpus.arrays())

    def run(self, first_chunk: int, end_chunk: int, watch: Watch) -> None:
        """Train on those chunks, until they are done, `watch` allows no more time, or the user interrupts."""
        first_epoch, end_epoch = first_chunk // self.chunks, -(-end_chunk // self.chunks)
        control = np.zeros(hogwild.CONTROL_SIZE, np.int64)
        control[hogwild.NEXT_CHUNK], control[hogwild.END_CHUNK] = first_chunk, end_chunk
        # Eight spare rows keep different threads' totals off the same cache line.
        epoch_totals = np.zeros((len(self._workers), end_epoch - first_epoch + 8, 3))
        tasks: list[Task[None]] = []
        # An interrupt must wait until every thread has stopped, or a checkpoint would be saved while rows change.
        with deferred_interrupts() as interrupts:
            try:
                for worker, totals in zip(self._workers, epoch_totals, strict=True):
                    tasks.append(Task(partial(_work, worker, control, totals, first_epoch)).start())
                time_left = WATCH_INTERVAL
                for task in tasks:
                    while time_left > 0 and not interrupts and not task.done.wait(min(time_left, WATCH_INTERVAL)):
                        time_left = watch(epoch_totals.sum(axis=0)[:-8])
            finally:
                _stop(tasks, control)
                watch(epoch_totals.sum(axis=0)[:-8])
        for task in tasks:
            task.result()

    def total(self, first_chunk: int, end_chunk: int) -> Doubles:
        """Run those chunks, and return their loss, pairs and chunks, summed over all epochs."""
        totals = np.zeros(3)

        def keep(epoch_totals: Doubles) -> float:
            totals[:] = epoch_totals.sum(axis=0)
            return WATCH_INTERVAL

        self.run(first_chunk, end_chunk, keep)
        return totals


def _work(worker: Worker, control: Indices, totals: Doubles, first_epoch: int) -> None:
    worker.fetch_copies()
    worker.run(control, totals, first_epoch)
    worker.merge_copies()


def _stop(tasks: list[Task[None]], control: Indices) -> None:
    """Wait for the threads to finish their current chunks or, if that takes too long, to abandon them."""
    control[hogwild.END_CHUNK] = 0
    deadline = time.monotonic() + GRACE
    for task in tasks:
        if not task.done.wait(deadline - time.monotonic()):
            control[hogwild.ABANDON] = True
            task.done.wait()
