"""This module takes one run from a ready backend to a saved model."""

import math
import os
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from starspy._native.hogwild import CHUNKS
from starspy.config.schema import Options, Settings
from starspy.errors import InputError, StarspyError
from starspy.formats import container, model_file
from starspy.formats.mapping import open_container
from starspy.formats.saving import model_paths, save_model
from starspy.formats.text_limits import writing_warning
from starspy.model.embeddings import Embeddings
from starspy.system.machine import thread_count
from starspy.system.reporting import Reporter
from starspy.training.backends.base import Backend, Validation
from starspy.training.backends.threads import ThreadBackend
from starspy.training.checkpoint import Checkpoint, Identity, differing_setting
from starspy.training.continual.summary import PendingSummary
from starspy.training.epochs import EpochLoop, TrainingState, diverged
from starspy.training.finishing import Finisher
from starspy.training.parameters import initialise


class Trainer:
    """A trainer initialises or restores the parameters, runs the epochs, and saves the model and its checkpoint."""

    def __init__(
        self,
        backend: Backend,
        initial: Embeddings | None,
        options: Options,
        report: Reporter,
        validation: Validation | None = None,
        record: PendingSummary | None = None,
        checkpoint: Checkpoint | None = None,
        finisher: Finisher | None = None,
    ) -> None:
        """Set up a run. It has a checkpoint if, and only if, it saves its model."""
        self._backend, self._initial, self._options, self._report = backend, initial, options, report
        self._validation, self._record, self._checkpoint = validation, record, checkpoint
        self._parameters, self._threads = backend.parameters, thread_count(options.thread)
        self._state, self._finisher = TrainingState(), finisher
        init_model, model = options.init_model, options.model
        self._in_place = bool(init_model and model and os.path.realpath(init_model) == os.path.realpath(model))

    def train(self, seconds: float = math.inf) -> Embeddings:
        """Train for at most that many seconds, and return the best model. An interrupt first saves any checkpoint."""
        checkpoint, report = self._checkpoint, self._report
        if checkpoint and checkpoint.resumed:
            self._state = checkpoint.restore(self._parameters, self._identity)
            report.note(f"resuming from {checkpoint.path}")
        elif finished := self._finished_before():
            return finished
        else:
            initialise(self._parameters, self._threads, self._initial)
        try:
            complete = self._run_epochs(seconds) or bool(self._options.autotune)
            if checkpoint and not complete:
                self._save_checkpoint(checkpoint)
            model = self._final_model()
            if checkpoint:
                model = self._save(model, checkpoint, complete)
        except KeyboardInterrupt:
            if self._finisher:
                self._finisher.undo()
            if checkpoint and self._parameters.is_finite(self._threads):
                self._save_checkpoint(checkpoint)
                tuned = self._options.autotune
                command = "train with the printed flags, not -autotune, and" if tuned else "repeat the command with"
                report.note(f"interrupted; saved {checkpoint.path}. To go on, {command} -resume true")
            raise
        report.detail("done")
        return model

    @cached_property
    def _identity(self) -> Identity:
        """Return the checksums of the data and of the initial model, by which a later run recognises this one."""
        backend, validation = self._backend, self._validation
        names = container.checksum_of({"names": backend.parameters.vocabulary.names.text})
        held_out = container.checksum_of(validation.corpus.arrays() if validation else {})
        data = f"{names} {held_out} {backend.chunks} {backend.data_checksum()}"
        return {"data": data, "start": model_file.checksum(self._initial) if self._initial else None}

    @property
    def _has_time_limit(self) -> bool:
        """Return whether -maxTrainTime is set, as in a chain of batch jobs that each resume the same command."""
        return self._parameters.settings.max_train_time != Settings.max_train_time

    def _finished_before(self) -> Embeddings | None:
        """Return the saved model if an earlier job has already completed this same run.

        A spare job at the end of a chain would otherwise replace the finished model by a barely trained one.
        """
        path = self._options.model
        if path and self._options.resume and self._has_time_limit and os.path.isfile(path):
            with suppress(StarspyError):
                if contents := open_container(path, model_file.kind_of(self._parameters.settings)):
                    model = model_file.read(contents, path)
                    same = not differing_setting(
                        model.settings, replace(self._parameters.settings, sparse=model.settings.sparse)
                    )
                    if same and model.run == self._identity | {"complete": True}:
                        os.utime(path)  # This lets `make` see that the file is up to date.
                        self._report.note(f"{path} is the finished model of this very run, so there is nothing to do")
                        return model
        return None

    def _run_epochs(self, seconds: float) -> bool:
        """Run the epochs, and return False if the time ran out first."""
        config, checkpoint = self._validation, self._checkpoint
        validators = ThreadBackend(config.measuring(), self._parameters, self._threads) if config else None
        epochs = EpochLoop(self._backend, validators, self._state, self._report, seconds)
        self._report.detail("training starts")
        self._report.start()
        try:
            complete = epochs.run(self._save_epoch if checkpoint and self._options.save_every_epoch else None)
        finally:
            self._report.stop()
        self._report.detail("training ends")
        history = self._state.history
        if history and not any(record["examples"] for record in history):
            raise InputError("the text gave no pair to learn from; raise -subsample, or lower -minCount")
        return complete

    def _model(self) -> Embeddings:
        """Return the current rows as a model, or raise TrainingError if they have diverged."""
        if not self._parameters.is_finite(self._threads):
            raise diverged()
        return self._with_record(self._parameters.as_model(self._state.history))

    def _with_record(self, model: Embeddings) -> Embeddings:
        """Attach the record of what the model was trained on, which a later update needs."""
        return self._record.attach(model) if self._record else model

    def _final_model(self) -> Embeddings:
        """Return the finished model of the epoch with the lowest validation loss or, without that, of the last."""
        state, parameters = self._state, self._parameters
        if not parameters.is_finite(self._threads):
            raise diverged()
        if state.best_rows is not None:
            self._report.note(f"keeping the model of epoch {state.best_epoch}, which did best on the validation text")
            parameters = parameters._replace(matrix=state.best_rows)
        epochs = len(state.history) + state.totals[CHUNKS] / self._backend.chunks
        model = parameters.as_model(state.history)
        if self._finisher:
            model = self._finisher.finish(parameters, model, epochs, self._threads, self._report)
        return self._with_record(model)  # It comes last, as only a sparse term needs the sample's order of words.

    def _save(self, model: Embeddings, checkpoint: Checkpoint, complete: bool) -> Embeddings:
        """Save the model. A complete run also removes its checkpoint."""
        path, tsv, report = self._options.model or "", bool(self._options.tsv), self._report
        if not complete or self._has_time_limit or checkpoint.resumed:
            model = replace(model, run=self._identity | {"complete": complete})
        save_model(model, path, tsv, self._threads)
        report.note(f"saved {' and '.join(reversed(model_paths(path, tsv)))}")
        if complete:
            checkpoint.remove()
        else:
            report.note(f"saved {checkpoint.path} too. To go on, repeat the command with -resume true")
        if tsv and (warning := writing_warning(model, f"{path}.tsv")):
            (report.detail if model.settings.columns else report.note)(warning)  # Few who give tables want the .tsv.
        elif not tsv and os.path.exists(f"{path}.tsv"):
            report.note(f"{path}.tsv is from an earlier run")
        return model

    def _save_checkpoint(self, checkpoint: Checkpoint) -> None:
        model = replace(self._model(), run=self._identity)
        checkpoint.save(model, self._parameters, self._state, self._initial if self._in_place else None)

    def _save_epoch(self, epoch: int) -> None:
        """Save the checkpoint and the model after an epoch, for -saveEveryEpoch."""
        options = self._options
        assert self._checkpoint
        self._save_checkpoint(self._checkpoint)
        path = f"{options.model}_epoch{epoch}" if options.save_temp_model else f"{options.model}"
        save_model(replace(self._model(), run=self._identity), path, bool(options.tsv), self._threads)
