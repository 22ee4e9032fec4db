"""From flags to a trained and saved model."""

import os

from starspy._native import kernels
from starspy.config import Options, Settings, Source, Typed
from starspy.errors import SettingError, counted
from starspy.flags import show, spell
from starspy.formats.saving import model_paths, save_model
from starspy.formats.tensors import Contents
from starspy.inputs import Input, check_one_reader
from starspy.machine import thread_count
from starspy.model import Embeddings
from starspy.outputs import check_outputs
from starspy.reading import Dataset, read_training, read_validation
from starspy.reporting import Reporter
from starspy.training.checkpoint import Checkpoint, checkpoint_path, open_checkpoint
from starspy.training.epochs import Epochs, Progress, diverged
from starspy.training.hot_rows import find_hot_rows
from starspy.training.parameters import allocate, initialise, is_finite, require_memory, shared_rows
from starspy.training.plan import make_plan
from starspy.training.warm_start import open_start
from starspy.training.workers import Workers
from starspy.vocabulary import Vocabulary


def train(source: Source, typed: Typed, options: Options, report: Reporter) -> Embeddings:
    threads = thread_count(options.thread)
    text, held_out = Input(source, options.parts), None
    if options.validation_file is not None:
        held_out = Input(options.validation_file, options.parts, "the given validation text")
    check_one_reader(text, held_out)
    _check_outputs(options, [*text.paths, *(held_out.paths if held_out else [])])
    start, settings = (None, Settings(**typed)) if options.init_model is None else open_start(options.init_model, typed)
    resumed = _checkpoint_to_resume(options, settings, report)
    report.debug(" ".join(f"{spell(name)} {show(value)}" for name, value in vars(settings).items()))

    dataset, vocabulary = read_training(text, settings, threads, start.vocabulary if start else None)
    validation = read_validation(held_out, vocabulary, settings, threads) if held_out else None
    run = Run(dataset, validation, vocabulary, settings, options, report)
    run.begin(start, resumed)
    return run.finish()


def _check_outputs(options: Options, inputs: list[str]) -> None:
    if options.model is None:
        if options.resume or options.save_every_epoch:
            raise SettingError("-resume and -saveEveryEpoch need -model, the file to save to")
        return
    check_outputs([options.model], inputs)
    if os.path.exists(options.model) and not os.path.isfile(options.model):
        raise SettingError(f"-model must name an ordinary file, which {options.model} is not")
    check_outputs([*model_paths(options.model, options.tsv)[:-1], checkpoint_path(options.model)], inputs)
    if options.save_every_epoch and options.save_temp_model:
        prefix = os.path.realpath(options.model) + "_epoch"
        check_outputs([path for path in inputs if os.path.realpath(path).startswith(prefix)], inputs)


def _checkpoint_to_resume(options: Options, settings: Settings, report: Reporter) -> Contents | None:
    if not options.resume or options.model is None:
        return None
    if os.path.exists(path := checkpoint_path(options.model)):
        return open_checkpoint(path, settings)
    report.note(f"there is no {path}, so training starts from the beginning")
    return None


class Run:
    """One training run over text that has been read."""

    def __init__(
        self,
        dataset: Dataset,
        validation: Dataset | None,
        vocabulary: Vocabulary,
        settings: Settings,
        options: Options,
        report: Reporter,
    ) -> None:
        self._vocabulary, self._settings, self._options, self._report = vocabulary, settings, options, report
        self._threads = threads = thread_count(options.thread)
        datasets = [dataset, validation] if validation else [dataset]
        plan, *other_plans = [make_plan(each, vocabulary, settings, threads) for each in datasets]
        rows = shared_rows(vocabulary, settings)
        require_memory(rows * len(datasets), settings, plan.batch_size, threads)  # validation keeps the best rows
        for each in datasets:
            for note in each.census.notes():
                report.note(note)
        report.note(
            f"training on {counted(dataset.corpus.lines, 'line')}, "
            f"{counted(vocabulary.words, 'word')} and {counted(vocabulary.labels, 'label')}"
        )
        hot = find_hot_rows(plan, rows, threads) if threads > 1 else None
        self._parameters = allocate(vocabulary, settings, threads * hot.rows_per_thread if hot else 0)
        self._workers = Workers(plan, self._parameters, threads, hot)
        self._validators = Workers(other_plans[0].without_learning(), self._parameters, threads) if validation else None
        self._progress = Progress()
        self._checkpoint = Checkpoint(checkpoint_path(options.model or ""), vocabulary, [it.corpus for it in datasets])
        report.detail(f"{rows:,} rows of {settings.dim}, {counted(threads, 'thread')}")
        report.debug(
            f"{kernels.in_use()} kernels; {counted(plan.chunks, 'chunk')} of {counted(plan.chunk_size, 'visit')}; "
            f"each thread copies {counted(len(hot.rows) if hot else 0, 'row')}"
        )

    def begin(self, start: Embeddings | None, resumed: Contents | None) -> None:
        if resumed:
            self._progress = self._checkpoint.restore(resumed, self._parameters)
            self._report.note(f"resuming from {self._checkpoint.path}")
        else:
            initialise(self._parameters, self._vocabulary, self._settings, self._threads, start)

    def finish(self) -> Embeddings:
        options, report = self._options, self._report
        try:
            self._train()
            model = self._best_model()
            if options.model is not None:
                save_model(model, options.model, options.tsv, self._threads)
        except KeyboardInterrupt:
            if options.model is not None:
                self._checkpoint.save(self._model(), self._parameters, self._progress)
                report.note(
                    f"interrupted; saved {self._checkpoint.path}. To go on, repeat the command with -resume true"
                )
            raise
        if options.model is not None:
            self._checkpoint.remove()
            report.note(f"saved {' and '.join(reversed(model_paths(options.model, options.tsv)))}")
        report.detail("done")
        return model

    def _train(self) -> None:
        epochs = Epochs(self._workers, self._validators, self._parameters, self._progress, self._report)
        self._report.detail("training starts")
        self._report.start(self._workers.plan.corpus.lines)
        try:
            epochs.run(self._save_epoch if self._options.save_every_epoch else None)
        finally:
            self._report.stop()
        self._report.detail("training ends")

    def _model(self) -> Embeddings:
        parameters = self._parameters
        if not is_finite(parameters, self._settings.dim, self._threads):
            raise diverged()
        return Embeddings(self._settings, self._vocabulary, parameters.left, parameters.right, self._progress.history)

    def _best_model(self) -> Embeddings:
        progress, model = self._progress, self._model()
        if progress.best_rows is None:
            return model
        self._report.note(f"keeping the model with the least validation loss, number {progress.best_epoch}")
        left = progress.best_rows[: len(model.left)]
        right = left if model.right is model.left else progress.best_rows[len(left) :]
        return Embeddings(model.settings, model.vocabulary, left, right, model.history)

    def _save_epoch(self, epoch: int) -> None:
        options, model = self._options, self._model()
        path = f"{options.model}_epoch{epoch}" if options.save_temp_model else f"{options.model}"
        self._checkpoint.save(model, self._parameters, self._progress)
        save_model(model, path, options.tsv, self._threads)
