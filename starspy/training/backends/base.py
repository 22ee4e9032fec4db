"""What the epoch loop asks of whoever does the training."""

from collections.abc import Callable
from typing import Protocol

from starspy._native import hogwild
from starspy.system.arrays import Doubles
from starspy.training.parameters import Parameters

Watch = Callable[[Doubles], float]


class Backend(Protocol):
    """Whoever does the training: threads, or a cluster."""

    parameters: Parameters
    chunks: int  # in an epoch

    def run(self, first_chunk: int, end_chunk: int, watch: Watch) -> None:
        """Work through those chunks, which are numbered through all epochs.

        `watch` gets a totals for each of their epochs now and then, and once more at the end, even after an error.
        It returns how many more seconds the work may take.
        """

    def data_checksum(self) -> str: ...


def mean_loss(totals: Doubles) -> float:
    return float(totals[hogwild.LOSS] / max(totals[hogwild.PAIRS], 1))
