"""MODEL.checkpoint: a model file that also holds what a run needs to go on."""

import os
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from starspy.config import Settings
from starspy.errors import ModelError, TrainingError
from starspy.flags import show, spell
from starspy.formats import native, tensors
from starspy.formats.mapping import open_tensors
from starspy.outputs import replacing
from starspy.training.epochs import Progress
from starspy.training.parameters import Parameters


def checkpoint_path(model_path: str) -> str:
    return f"{model_path}.checkpoint"


def open_checkpoint(path: str) -> tensors.Contents:
    contents = open_tensors(path, "run")
    if contents is None or not contents.intact():
        raise ModelError(f"{path} is damaged, or no checkpoint; remove it to start again")
    return contents


def check_settings(contents: tensors.Contents, path: str, settings: Settings) -> None:
    before = vars(native.read(contents, path).settings)
    for name, value in vars(settings).items():
        if value != before[name] and name != "max_train_time":
            raise TrainingError(
                f"cannot resume: {path} was made with {spell(name)} {show(before[name])}, not {show(value)}; "
                "repeat its settings, or leave out -resume to start again"
            )


class Checkpoint:
    def __init__(self, path: str, data_checksum: Callable[[], str]) -> None:
        self.path, self._data_checksum = path, data_checksum

    def save(self, parameters: Parameters, progress: Progress) -> None:
        facts, arrays = native.contents_of(parameters.as_model(progress.history))
        facts["run"] = {"data": self._data_checksum(), "tally": progress.tally}
        if parameters.sums is not None:
            arrays["sums"] = parameters.sums[:, : len(parameters.shared)]
        if progress.best_rows is not None:
            arrays["best"] = progress.best_rows
        with replacing(self.path) as [output]:
            output.write_all(tensors.serialise(facts, arrays))

    def restore(self, contents: tensors.Contents, parameters: Parameters) -> Progress:
        saved, shared = native.read(contents, self.path), parameters.shared
        try:
            if contents.facts["run"]["data"] != self._data_checksum() or saved.left.shape != parameters.left.shape:
                raise TrainingError(
                    f"cannot resume: {self.path} was made from other data; "
                    "give the same text (and any -ray, -workers and -rounds), or leave out -resume to start again"
                )
            parameters.left[:], parameters.right[:] = saved.left, saved.right
            if saved.network is not None:
                parameters.network[:] = saved.network
            if parameters.sums is not None:
                parameters.sums[:, : len(shared)] = contents.array("sums", np.float32, 2, len(shared))
            best = contents.array("best", np.float32, *shared.shape) if "best" in contents.arrays else None
            loss, pairs, chunks = map(float, contents.facts["run"]["tally"])
            return Progress(saved.history, [loss, pairs, max(chunks, 0)], best)
        except (KeyError, TypeError, ValueError) as error:
            raise ModelError(f"{self.path} is damaged; remove it to start again") from error

    def remove(self) -> None:
        with suppress(OSError):
            os.unlink(self.path)
