"""This module runs the epochs, with validation, early stopping and the time limit."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from starspy._native.hogwild import CHUNKS, LOSS, PAIRS
from starspy.errors import TrainingError
from starspy.model.encoders import encoder_for
from starspy.system.arrays import Doubles, Floats
from starspy.system.reporting import EpochRecord, Reporter
from starspy.training.backends.base import Backend, mean_loss
from starspy.training.backends.threads import ThreadBackend

MAX_EPOCHS_AT_ONCE = 1000


@dataclass
class TrainingState:
    """This records how far a run has come. With the parameters, it is all that the run needs to resume."""

    history: list[EpochRecord] = field(default_factory=list)
    totals: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])  # loss, pairs and chunks of this epoch so far
    best_rows: Floats | None = None

    @property
    def best_epoch(self) -> int:
        """Return the epoch with the lowest validation loss, or 0 if none has been validated."""
        validated = [record for record in self.history if "validation_loss" in record]
        return int(min(validated, key=lambda record: record["validation_loss"])["epoch"]) if validated else 0


def diverged() -> TrainingError:
    """Return the error for a run whose loss or vectors are no longer finite."""
    return TrainingError("training diverged: the vectors are no longer finite; lower -lr, or scale large weights down")


class EpochLoop:
    """This loop drives a backend through the remaining epochs, and records each in the training state."""

    def __init__(
        self, backend: Backend, validators: ThreadBackend | None, state: TrainingState, report: Reporter, seconds: float
    ) -> None:
        self._backend, self._validators, self._state, self._report = backend, validators, state, report
        self._settings, self._chunks = backend.parameters.settings, backend.chunks
        self._deadline = time.monotonic() + min(seconds, self._settings.max_train_time)
        self._pairs = 0

    def run(self, after_epoch: Callable[[int], None] | None) -> bool:
        """Train, and return False if the time ran out first.

        `after_epoch` is called after each epoch but the last. Without it or validation, the threads run on from one
        epoch into the next without waiting for each other.
        """
        state, epochs = self._state, self._settings.epoch
        stride = 1 if self._validators or after_epoch else MAX_EPOCHS_AT_ONCE
        self._validate()  # A resumed run may have been stopped between an epoch and its validation.
        while len(state.history) < epochs and not self._stops_early():
            if self._out_of_time():
                return False
            end = min(len(state.history) + stride, epochs)
            self._advance(end)
            self._validate()
            if after_epoch and len(state.history) == end < epochs:
                after_epoch(end)
        return True

    def _stops_early(self) -> bool:
        """Return whether more than -validationPatience epochs have passed since the best one, and report it if so."""
        state = self._state
        done = len(state.history)
        if self._validators and done - state.best_epoch > self._settings.validation_patience:
            self._report.note("stopping early: the validation loss has stopped falling")
            return True
        return False

    def _out_of_time(self) -> bool:
        """Return whether the deadline has passed, and report it if so."""
        state = self._state
        if time.monotonic() >= self._deadline:
            share = (len(state.history) + state.totals[CHUNKS] / self._chunks) / self._settings.epoch
            limits = "-maxTrainTime" if encoder_for(self._settings).is_network else "-maxTrainTime or -autotune"
            self._report.note(f"out of time ({limits}): stopping {share:.1%} of the way")
            return True
        return False

    def _advance(self, end: int) -> None:
        """Train until `end` epochs are complete or the time runs out."""
        state = self._state
        first, carried, pairs_before = len(state.history), np.array(state.totals), self._pairs
        finite = True

        def watch(epoch_totals: Doubles) -> float:
            nonlocal finite
            self._pairs = pairs_before + int(epoch_totals[:, PAIRS].sum())
            epoch_totals[0] += carried
            if finite := bool(np.isfinite(epoch_totals[:, LOSS]).all()):
                self._record(epoch_totals[len(state.history) - first :])
            return self._deadline - time.monotonic() if finite else 0

        self._backend.run(first * self._chunks + int(carried[CHUNKS]), end * self._chunks, watch)
        if not finite:
            raise diverged()

    def _record(self, epoch_totals: Doubles) -> None:
        """Add each finished epoch to the history, keep the totals of an unfinished one, and report the progress."""
        state, epochs = self._state, self._settings.epoch
        for totals in epoch_totals:
            if totals[CHUNKS] < self._chunks:
                state.totals = totals.tolist()
                done = len(state.history) + totals[CHUNKS] / self._chunks
                self._report.progress(done / epochs, self._pairs, mean_loss(totals))
                return
            record = EpochRecord(epoch=len(state.history) + 1, loss=mean_loss(totals), examples=int(totals[PAIRS]))
            state.totals = [0.0, 0.0, 0.0]
            state.history.append(record)
            if not self._validators:
                self._report.epoch(record, epochs)
        if state.history:
            self._report.progress(len(state.history) / epochs, self._pairs, state.history[-1]["loss"])

    def _validate(self) -> None:
        """Measure the last epoch's validation loss if that is still missing, and copy the rows if it is the best."""
        state = self._state
        if not self._validators or not state.history or "validation_loss" in state.history[-1]:
            return
        # Validation always runs the chunks of epoch 0, so that it draws the same pairs and negatives each time.
        loss, best = mean_loss(self._validators.total(0, self._validators.chunks)), state.best_epoch
        if not math.isfinite(loss):
            raise diverged()
        if not best or loss < state.history[best - 1]["validation_loss"]:
            state.best_rows = self._backend.parameters.shared.copy()
        state.history[-1]["validation_loss"] = loss
        self._report.epoch(state.history[-1], self._settings.epoch)
