"""The course of a run: its epochs, validation, early stopping and time limit."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from starspy._native.hogwild import CHUNKS, LOSS, PAIRS
from starspy.errors import TrainingError
from starspy.system.arrays import Doubles, Floats
from starspy.system.reporting import EpochRecord, Reporter
from starspy.training.backends.base import Team, mean_loss
from starspy.training.backends.threads import Workers

MOST_EPOCHS_AT_ONCE = 1000


@dataclass
class Progress:
    """With the parameters, all that a run needs to go on."""

    history: list[EpochRecord] = field(default_factory=list)
    tally: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])  # of the unfinished epoch
    best_rows: Floats | None = None

    @property
    def best_epoch(self) -> int:
        validated = [record for record in self.history if "validation_loss" in record]
        return int(min(validated, key=lambda record: record["validation_loss"])["epoch"]) if validated else 0


def diverged() -> TrainingError:
    return TrainingError("training diverged: the vectors are no longer finite; lower -lr, or scale large weights down")


class Epochs:
    def __init__(
        self, team: Team, validators: Workers | None, progress: Progress, report: Reporter, seconds: float
    ) -> None:
        self._team, self._validators, self._progress, self._report = team, validators, progress, report
        self._settings, self._chunks = team.parameters.settings, team.chunks
        self._deadline = time.monotonic() + min(seconds, self._settings.max_train_time)
        self._pairs = 0

    def run(self, after_epoch: Callable[[int], None] | None) -> bool:
        """Train, and return False if the time ran out first.

        `after_epoch` is called after each epoch but the last. Without it or validation, threads never wait.
        """
        progress, epochs = self._progress, self._settings.epoch
        stride = 1 if self._validators or after_epoch else MOST_EPOCHS_AT_ONCE
        self._validate()  # a run may have been stopped just before that
        while len(progress.history) < epochs and not self._stops_early():
            if self._out_of_time():
                return False
            end = min(len(progress.history) + stride, epochs)
            self._advance(end)
            self._validate()
            if after_epoch and len(progress.history) == end < epochs:
                after_epoch(end)
        return True

    def _stops_early(self) -> bool:
        progress = self._progress
        done = len(progress.history)
        if self._validators and done - progress.best_epoch > self._settings.validation_patience:
            self._report.note("stopping early: the validation loss has stopped falling")
            return True
        return False

    def _out_of_time(self) -> bool:
        progress = self._progress
        if time.monotonic() >= self._deadline:
            share = (len(progress.history) + progress.tally[CHUNKS] / self._chunks) / self._settings.epoch
            self._report.note(f"out of time (-maxTrainTime or -autotune): stopping {share:.1%} of the way")
            return True
        return False

    def _advance(self, end: int) -> None:
        progress = self._progress
        first, carried, pairs_before = len(progress.history), np.array(progress.tally), self._pairs
        finite = True

        def watch(tallies: Doubles) -> float:
            nonlocal finite
            self._pairs = pairs_before + int(tallies[:, PAIRS].sum())
            tallies[0] += carried
            if finite := bool(np.isfinite(tallies[:, LOSS]).all()):
                self._record(tallies[len(progress.history) - first :])
            return self._deadline - time.monotonic() if finite else 0

        self._team.run(first * self._chunks + int(carried[CHUNKS]), end * self._chunks, watch)
        if not finite:
            raise diverged()

    def _record(self, tallies: Doubles) -> None:
        progress, epochs = self._progress, self._settings.epoch
        for tally in tallies:
            if tally[CHUNKS] < self._chunks:
                progress.tally = tally.tolist()
                done = len(progress.history) + tally[CHUNKS] / self._chunks
                self._report.progress(done / epochs, self._pairs, mean_loss(tally))
                return
            record = EpochRecord(epoch=len(progress.history) + 1, loss=mean_loss(tally), examples=int(tally[PAIRS]))
            progress.tally = [0.0, 0.0, 0.0]
            progress.history.append(record)
            if not self._validators:
                self._report.epoch(record, epochs)
        if progress.history:
            self._report.progress(len(progress.history) / epochs, self._pairs, progress.history[-1]["loss"])

    def _validate(self) -> None:
        progress = self._progress
        if not self._validators or not progress.history or "validation_loss" in progress.history[-1]:
            return
        # Always the first epoch, so that the draws are the same each time.
        loss, best = mean_loss(self._validators.total(0, self._validators.chunks)), progress.best_epoch
        if not math.isfinite(loss):
            raise diverged()
        if not best or loss < progress.history[best - 1]["validation_loss"]:
            progress.best_rows = self._team.parameters.shared.copy()
        progress.history[-1]["validation_loss"] = loss
        self._report.epoch(progress.history[-1], self._settings.epoch)
