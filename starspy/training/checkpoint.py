"""MODEL.checkpoint: a model file that also holds what a run needs to go on."""

import os
import zlib
from contextlib import suppress
from functools import cached_property

import numpy as np

from starspy.config import Settings
from starspy.corpus import Corpus
from starspy.errors import ModelError, TrainingError
from starspy.flags import show, spell
from starspy.formats import native, tensors
from starspy.formats.loading import map_file
from starspy.model import Embeddings
from starspy.outputs import replacing
from starspy.training.epochs import Progress
from starspy.training.parameters import Parameters
from starspy.vocabulary import Vocabulary


def checkpoint_path(model_path: str) -> str:
    return f"{model_path}.checkpoint"


def open_checkpoint(path: str, settings: Settings) -> tensors.Contents:
    """Refuses one that was made with other settings."""
    data = map_file(path)
    contents = tensors.parse(data, path) if tensors.looks_like(data) else None
    if contents is None or "run" not in contents.facts or not contents.intact():
        raise ModelError(f"{path} is damaged, or no checkpoint; remove it to start again")
    before = vars(native.read(contents, path).settings)
    for name, value in vars(settings).items():
        if value != before[name] and name != "max_train_time":
            raise TrainingError(
                f"cannot resume: {path} was made with {spell(name)} {show(before[name])}, not {show(value)}; "
                "repeat its settings, or leave out -resume to start again"
            )
    return contents


class Checkpoint:
    def __init__(self, path: str, vocabulary: Vocabulary, corpora: list[Corpus]) -> None:
        self.path, self._vocabulary, self._corpora = path, vocabulary, corpora

    @cached_property
    def _data_checksum(self) -> int:
        value = zlib.crc32(self._vocabulary.names.text.data)
        for bags, line_starts, line_weights in self._corpora:
            for array in (bags.ids, bags.weights, bags.starts, line_starts, line_weights):
                value = value if array is None else zlib.crc32(array.data, value)
        return value

    def save(self, model: Embeddings, parameters: Parameters, progress: Progress) -> None:
        facts, arrays = native.contents_of(model)
        facts["run"] = {"data": self._data_checksum, "tally": progress.tally}
        if parameters.sums is not None:
            arrays["sums"] = parameters.sums[:, : len(parameters.shared)]
        if progress.best_rows is not None:
            arrays["best"] = progress.best_rows
        with replacing(self.path) as [output]:
            output.write_all(tensors.serialise(facts, arrays))

    def restore(self, contents: tensors.Contents, parameters: Parameters) -> Progress:
        saved, shared = native.read(contents, self.path), parameters.shared
        try:
            if contents.facts["run"]["data"] != self._data_checksum or saved.left.shape != parameters.left.shape:
                raise TrainingError(
                    f"cannot resume: {self.path} was made from other data; "
                    "give the same training and validation text, or leave out -resume to start again"
                )
            parameters.left[:], parameters.right[:] = saved.left, saved.right
            if parameters.sums is not None:
                parameters.sums[:, : len(shared)] = native.array_in(contents, "sums", np.float32, 2, len(shared))
            best = native.array_in(contents, "best", np.float32, *shared.shape) if "best" in contents.arrays else None
            loss, pairs, chunks = map(float, contents.facts["run"]["tally"])
            return Progress(saved.history, [loss, pairs, max(chunks, 0)], best)
        except (KeyError, TypeError, ValueError) as error:
            raise ModelError(f"{self.path} is damaged; remove it to start again") from error

    def remove(self) -> None:
        with suppress(OSError):
            os.unlink(self.path)
