"""A job is one call of `train`. It turns the user's flags and text into a ready backend, which a trainer then runs."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from starspy._native import dispatch
from starspy.config.flags import as_flags
from starspy.config.modes import Mode
from starspy.config.run import Source
from starspy.config.schema import Options, Overrides
from starspy.config.tables import merged_columns
from starspy.errors import counted
from starspy.model.embeddings import Embeddings
from starspy.model.encoders import encoder_for
from starspy.system.machine import thread_count
from starspy.system.reporting import Reporter
from starspy.text.corpus import Corpus
from starspy.text.counting import KnownEntries
from starspy.text.inputs import Wanted, format_of, given_columns, open_inputs
from starspy.text.reading import Dataset, read_training, read_validation
from starspy.text.sources import Input
from starspy.text.vocabulary import Vocabulary
from starspy.training.backends.base import Backend
from starspy.training.backends.threads import ThreadBackend
from starspy.training.checkpoint import checkpoint_for
from starspy.training.choices import choose_settings
from starspy.training.continual.summary import CorpusSummary, PendingSummary
from starspy.training.continual.update import Update
from starspy.training.corpus_stats import CorpusStats
from starspy.training.finishing import Finisher
from starspy.training.initial_model import open_initial_model
from starspy.training.parameters import frozen_rows
from starspy.training.preflight import check_encoder, check_files, check_run, spill_folder
from starspy.training.table_defaults import column_warnings, table_defaults, triple_defaults
from starspy.training.token_weights import WeightScales, may_normalise, weight_scale_problem
from starspy.training.trainer import Trainer
from starspy.training.unused import unused_flags
from starspy.training.worker_config import WorkerConfig, make_worker_config, nothing_to_learn


def train(source: Source, overrides: Overrides, options: Options, report: Reporter) -> Embeddings:
    """Train a model on the text, and save it if the options name a file."""
    job = TrainingJob(source, overrides, options, report)
    return job.train_here() if options.ray is None else job.train_on_cluster()


class TextReport(NamedTuple):
    """This is what reading found out about the training text, whether in this process or on a cluster."""

    vocabulary: Vocabulary
    summary: CorpusSummary
    stats: Callable[[], CorpusStats]  # These are counted on demand, since most runs do not need them.
    weight_scales: WeightScales
    notes: list[str]
    warnings: list[str]


class TrainingJob:
    """A job settles the settings in steps: by the flags, by the initial model or the checkpoint, and by the data."""

    def __init__(self, source: Source, overrides: Overrides, options: Options, report: Reporter) -> None:
        """Check all that can be checked before any work."""
        self._began, self._seconds = time.monotonic(), math.inf
        self._overrides, self._options, self._report = overrides, options, report
        self._threads = thread_count(options.thread)
        check_run(options)
        self._folder = spill_folder(options)
        self._update: Update | None = None
        self._frozen: Callable[[Corpus], Corpus] | None = None
        self._checkpoint = checkpoint_for(options, report)
        self._choose_start_and_settings(source)
        check_encoder(self._settings, options)
        if options.tsv is None:  # A network's rows are of little use without it.
            self._options = replace(options, tsv=not encoder_for(self._settings).is_network)
        self._open_inputs(source)
        self._chosen_early = self._choose_before_reading()
        if self._settings.subwords and not (self._initial and self._initial.vocabulary.pieces):
            from starspy.text.subwords import import_sentencepiece

            import_sentencepiece()
        threads = counted(self._threads, "thread")
        report.debug(f"{dispatch.in_use()} kernels, {threads}; {as_flags(vars(self._settings))}")

    def train_here(self) -> Embeddings:
        """Read and train in this process."""
        if self._options.autotune:
            from starspy.training.tuning import autotune

            autotune.import_optuna()
        dataset, vocabulary = self._read()
        corpus, entries = dataset.corpus, vocabulary.entries
        summary = CorpusSummary.of(corpus, entries, self._settings)
        stats = partial(CorpusStats.of, corpus, entries, self._threads)
        scales = WeightScales.of(corpus, entries, self._threads)
        text = TextReport(vocabulary, summary, cache(stats), scales, dataset.notes, dataset.warnings)
        validation = self._read_validation(vocabulary)
        self._choose_by_data(text)
        if self._settings.loss == "glove":
            from starspy.training.glove import backend_for

            if self._initial:
                self._report.warn("GloVe fits only the new text, with -initModel as a starting point")
            backend = backend_for(dataset, vocabulary, self._settings, self._threads, self._folder)
            return self._run(backend, text, None, None)
        if self._update:
            dataset = dataset._replace(corpus=self._update.with_rehearsal(corpus, self._folder))
        config = self._worker_config(dataset, vocabulary)
        if self._options.autotune:
            self._tune(dataset, validation, vocabulary)
            config = self._worker_config(dataset, vocabulary)
        finisher = self._finisher(text, validation)
        validation = None if self._options.autotune else validation
        backend = ThreadBackend.for_training(finisher.prepare(config), self._threads, matrices=2 if validation else 1)
        return self._run(backend, text, validation, finisher)

    def train_on_cluster(self) -> Embeddings:
        """Let Ray's workers read and train, each on its share of the text."""
        from starspy.training.backends.ray.connection import connected
        from starspy.training.backends.ray.driver import RayBackend

        with connected(self._options):
            backend = RayBackend(self._text, self._settings, self._options, self._report)
            vocabulary, stats, lines = backend.read(self._known)
            notes = [*lines.notes(), *lines.suggestions()]
            text = TextReport(vocabulary, backend.summarise(), lambda: stats, stats.scales, notes, lines.warnings())
            validation = self._read_validation(vocabulary)
            self._choose_by_data(text)
            finisher = self._finisher(text, validation)
            count = finisher.held_out_count(vocabulary.labels) or 0
            frozen = frozen_rows(self._initial, vocabulary, self._settings)
            finisher.take(backend.prepare(self._settings, self._update, count, finisher.learns_term, frozen))
            return self._run(backend, text, validation, finisher)

    def _choose_start_and_settings(self, source: Source) -> None:
        """Open the initial model, if any, and choose the settings that do not depend on the text."""
        options, overrides, checkpoint = self._options, self._overrides, self._checkpoint
        initial = open_initial_model(options.init_model, overrides, self._report)
        initial = checkpoint.original_initial_model(initial) if checkpoint else initial
        columns = merged_columns(initial.settings.columns if initial else None, given_columns(source, options))
        is_table = format_of(source, columns, options.table) is not None
        is_graph = overrides.get("file_format", initial and initial.settings.file_format) == "triples"
        # A model that has a job of its own goes on with its own flags.
        is_new_job = (is_table or is_graph) and not (initial and initial.history and initial.vocabulary.labels)
        preset = options.preset or ("strong" if is_new_job else "none")
        self._wants_preset = preset == "strong" or bool(options.autotune)
        defaults = triple_defaults(overrides, initial) if is_graph else {}
        defaults |= table_defaults(columns, overrides, initial) if is_table else {}
        self._settings = choose_settings(defaults | dict(overrides), initial, self._wants_preset)
        self._chosen: dict[str, object] = {}  # These are the settings that the run has picked, and no flag gave.
        if checkpoint and checkpoint.resumed:
            self._choose({name: value for name, value in checkpoint.own_choices().items() if name not in overrides})
            if not (self._wants_preset or encoder_for(self._settings).is_network):  # Their choice needs the data.
                checkpoint.check_settings(self._settings)
        if initial and self._settings.update:
            from starspy.training.continual.planning import with_counts

            initial = with_counts(initial)
        self._initial = initial
        self._known = KnownEntries(initial.vocabulary, bool(self._settings.update)) if initial else None

    def _open_inputs(self, source: Source) -> None:
        options = self._options
        validation = Wanted(options.validation_file, "examples", "the given validation text", options.parts)
        wanted = [Wanted(source, "examples", parts=options.parts), validation]
        text, self._validation_text = open_inputs(wanted, self._settings, options, self._folder)
        self._text = text or Input(source)
        check_files(options, [*self._text.paths, *(self._validation_text.paths if self._validation_text else [])])

    def _choose_before_reading(self) -> Overrides:
        """Apply and return those of the preset's choices on which the encoding of the text depends."""
        if not self._wants_preset or self._initial or (self._checkpoint and self._checkpoint.resumed):
            return {}
        from starspy.training.tuning.preset import before_reading

        self._choose(chosen := before_reading(self._text, self._settings, self._overrides))
        return chosen

    def _choose(self, values: Overrides) -> None:
        """Apply settings that the run has picked for itself, and remember them for the checkpoint."""
        self._settings = replace(self._settings, **values)
        self._chosen |= values

    def _read(self) -> tuple[Dataset, Vocabulary]:
        """Read the training text, through the cache if there is one."""
        text, settings, folder = self._text, self._settings, self._options.cache_dir
        if folder is None:
            return read_training(text, settings, self._threads, self._known, self._folder)
        from starspy.training.cache import read_cached

        return read_cached(text, settings, self._threads, self._initial, folder, self._report)

    def _read_validation(self, vocabulary: Vocabulary) -> Dataset | None:
        if self._validation_text is None:
            return None
        return read_validation(self._validation_text, vocabulary, self._settings, self._threads, self._folder)

    def _choose_by_data(self, text: TextReport) -> None:
        """Plan any update, and pick the settings that depend on the text."""
        initial, report, fixed = self._initial, self._report, {**self._chosen, **self._overrides}
        if initial and self._settings.update:
            from starspy.training.continual.planning import plan_update

            self._update = plan_update(initial, text.vocabulary, self._settings, text.stats(), text.summary)
        if encoder_for(self._settings).is_network:
            from starspy.training.tuning.networks import for_network

            self._choose(chosen := for_network(text.stats(), text.vocabulary, self._settings, fixed))
            report.detail(f"chose from the data: {as_flags(chosen)}")
        elif self._wants_preset and self._settings.loss != "glove":
            from starspy.training.tuning.preset import strong

            # An update gets the flags that suit all the lines, as the model that it continues did.
            stats = text.stats().scaled(1 + self._update.old_lines / text.summary.lines if self._update else 1)
            self._choose(chosen := strong(stats, text.vocabulary, self._settings, fixed, initial))
            shown = {**self._chosen_early, **chosen}
            shown.pop("sparse", None)  # The finisher reports it, once held-out lines have judged it.
            if shown:
                report.note(f"-preset strong chose: {as_flags(shown)}")
        elif may_normalise(self._settings, fixed, initial) and (
            why := weight_scale_problem(text.weight_scales, self._settings)
        ):
            self._choose({"normalize_weights": True})
            report.note(f"{why}, so -normalizeWeights is on")
        for warning in unused_flags(self._overrides, self._settings, self._options, text.stats):
            report.warn(warning)
        for warning in self._update.warnings(initial, self._settings) if initial and self._update else []:
            report.warn(warning)

    def _tune(self, dataset: Dataset, validation: Dataset | None, vocabulary: Vocabulary) -> None:
        """Search for the best settings, and note the time that is left to train with them."""
        from starspy.training.tuning.autotune import HyperparameterSearch, deadline_for

        allowed = self._options.autotune or 0
        deadline = deadline_for(self._began, allowed, vocabulary, self._settings)
        held_out = validation.corpus if validation else None
        search = HyperparameterSearch(dataset.corpus, held_out, vocabulary, self._settings, self._options, self._update)
        self._choose(search.best(self._overrides, self._initial, deadline, self._report))
        # If the final run is slower than its trial, it may exceed the limit by 5% rather than stop unfinished.
        self._seconds = max(deadline - time.monotonic(), 0) + 0.05 * allowed
        self._report.tuned(as_flags({**self._overrides, **self._chosen}))

    def _finisher(self, text: TextReport, validation: Dataset | None) -> Finisher:
        unseen = validation.corpus if validation else None
        old_lines = (self._update.old_sample or self._update.rehearsed) if self._update else None
        return Finisher(
            self._settings, text.summary.lines, self._initial, old_lines, unseen, "sparse" in self._overrides
        )

    def _worker_config(self, dataset: Dataset, vocabulary: Vocabulary) -> WorkerConfig:
        """Return the workers' configuration for a dataset, or raise InputError if it offers nothing to learn."""
        config = make_worker_config(dataset.corpus, vocabulary, self._settings, self._threads, self._update)
        if error := nothing_to_learn(config, dataset.name):
            raise error
        config = config.freezing(frozen_rows(self._initial, vocabulary, self._settings))
        if self._settings.freeze == "encoder" and not self._frozen:
            from starspy.training.networks import FrozenEncoder

            self._frozen = FrozenEncoder(vocabulary, self._settings, self._initial, self._options.runtime)
        return config._replace(runtime=self._options.runtime, embedded=self._frozen)

    def _run(
        self, backend: Backend, text: TextReport, validation: Dataset | None, finisher: Finisher | None
    ) -> Embeddings:
        """Make the last checks, say what is about to be trained on, and hand over to the trainer."""
        vocabulary, report, update = text.vocabulary, self._report, self._update
        config = self._worker_config(validation, vocabulary) if validation else None
        if self._checkpoint:
            self._checkpoint.check_settings(self._settings)
            self._checkpoint.chosen |= self._chosen.keys()
        if self._text.is_table and self._settings.train_mode == Mode.INPUT_TO_LABEL:
            for warning in column_warnings(text.summary.lines, vocabulary):
                report.warn(warning)
        for warning in [*text.warnings, *(validation.warnings if validation else [])]:
            report.warn(warning)
        for note in [*text.notes, *(validation.notes if validation else [])]:
            report.note(note)
        report.read(text.summary.lines, vocabulary.words, vocabulary.labels)
        if update and update.rehearsed:
            lines = counted(update.rehearsed.lines, "generated line" if update.generated else "old line")
            report.note(f"rehearsing {lines} beside them")
        report.detail(f"{len(backend.parameters.shared):,} rows of {self._settings.dim}")
        record = PendingSummary.of(text.summary, vocabulary, self._settings, self._initial, update)
        trainer = Trainer(backend, self._initial, self._options, report, config, record, self._checkpoint, finisher)
        return trainer.train(self._seconds)
