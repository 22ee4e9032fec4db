"""One run, from a team that is ready to a saved model."""

import math
import os
from functools import cache

from starspy.config import Options
from starspy.formats.saving import model_paths, save_model
from starspy.formats.tensors import Contents, checksum_of
from starspy.machine import thread_count
from starspy.model import Embeddings
from starspy.reporting import Reporter
from starspy.training.checkpoint import Checkpoint, checkpoint_path
from starspy.training.epochs import Epochs, Progress, diverged
from starspy.training.parameters import initialise
from starspy.training.plan import Plan
from starspy.training.workers import Team, Workers


class Run:
    def __init__(self, team: Team, validation: Plan | None, options: Options, report: Reporter) -> None:
        self._team, self._options, self._report = team, options, report
        self._parameters, self._threads = team.parameters, thread_count(options.thread)
        self._validators = (
            Workers(validation.without_learning(), team.parameters, self._threads) if validation else None
        )
        self._progress = Progress()

        @cache
        def data_checksum() -> str:
            names = checksum_of({"names": team.parameters.vocabulary.names.text})
            held_out = checksum_of(validation.corpus.arrays() if validation else {})
            return f"{names} {held_out} {team.chunks} {team.data_checksum()}"

        self._checkpoint = Checkpoint(checkpoint_path(options.model or ""), data_checksum)

    def train(self, start: Embeddings | None, resumed: Contents | None = None, seconds: float = math.inf) -> Embeddings:
        options, report = self._options, self._report
        if resumed:
            self._progress = self._checkpoint.restore(resumed, self._parameters)
            report.note(f"resuming from {self._checkpoint.path}")
        else:
            initialise(self._parameters, self._threads, start)
        try:
            self._run_epochs(seconds)
            model = self._best_model()
            if options.model is not None:
                save_model(model, options.model, options.tsv, self._threads)
        except KeyboardInterrupt:
            if options.model is not None and self._parameters.is_finite(self._threads):
                self._checkpoint.save(self._parameters, self._progress)
                command = (
                    "train with the printed flags, not -autotune, and"
                    if options.autotune
                    else "repeat the command with"
                )
                report.note(f"interrupted; saved {self._checkpoint.path}. To go on, {command} -resume true")
            raise
        if options.model is not None:
            self._checkpoint.remove()
            report.note(f"saved {' and '.join(reversed(model_paths(options.model, options.tsv)))}")
            if options.tsv and model.settings.convolves:
                report.note("the .tsv has the rows of the words and labels, but not the network that joins them")
            elif not options.tsv and os.path.exists(f"{options.model}.tsv"):
                report.note(f"{options.model}.tsv is from an earlier run")
        report.detail("done")
        return model

    def _run_epochs(self, seconds: float) -> None:
        epochs = Epochs(self._team, self._validators, self._progress, self._report, seconds)
        self._report.detail("training starts")
        self._report.start()
        try:
            epochs.run(self._save_epoch if self._options.save_every_epoch else None)
        finally:
            self._report.stop()
        self._report.detail("training ends")

    def _model(self) -> Embeddings:
        if not self._parameters.is_finite(self._threads):
            raise diverged()
        return self._parameters.as_model(self._progress.history)

    def _best_model(self) -> Embeddings:
        progress, model = self._progress, self._model()
        if progress.best_rows is None:
            return model
        self._report.note(f"keeping the model of epoch {progress.best_epoch}, which did best on the validation text")
        return self._parameters._replace(matrix=progress.best_rows).as_model(progress.history)

    def _save_epoch(self, epoch: int) -> None:
        options, model = self._options, self._model()
        path = f"{options.model}_epoch{epoch}" if options.save_temp_model else f"{options.model}"
        self._checkpoint.save(self._parameters, self._progress)
        save_model(model, path, options.tsv, self._threads)
