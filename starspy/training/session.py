"""From flags to a trained and saved model."""

import math
import os
import time
from dataclasses import replace
from typing import Any

from starspy import subwords
from starspy._native import kernels
from starspy.config import Options, Source, Typed
from starspy.errors import counted
from starspy.flags import as_flags
from starspy.formats.tensors import Contents
from starspy.inputs import Input, check_one_reader
from starspy.machine import thread_count
from starspy.model import Embeddings
from starspy.reading import Dataset, read_training, read_validation
from starspy.reporting import Reporter
from starspy.training.checkpoint import check_settings, checkpoint_path, open_checkpoint
from starspy.training.choices import choose_settings, open_start
from starspy.training.plan import Plan, make_plan, obstacle
from starspy.training.preflight import check_run, overflow_folder
from starspy.training.preset import Shape, strong
from starspy.training.run import Run
from starspy.training.workers import Team, Workers
from starspy.vocabulary import Vocabulary


def train(source: Source, typed: Typed, options: Options, report: Reporter) -> Embeddings:
    session = Session(source, typed, options, report)
    return session.train_here() if options.ray is None else session.train_on_cluster()


class Session:
    def __init__(self, source: Source, typed: Typed, options: Options, report: Reporter) -> None:
        """Checks all that can be checked before any work."""
        self._began, self._seconds = time.monotonic(), math.inf
        self._typed, self._options, self._report = typed, options, report
        self._threads = thread_count(options.thread)
        self._text, self._held_out = Input(source, options.parts), None
        if options.validation_file is not None:
            self._held_out = Input(options.validation_file, options.parts, "the given validation text")
        check_one_reader(self._text, self._held_out)
        check_run(options, [*self._text.paths, *(self._held_out.paths if self._held_out else [])])
        self._folder = overflow_folder(options)
        self._start = None if options.init_model is None else open_start(options.init_model, typed, report)
        self._settings = choose_settings(typed, self._start, self._wants_preset)
        if self._settings.subwords and not (self._start and self._start.vocabulary.pieces):
            subwords.library()
        self._resumed = self._checkpoint_to_resume()
        report.debug(
            f"{kernels.in_use()} kernels, {counted(self._threads, 'thread')}; {as_flags(vars(self._settings))}"
        )

    def train_here(self) -> Embeddings:
        options, start = self._options, self._start
        if options.autotune:
            from starspy.training import autotune

            autotune.library()
        if options.cache_dir is None:
            known = start.vocabulary if start else None
            dataset, vocabulary = read_training(self._text, self._settings, self._threads, known, self._folder)
        else:
            from starspy.cache import read_cached

            dataset, vocabulary = read_cached(
                self._text, self._settings, self._threads, start, options.cache_dir, self._report
            )
        validation = self._read_validation(vocabulary)
        chosen = (
            self._apply_preset(Shape.of(dataset.corpus, vocabulary.entries), vocabulary) if self._wants_preset else {}
        )
        plan = self._plan(dataset, vocabulary)
        if options.autotune:
            self._tune(dataset, validation, vocabulary, chosen)
            plan, validation = self._plan(dataset, vocabulary), None
        team = Workers.for_training(plan, vocabulary, self._threads, matrices=2 if validation else 1)
        return self._run(team, dataset.corpus.lines, dataset.notes, validation)

    def train_on_cluster(self) -> Embeddings:
        from starspy.cluster.driver import Cluster, connected

        with connected(self._options):
            cluster = Cluster(self._text, self._settings, self._options, self._report)
            vocabulary, shape, notes = cluster.read(self._start.vocabulary if self._start else None)
            validation = self._read_validation(vocabulary)
            if self._wants_preset:
                self._apply_preset(shape, vocabulary)
            cluster.prepare(self._settings)
            return self._run(cluster, shape.lines, notes, validation)

    def _run(self, team: Team, lines: int, notes: list[str], validation: Dataset | None) -> Embeddings:
        vocabulary, report = team.parameters.vocabulary, self._report
        plan = self._plan(validation, vocabulary) if validation else None
        if self._resumed:
            check_settings(self._resumed, checkpoint_path(self._options.model or ""), self._settings)
        for note in [*notes, *(validation.notes if validation else [])]:
            report.note(note)
        report.read(lines, vocabulary.words, vocabulary.labels)
        report.detail(f"{len(team.parameters.shared):,} rows of {self._settings.dim}")
        return Run(team, plan, self._options, report).train(self._start, self._resumed, self._seconds)

    def _plan(self, dataset: Dataset, vocabulary: Vocabulary) -> Plan:
        plan = make_plan(dataset.corpus, vocabulary, self._settings, self._threads)
        if error := obstacle(plan, vocabulary, dataset.name):
            raise error
        return plan

    def _read_validation(self, vocabulary: Vocabulary) -> Dataset | None:
        if self._held_out is None:
            return None
        return read_validation(self._held_out, vocabulary, self._settings, self._threads, self._folder)

    @property
    def _wants_preset(self) -> bool:
        return self._options.preset == "strong" or bool(self._options.autotune)

    def _apply_preset(self, shape: Shape, vocabulary: Vocabulary) -> dict[str, Any]:
        chosen = strong(shape, vocabulary, self._settings, self._typed)
        self._settings = replace(self._settings, **chosen)
        self._report.note(f"-preset strong chose: {as_flags(chosen)}")
        return chosen

    def _tune(self, dataset: Dataset, validation: Dataset | None, vocabulary: Vocabulary, preset: Typed) -> None:
        """Sets the best settings, and the time that is left to train with them."""
        from starspy.training.autotune import Search, deadline_for

        allowed = self._options.autotune or 0
        deadline = deadline_for(self._began, allowed, vocabulary, self._settings)
        held_out = validation.corpus if validation else None
        search = Search(dataset.corpus, held_out, vocabulary, self._settings, self._options)
        found = search.best(self._typed, self._start, deadline, self._report)
        self._settings = replace(self._settings, **found)
        # Should the last run be slower than its trial, it may overstay a little rather than stop short.
        self._seconds = max(deadline - time.monotonic(), 0) + 0.05 * allowed
        self._report.tuned({**self._typed, **preset, **found})

    def _checkpoint_to_resume(self) -> Contents | None:
        if not self._options.resume or self._options.model is None:
            return None
        if not os.path.exists(path := checkpoint_path(self._options.model)):
            self._report.note(f"there is no {path}, so training starts from the beginning")
            return None
        contents = open_checkpoint(path)
        if not self._wants_preset:  # whose choice has to wait for the data
            check_settings(contents, path, self._settings)
        return contents
