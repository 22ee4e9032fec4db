"""This module states the interface between the epoch loop and a backend, and between that and its workers."""

import threading
from collections.abc import Callable, Iterator
from typing import Protocol

from starspy._native import hogwild
from starspy.system.arrays import Doubles, Indices
from starspy.text.corpus import Corpus
from starspy.training.parameters import Parameters

Watch = Callable[[Doubles], float]
_COUNTER_LOCK = threading.Lock()


class Worker(Protocol):
    """A worker does one thread's share of the chunks, as `HogwildWorker` describes."""

    def fetch_copies(self) -> None: ...
    def run(self, control: Indices, totals: Doubles, first_epoch: int) -> None: ...
    def merge_copies(self) -> None: ...


class Work(Protocol):
    """This is a text to train on, with all that its workers need."""

    @property
    def corpus(self) -> Corpus: ...
    @property
    def chunks(self) -> int: ...
    def new_worker(self, parameters: Parameters) -> Worker: ...


class Validation(Work, Protocol):
    """This is a text whose loss can be measured."""

    def measuring(self) -> Work:
        """Return the same work for workers that only measure the loss."""


class Backend(Protocol):
    """A backend trains the parameters, on this machine's threads or on a cluster."""

    parameters: Parameters
    chunks: int  # the number in an epoch

    def run(self, first_chunk: int, end_chunk: int, watch: Watch) -> None:
        """Train on those chunks, which are numbered through all epochs.

        `watch` is called now and then with the loss, pairs and chunks of each of their epochs so far. Its last call
        covers all the work that was kept, even after an error. It returns how many more seconds the work may take.
        """

    def data_checksum(self) -> str:
        """Return a checksum of the encoded text, by which a resumed run recognises its data."""


def mean_loss(totals: Doubles) -> float:
    """Return the loss per pair from an epoch's totals."""
    return float(totals[hogwild.LOSS] / max(totals[hogwild.PAIRS], 1))


def chunks_from(control: Indices) -> Iterator[int]:
    """Yield the chunks that a worker in Python takes from the run's counter, until none is left."""
    while True:
        with _COUNTER_LOCK:
            chunk = int(control[hogwild.NEXT_CHUNK])
            control[hogwild.NEXT_CHUNK] += 1
        if chunk >= control[hogwild.END_CHUNK]:
            return
        yield chunk
