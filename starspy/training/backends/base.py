"""This module states the interface between the epoch loop and a backend."""

from collections.abc import Callable
from typing import Protocol

from starspy._native import hogwild
from starspy.system.arrays import Doubles
from starspy.training.parameters import Parameters

Watch = Callable[[Doubles], float]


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
