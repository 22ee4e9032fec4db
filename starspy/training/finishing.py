"""After the epochs, a run learns any sparse term, and fits its weight and the model's probabilities to unseen lines.

docs/probabilities.md gives the reasons for each way of getting such lines.
"""

import math
from dataclasses import replace

from starspy.config.flags import as_flags
from starspy.config.modes import Mode
from starspy.config.schema import Settings
from starspy.evaluation.calibration import fit_calibration
from starspy.model.calibration import Calibration
from starspy.model.embeddings import Embeddings
from starspy.model.encoders import encoder_for
from starspy.model.sparse import Kind, SparseTerm
from starspy.system.machine import Runtime
from starspy.system.reporting import Reporter
from starspy.text.corpus import Corpus
from starspy.training.backends.threads import ThreadBackend
from starspy.training.catch_up import CatchUp
from starspy.training.held_out import SetAside, held_out_count, held_out_lines, set_aside
from starspy.training.parameters import Parameters, initialise
from starspy.training.worker_config import WorkerConfig

SMALL_LINES, SMALL_WORK = 2000, 300_000_000  # That many numbers are summed in a few hundredths of a second.
# If an update leaves these as they were, its scores mean what the old model's did.
SCALE_SETTINGS = ("loss", "similarity", "temperature", "margin", "norm", "p", "sparse")
DEFAULT_WEIGHT = 0.5


class Finisher:
    """A finisher says which lines it needs before the epochs, and turns their rows into the finished model."""

    def __init__(
        self,
        settings: Settings,
        lines: int,
        initial: Embeddings | None,
        old_lines: Corpus | None,
        validation: Corpus | None,
        insists: bool,
    ) -> None:
        """Plan for that many lines, beside any `old_lines` of an update.

        Unless the user `insists`, a sparse term that does not help is dropped.
        """
        self._settings, self._lines, self._initial, self._validation = settings, lines, initial, validation
        self._old, self._old_lines = initial if settings.update else None, old_lines
        has_old_term = bool(self._old and self._old.sparse)
        self._insists = insists or has_old_term
        self.learns_term = settings.sparse and (self._insists or not self._old)
        self._calibrates = settings.calibrate and settings.train_mode != Mode.CONTEXT_TO_WORD
        self._inherits = self.learns_term == has_old_term and _keeps_scale(self._old, settings, lines)
        self._aside, self._runtime = SetAside(None, None), Runtime()
        self._twin: WorkerConfig | None = None
        self._catch_up: CatchUp | None = None

    def held_out_count(self, labels: int) -> int | None:
        """Return how many lines the epochs should skip, or None if no training lines are needed for a fit."""
        is_needed = (self._calibrates or self.learns_term) and not (self._validation or self._inherits)
        return held_out_count(self._lines, labels, self._settings) if is_needed else None

    def prepare(self, config: WorkerConfig) -> WorkerConfig:
        """Set aside the lines that are needed of a text in this process, and return the configuration of the epochs."""
        count, held = self.held_out_count(config.vocabulary.labels), None
        if count is not None and _is_small(config):  # It cannot spare any lines, so a twin does without them.
            held = held_out_lines(self._lines, max(self._lines // 5, 2), self._settings)
            self._twin = config._replace(held_out=held)
        elif count:
            config = config._replace(held_out=(held := held_out_lines(self._lines, count, self._settings)))
        self.take(set_aside(config.corpus, self._lines, held, self.learns_term), config)
        self._runtime = config.runtime
        return config

    def take(self, aside: SetAside, config: WorkerConfig | None = None) -> None:
        """Keep the lines that have been set aside."""
        self._aside = aside
        self._catch_up = CatchUp(aside.held_out, self._lines, config) if aside.held_out and not self._twin else None

    def finish(
        self, parameters: Parameters, model: Embeddings, epochs: float, threads: int, report: Reporter
    ) -> Embeddings:
        """Return the model, which views the parameters, with its sparse term and calibration. Its rows may change."""
        unseen, model = self._validation or self._aside.held_out, replace(model, runtime=self._runtime)
        judged = self._trained_twin(epochs) if self._twin else model
        term = self._fitted_term(judged or model, unseen if judged else None, threads, report)
        calibration: Calibration | None = None
        if self._calibrates and self._inherits and not self._validation and self._old:
            calibration = self._old.calibration
        elif self._calibrates and judged and unseen and (epochs or term):
            calibration = fit_calibration(replace(judged, sparse=term), unseen, threads)
        if self._catch_up and epochs:
            self._catch_up.run(parameters, epochs, threads)
        if term and self._aside.held_out:
            from starspy.training.sparse import learn_term

            term = learn_term(self._aside.held_out, model.vocabulary, self._settings, term, threads)
        if self.learns_term and not self._insists:
            reason = "" if term else ", as held-out lines show no gain"
            chooser = "the frozen encoder's run" if self._settings.freeze == "encoder" else "-preset strong"
            report.note(f"{chooser} chose: {as_flags({'sparse': bool(term)})}{reason}")
        settings = replace(model.settings, sparse=bool(term))
        return replace(model, settings=settings, sparse=term, calibration=calibration)

    def undo(self) -> None:
        """Take back any change to the rows."""
        if self._catch_up:
            self._catch_up.undo()

    def _trained_twin(self, epochs: float) -> Embeddings | None:
        """Return a second model that has skipped the held-out lines, or None if it has diverged."""
        assert self._twin
        twin = ThreadBackend.for_training(self._twin, 1)
        initialise(twin.parameters, 1, self._initial)
        twin.total(0, max(round(epochs * twin.chunks), 1))
        return replace(twin.parameters.as_model([]), runtime=self._runtime) if twin.parameters.is_finite(1) else None

    def _fitted_term(
        self, model: Embeddings, unseen: Corpus | None, threads: int, report: Reporter
    ) -> SparseTerm | None:
        """Learn the sparse term, and return it with its weight, or None if it is not wanted or does not help."""
        if not self._aside.sample:
            return None
        from starspy.evaluation.sparse_weight import fit_sparse_weight
        from starspy.training.sparse import carried_over, learn_term

        earlier = carried_over(self._old, model.vocabulary) if self._old else None
        term = learn_term(self._aside.sample, model.vocabulary, self._settings, earlier, threads, self._old_lines)
        fit = fit_sparse_weight(model, term, unseen, threads) if unseen else None
        report.detail(f"learnt a sparse term of {len(term.frequencies):,} features from {term.lines:,} texts")
        weight = fit.weight if fit else earlier.weight if earlier else DEFAULT_WEIGHT
        if term.kind == Kind.DOCUMENTS:  # They always keep the term, since only it can find a word that is new.
            return replace(term, weight=max(weight, _least_weight(term.lines)))
        return replace(term, weight=weight) if self._insists or (fit and fit.helps) else None


def _least_weight(documents: int) -> float:
    """Return a floor for BM25's weight. Held-out lines of a few documents flatter vectors that know little else."""
    return 2 * math.sqrt(min(1000 / documents, 1))


def _keeps_scale(old: Embeddings | None, settings: Settings, lines: int) -> bool:
    """Return whether an update keeps the old model's fits. A few new lines would be no fair sample of all the lines."""
    if not (old and old.summary and old.calibration and lines <= old.summary.lines):
        return False
    return all(getattr(settings, name) == getattr(old.settings, name) for name in SCALE_SETTINGS)


def _is_small(config: WorkerConfig) -> bool:
    """Return whether the run is so short that it can be done twice."""
    settings, corpus = config.settings, config.corpus
    if encoder_for(settings).is_network:  # Its few lines are too precious to be learnt from only briefly.
        return corpus.lines <= (SMALL_LINES if settings.freeze == "encoder" else SMALL_LINES // 2)
    rows = (len(corpus.bags.ids) * (1 + encoder_for(settings).parameter_rows)) * max(settings.epoch, 1)
    return corpus.lines < 20 or (
        corpus.lines <= SMALL_LINES and (rows + 100 * config.vocabulary.rows) * settings.dim <= SMALL_WORK
    )
