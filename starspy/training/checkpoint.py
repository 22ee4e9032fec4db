"""A checkpoint, MODEL.checkpoint, is a model file that also holds all that a run needs to resume."""

import os
from contextlib import suppress
from glob import escape, glob
from itertools import count
from typing import Any

import numpy as np

from starspy.config.flags import show, spell
from starspy.config.schema import FLAGS, Options, Settings
from starspy.errors import ModelError, OutputError, TrainingError, explained
from starspy.formats import container, model_file
from starspy.formats.mapping import open_container
from starspy.model.embeddings import Embeddings
from starspy.system.outputs import replacing
from starspy.system.reporting import Reporter
from starspy.system.signals import deferred_interrupts
from starspy.training.epochs import TrainingState
from starspy.training.parameters import Parameters

Identity = dict[str, Any]  # the checksums of a run's "data" and of its "start" model


def checkpoint_path(model_path: str) -> str:
    return f"{model_path}.checkpoint"


def differing_setting(before: Settings, now: Settings) -> str | None:
    """Return the first setting that keeps a run from resuming an earlier one, or None if they agree."""
    ignored = ("max_train_time", "keep_sample")
    return next((name for name, it in vars(now).items() if name not in ignored and it != getattr(before, name)), None)


class Checkpoint:
    """This is one run's checkpoint. Another run's, found under the same name, is never overwritten or removed."""

    def __init__(self, model_path: str, report: Reporter) -> None:
        self.path, self._report = checkpoint_path(model_path), report
        self.resumed: Embeddings | None = None
        self.chosen: set[str] = set()  # the settings that the run has chosen for itself
        self._own: tuple[int, int] | None = None  # the stamp of the file that this run last wrote or resumed
        self._has_warned = False

    def open(self) -> None:
        """Read the checkpoint to resume from, and treat the file as this run's own from now on."""
        self._own, contents = _stamp(self.path), open_container(self.path, "checkpoint")
        if contents is None or not contents.intact():
            raise ModelError(f"{self.path} is damaged, or no checkpoint; remove it to start again")
        self._contents, self.resumed = contents, model_file.read(contents, self.path)
        self.chosen = set(contents.metadata.get("chosen", ()))

    def own_choices(self) -> dict[str, Any]:
        """Return the settings that the resumed run chose for itself, which it must keep when it goes on."""
        settings = vars(self.resumed.settings) if self.resumed else {}
        return {name: value for name, value in settings.items() if name not in FLAGS or name in self.chosen}

    def check_settings(self, settings: Settings) -> None:
        """Raise TrainingError if the settings differ from those of the run that is being resumed."""
        if self.resumed and (name := differing_setting(self.resumed.settings, settings)):
            before, now = (show(getattr(each, name)) for each in (self.resumed.settings, settings))
            raise self._refusal(f"with {spell(name)} {before}, not {now}", "repeat its settings")

    def original_initial_model(self, given: Embeddings | None) -> Embeddings | None:
        """Return the model that the run began from. That is `given`, unless the run has since saved over its file."""
        if not self.resumed:
            return given
        run, checksum = self.resumed.run or {}, model_file.checksum(given) if given else None
        if run.get("start", checksum) == checksum:
            return given
        saved_by = (given and given.run) or {}
        if "start" in self._contents.arrays and all(saved_by.get(key) == run.get(key) for key in ("data", "start")):
            return model_file.read(container.parse(self._contents.arrays["start"].tobytes(), self.path), self.path)
        raise self._refusal("from another -initModel" if run["start"] else "without -initModel", "start as it did")

    def _refusal(self, how: str, cure: str) -> TrainingError:
        return TrainingError(f"cannot resume: {self.path} was made {how}; {cure}, or leave out -resume to start again")

    def restore(self, parameters: Parameters, identity: Identity) -> TrainingState:
        """Copy the saved numbers into the parameters, and return how far the run had come."""
        contents, saved = self._contents, self.resumed
        assert saved
        if (saved.run or {}).get("data") != identity["data"] or saved.vocabulary.rows != parameters.vocabulary.rows:
            raise self._refusal("from other data", "give the same text (and any -ray, -workers and -rounds)")
        try:
            best = np.zeros_like(parameters.shared) if "best.left" in contents.arrays else None
            named, stored = parameters.named(), saved.named_parameters()
            if parameters.moments is not None:
                parameters.moments[:] = contents.array("moments", np.float32, *parameters.moments.shape)
            for name, rows in parameters.layout.items():
                named[name][:], matrix = stored[name], parameters.matrix[rows]
                if parameters.accumulators is not None:
                    parameters.accumulators[:, rows] = contents.array(
                        f"accumulators.{name}", np.float32, 2, len(matrix)
                    )
                if best is not None:
                    best[rows] = contents.array(f"best.{name}", np.float32, *matrix.shape)
            loss, pairs, chunks = map(float, contents.metadata["totals"])
            return TrainingState(saved.history, [loss, pairs, max(chunks, 0)], best)
        except (KeyError, TypeError, ValueError) as error:
            raise ModelError(f"{self.path} is damaged; remove it to start again") from error

    def save(self, model: Embeddings, parameters: Parameters, state: TrainingState, initial: Embeddings | None) -> None:
        """Write the checkpoint. `initial` is a model to keep inside it, as the run saves over its file."""
        metadata, arrays = model_file.contents_of(model)
        metadata |= {"totals": state.totals, "chosen": sorted(self.chosen)}
        arrays |= {} if parameters.moments is None else {"moments": parameters.moments}
        for name, rows in parameters.layout.items():
            if parameters.accumulators is not None:
                arrays[f"accumulators.{name}"] = parameters.accumulators[:, rows]
            if state.best_rows is not None:
                arrays[f"best.{name}"] = state.best_rows[rows]
        if initial:
            arrays["start"] = np.frombuffer(b"".join(model_file.serialise(initial)), np.uint8)
        with deferred_interrupts():  # An interrupt would only have the same state written again.
            with replacing(self.path) as [output]:
                container.write(output, "checkpoint", metadata, arrays)
                self._set_aside()
                written = os.fstat(output.descriptor)
            self._remove_own()
            self._own = written.st_ino, written.st_mtime_ns

    def remove(self) -> None:
        """Leave no checkpoint under the model's name, now that the run is complete."""
        self._set_aside()
        self._remove_own()

    def _remove_own(self) -> None:
        """Remove this run's last checkpoint, also if a run that goes on at the same time has set it aside."""
        for path in [self.path, *glob(f"{escape(self.path)}.[0-9]*")] if self._own else []:
            if _stamp(path) == self._own:
                with suppress(OSError):
                    os.unlink(path)

    def _set_aside(self) -> None:
        """Rename another run's checkpoint to the first free numbered name."""
        if _stamp(self.path) in (None, self._own):
            return
        free = next(name for number in count(1) if not os.path.lexists(name := f"{self.path}.{number}"))
        with explained(OutputError, f"cannot keep another run's {self.path} as {free}"), suppress(FileNotFoundError):
            os.rename(self.path, free)
        if not self._has_warned:
            self._report.warn(f"kept another run's checkpoint as {free}; to resume that run, rename it to {self.path}")
        self._has_warned = True


def checkpoint_for(options: Options, report: Reporter) -> Checkpoint | None:
    """Return the checkpoint of a run that saves its model, opened if the run is to resume from it."""
    if options.model is None:
        return None
    checkpoint = Checkpoint(options.model, report)
    found = os.path.exists(checkpoint.path)
    if options.resume and found:
        checkpoint.open()
    elif options.resume:
        report.note(f"there is no {checkpoint.path} to go on from")
    elif found:
        report.note(f"starting afresh; to go on from {checkpoint.path} instead, give -resume true")
    return checkpoint


def _stamp(path: str) -> tuple[int, int] | None:
    """Return what identifies a file under any name, or None if there is none."""
    with suppress(FileNotFoundError):
        status = os.stat(path)
        return status.st_ino, status.st_mtime_ns
    return None
