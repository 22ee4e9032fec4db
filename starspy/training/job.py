"""From flags to a trained and saved model."""

import math
import os
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

from starspy._native import dispatch
from starspy.config.flags import as_flags
from starspy.config.run import Source
from starspy.config.schema import Options, Overrides
from starspy.errors import counted
from starspy.model.embeddings import Embeddings
from starspy.system.machine import thread_count
from starspy.system.reporting import Reporter
from starspy.text import subwords
from starspy.text.counting import KnownEntries
from starspy.text.reading import Dataset, read_training, read_validation
from starspy.text.sources import Input, check_one_reader
from starspy.text.vocabulary import Vocabulary
from starspy.training.backends.base import Backend
from starspy.training.backends.threads import ThreadBackend
from starspy.training.checkpoint import Checkpoint
from starspy.training.choices import choose_settings, open_start
from starspy.training.continual.summary import CorpusSummary, ModelRecord
from starspy.training.continual.update import Update, plan_update, with_counts
from starspy.training.corpus_stats import CorpusStats
from starspy.training.preflight import check_run, spill_folder
from starspy.training.trainer import Trainer
from starspy.training.tuning.preset import strong
from starspy.training.unused import unused_flags
from starspy.training.weights import Scales, is_free, ruinous
from starspy.training.worker_config import WorkerConfig, make_worker_config, nothing_to_learn


def train(source: Source, overrides: Overrides, options: Options, report: Reporter) -> Embeddings:
    job = TrainingJob(source, overrides, options, report)
    return job.train_here() if options.ray is None else job.train_on_cluster()


class TrainingJob:
    def __init__(self, source: Source, overrides: Overrides, options: Options, report: Reporter) -> None:
        """Checks all that can be checked before any work."""
        self._began, self._seconds = time.monotonic(), math.inf
        self._overrides, self._options, self._report = overrides, options, report
        self._threads = thread_count(options.thread)
        self._text, self._held_out = Input(source, options.parts), None
        if options.validation_file is not None:
            self._held_out = Input(options.validation_file, options.parts, "the given validation text")
        check_one_reader(self._text, self._held_out)
        check_run(options, [*self._text.paths, *(self._held_out.paths if self._held_out else [])])
        self._folder = spill_folder(options)
        self._update: Update | None = None
        self._checkpoint = self._open_checkpoint()
        self._choose_start_and_settings()
        if self._settings.subwords and not (self._start and self._start.vocabulary.pieces):
            subwords.library()
        report.debug(
            f"{dispatch.in_use()} kernels, {counted(self._threads, 'thread')}; {as_flags(vars(self._settings))}"
        )

    def _open_checkpoint(self) -> Checkpoint | None:
        if self._options.model is None:
            return None
        checkpoint = Checkpoint(self._options.model, self._report)
        found = os.path.exists(checkpoint.path)
        if self._options.resume and found:
            checkpoint.open()
        elif self._options.resume:
            self._report.note(f"there is no {checkpoint.path} to go on from")
        elif found:
            self._report.note(f"starting afresh; to go on from {checkpoint.path} instead, give -resume true")
        return checkpoint

    def _choose_start_and_settings(self) -> None:
        path, overrides, checkpoint = self._options.init_model, self._overrides, self._checkpoint
        start = None if path is None else open_start(path, overrides, self._report)
        start = checkpoint.original_start(start) if checkpoint else start
        self._settings = choose_settings(overrides, start, self._wants_preset)
        if checkpoint and checkpoint.resumed:
            untyped = {name: value for name, value in checkpoint.own_choices().items() if name not in overrides}
            self._settings = replace(self._settings, **untyped)
            if not self._wants_preset:  # The preset's choice has to wait for the data.
                checkpoint.check_settings(self._settings)
        self._start = with_counts(start) if start and self._settings.update else start
        self._known = KnownEntries(self._start.vocabulary, bool(self._settings.update)) if self._start else None

    def train_here(self) -> Embeddings:
        options = self._options
        if options.autotune:
            from starspy.training.tuning import autotune

            autotune.library()
        dataset, vocabulary = self._read()
        validation = self._read_validation(vocabulary)
        survey = CorpusSummary.of(dataset.corpus, vocabulary.entries, self._settings)
        shape = cache(partial(CorpusStats.of, dataset.corpus, vocabulary.entries))  # Most runs need not count it.
        chosen = self._suit_data(vocabulary, survey, shape)
        if not self._wants_preset:
            self._suit_weights(Scales.of(dataset.corpus, vocabulary.entries))
        if self._update:
            dataset = dataset._replace(corpus=self._update.with_rehearsal(dataset.corpus, self._folder))
        config = self._worker_config(dataset, vocabulary)
        if options.autotune:
            self._tune(dataset, validation, vocabulary, chosen)
            config, validation = self._worker_config(dataset, vocabulary), None
        backend = ThreadBackend.for_training(config, vocabulary, self._threads, matrices=2 if validation else 1)
        return self._run(backend, survey, dataset.notes, dataset.warnings, validation)

    def train_on_cluster(self) -> Embeddings:
        from starspy.training.backends.ray.connection import connected
        from starspy.training.backends.ray.driver import RayBackend

        with connected(self._options):
            cluster = RayBackend(self._text, self._settings, self._options, self._report)
            vocabulary, shape, line_stats = cluster.read(self._known)
            validation, survey = self._read_validation(vocabulary), cluster.survey()
            self._suit_data(vocabulary, survey, lambda: shape)
            if not self._wants_preset:
                self._suit_weights(shape.scales)
            cluster.prepare(self._settings, self._update)
            return self._run(cluster, survey, line_stats.notes(), line_stats.warnings(), validation)

    def _read(self) -> tuple[Dataset, Vocabulary]:
        text, settings, start = self._text, self._settings, self._start
        if self._options.cache_dir is None:
            return read_training(text, settings, self._threads, self._known, self._folder)
        from starspy.training.cache import read_cached

        return read_cached(text, settings, self._threads, start, self._options.cache_dir, self._report)

    def _suit_data(
        self, vocabulary: Vocabulary, survey: CorpusSummary, shape: Callable[[], CorpusStats]
    ) -> dict[str, Any]:
        """Make the choices that depend on the data, and return the flags chosen."""
        chosen = {}
        if self._start and self._settings.update:
            self._update = plan_update(self._start, vocabulary, self._settings, shape(), survey.sample)
            if self._update.generated:
                self._report.warn(
                    f"{self._options.init_model} has no sample of its lines, so its labels may lose some ground to "
                    "the new ones; to prevent that, add some old lines to the text"
                )
        if self._wants_preset:
            # An update gets the flags that suit all the lines, as the model that it continues did.
            whole = shape().scaled(1 + self._update.old_lines / survey.lines) if self._update else shape()
            chosen = strong(whole, vocabulary, self._settings, self._overrides, self._start)
            self._settings = replace(self._settings, **chosen)
            self._report.note(f"-preset strong chose: {as_flags(chosen)}")
        for warning in unused_flags(self._overrides, self._settings, self._options, shape):
            self._report.warn(warning)
        return chosen

    def _suit_weights(self, scales: Scales) -> None:
        if is_free(self._settings, self._overrides, self._start) and (reason := ruinous(scales, self._settings)):
            self._settings = replace(self._settings, normalize_weights=True)
            self._report.note(f"{reason}, so -normalizeWeights is on")

    def _run(
        self, backend: Backend, survey: CorpusSummary, notes: list[str], warnings: list[str], validation: Dataset | None
    ) -> Embeddings:
        vocabulary, report = backend.parameters.vocabulary, self._report
        config = self._worker_config(validation, vocabulary) if validation else None
        if self._checkpoint:
            self._checkpoint.check_settings(self._settings)
        for warning in [*warnings, *(validation.warnings if validation else [])]:
            report.warn(warning)
        for note in [*notes, *(validation.notes if validation else [])]:
            report.note(note)
        report.read(survey.lines, vocabulary.words, vocabulary.labels)
        if self._update and self._update.rehearsed:
            report.note(f"rehearsing {counted(self._update.rehearsed.lines, 'old line')} beside them")
        report.detail(f"{len(backend.parameters.shared):,} rows of {self._settings.dim}")
        record = ModelRecord.of(survey, vocabulary, self._settings, self._start, self._update)
        return Trainer(backend, self._start, self._options, report, config, record, self._checkpoint).train(
            self._seconds
        )

    def _worker_config(self, dataset: Dataset, vocabulary: Vocabulary) -> WorkerConfig:
        config = make_worker_config(dataset.corpus, vocabulary, self._settings, self._threads, self._update)
        if error := nothing_to_learn(config, dataset.name):
            raise error
        return config

    def _read_validation(self, vocabulary: Vocabulary) -> Dataset | None:
        if self._held_out is None:
            return None
        return read_validation(self._held_out, vocabulary, self._settings, self._threads, self._folder)

    @property
    def _wants_preset(self) -> bool:
        return self._options.preset == "strong" or bool(self._options.autotune)

    def _tune(self, dataset: Dataset, validation: Dataset | None, vocabulary: Vocabulary, preset: Overrides) -> None:
        """Sets the best settings, and the time that is left to train with them."""
        from starspy.training.tuning.autotune import HyperparameterSearch, deadline_for

        allowed = self._options.autotune or 0
        deadline = deadline_for(self._began, allowed, vocabulary, self._settings)
        held_out = validation.corpus if validation else None
        search = HyperparameterSearch(dataset.corpus, held_out, vocabulary, self._settings, self._options, self._update)
        found = search.best(self._overrides, self._start, deadline, self._report)
        self._settings = replace(self._settings, **found)
        # Should the last run be slower than its trial, it may overstay a little rather than stop short.
        self._seconds = max(deadline - time.monotonic(), 0) + 0.05 * allowed
        self._report.tuned(as_flags({**self._overrides, **preset, **found}))
