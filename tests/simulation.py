"""Many cores, simulated on one. The workers take turns of one batch each, and keep their copies between turns."""

import random

import numpy as np

from starspy._native import hogwild
from starspy.config.modes import Mode
from starspy.training.backends.threads import ThreadBackend


def simulate_cores(monkeypatch, cores):
    monkeypatch.setattr("starspy.system.machine.usable_cores", lambda: cores)
    monkeypatch.setattr("starspy.training.worker_config._chunk_size", _one_batch)
    monkeypatch.setattr(ThreadBackend, "run", _run_in_turns)


def _one_batch(positions, tokens, batch_size, settings):
    """For word vectors, a turn is one line."""
    return 1 if settings.train_mode == Mode.CONTEXT_TO_WORD else batch_size


def _run_in_turns(backend, first_chunk, end_chunk, watch):
    workers, first_epoch = list(backend._workers), first_chunk // backend.chunks
    totals = np.zeros((-(-end_chunk // backend.chunks) - first_epoch, 3))
    control, draw = np.zeros(hogwild.CONTROL_SIZE, np.int64), random.Random(0)
    for worker in workers:
        worker.fetch_copies()
    for chunk in range(first_chunk, end_chunk):
        control[hogwild.NEXT_CHUNK], control[hogwild.END_CHUNK] = chunk, chunk + 1
        draw.choice(workers).run(control, totals, first_epoch)
    for worker in workers:
        worker.merge_copies()
    watch(totals)
