"""MODEL.checkpoint: a model file that also holds what a run needs to go on."""

import os
from contextlib import suppress
from itertools import count
from typing import Any

import numpy as np

from starspy.config.flags import show, spell
from starspy.config.schema import FLAGS, Settings
from starspy.errors import ModelError, OutputError, TrainingError, explained
from starspy.formats import container, model_file
from starspy.formats.mapping import open_tensors
from starspy.model.embeddings import Embeddings
from starspy.system.outputs import replacing
from starspy.system.reporting import Reporter
from starspy.system.signals import deferred_interrupts
from starspy.training.epochs import TrainingState
from starspy.training.parameters import Parameters

DERIVED = ("update", "normalize_weights")
Identity = dict[str, Any]  # the checksums of a run's "data" and of its "start" model


def checkpoint_path(model_path: str) -> str:
    return f"{model_path}.checkpoint"


def differing_setting(before: Settings, now: Settings) -> str | None:
    """Return the first setting in which a run differs from one that it could go on from."""
    ignored = ("max_train_time", "keep_sample")
    return next((name for name, it in vars(now).items() if name not in ignored and it != getattr(before, name)), None)


class Checkpoint:
    """The checkpoint of one run. Another run's, found under the same name, is never overwritten or removed."""

    def __init__(self, model_path: str, report: Reporter) -> None:
        self.path, self._report = checkpoint_path(model_path), report
        self.resumed: Embeddings | None = None
        self._own: tuple[int, int] | None = None

    def open(self) -> None:
        """Make the file this run's own, to resume from."""
        self._own, contents = self._stamp(), open_tensors(self.path, "run")
        if contents is None or not contents.intact():
            raise ModelError(f"{self.path} is damaged, or no checkpoint; remove it to start again")
        self._contents, self.resumed = contents, model_file.read(contents, self.path)

    def derived_settings(self) -> dict[str, Any]:
        """Return the resumed run's settings that no flag gives, or whose defaults follow from the start or data."""
        settings = vars(self.resumed.settings) if self.resumed else {}
        return {name: value for name, value in settings.items() if name not in FLAGS or name in DERIVED}

    def check_settings(self, settings: Settings) -> None:
        if self.resumed and (name := differing_setting(self.resumed.settings, settings)):
            before, now = (show(getattr(each, name)) for each in (self.resumed.settings, settings))
            raise self._refusal(f"with {spell(name)} {before}, not {now}", "repeat its settings")

    def original_start(self, given: Embeddings | None) -> Embeddings | None:
        """Return the model that the run began from, which `given` is unless the run has saved over it since."""
        if not self.resumed:
            return given
        run, checksum = self._contents.metadata["run"], model_file.checksum(given) if given else None
        if run.get("start", checksum) == checksum:
            return given
        saved_by = (given and given.run) or {}
        if "start" in self._contents.arrays and all(saved_by.get(key) == run[key] for key in ("data", "start")):
            return model_file.read(container.parse(self._contents.arrays["start"].tobytes(), self.path), self.path)
        raise self._refusal("from another -initModel" if run["start"] else "without -initModel", "start as it did")

    def _refusal(self, how: str, cure: str) -> TrainingError:
        return TrainingError(f"cannot resume: {self.path} was made {how}; {cure}, or leave out -resume to start again")

    def restore(self, parameters: Parameters, identity: Identity) -> TrainingState:
        contents, saved, shared = self._contents, self.resumed, parameters.shared
        assert saved
        try:
            if contents.metadata["run"]["data"] != identity["data"] or saved.left.shape != parameters.left.shape:
                raise self._refusal("from other data", "give the same text (and any -ray, -workers and -rounds)")
            parameters.left[:], parameters.right[:] = saved.left, saved.right
            if saved.network is not None:
                parameters.network[:] = saved.network
            if parameters.sums is not None:
                parameters.sums[:, : len(shared)] = contents.array("sums", np.float32, 2, len(shared))
            best = contents.array("best", np.float32, *shared.shape) if "best" in contents.arrays else None
            loss, pairs, chunks = map(float, contents.metadata["run"]["tally"])
            return TrainingState(saved.history, [loss, pairs, max(chunks, 0)], best)
        except (KeyError, TypeError, ValueError) as error:
            raise ModelError(f"{self.path} is damaged; remove it to start again") from error

    def save(self, model: Embeddings, parameters: Parameters, state: TrainingState, start: Embeddings | None) -> None:
        """`start` is a model to keep inside, because the run saves over its file."""
        metadata, arrays = model_file.contents_of(model)
        metadata["run"] = {**(model.run or {}), "tally": state.tally}
        if parameters.sums is not None:
            arrays["sums"] = parameters.sums[:, : len(parameters.shared)]
        if state.best_rows is not None:
            arrays["best"] = state.best_rows
        if start:
            arrays["start"] = np.frombuffer(b"".join(model_file.serialise(start)), np.uint8)
        with deferred_interrupts():  # An interrupt would only have the same state written again.
            with replacing(self.path) as [output]:
                output.write_durably(container.serialise(metadata, arrays))
                self._set_aside()
                written = os.fstat(output.descriptor)
            self._own = written.st_ino, written.st_mtime_ns

    def remove(self) -> None:
        self._set_aside()
        with suppress(OSError):
            os.unlink(self.path)

    def _set_aside(self) -> None:
        if self._stamp() not in (None, self._own):
            free = next(name for number in count(1) if not os.path.lexists(name := f"{self.path}.{number}"))
            with explained(OutputError, f"cannot keep another run's {self.path} as {free}"):
                os.rename(self.path, free)
            self._report.warn(f"kept another run's checkpoint as {free}; to resume that run, rename it to {self.path}")

    def _stamp(self) -> tuple[int, int] | None:
        with suppress(FileNotFoundError):
            status = os.stat(self.path)
            return status.st_ino, status.st_mtime_ns
        return None
