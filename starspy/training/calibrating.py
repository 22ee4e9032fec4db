"""A run's last step fits the model's probabilities. docs/probabilities.md gives the reasons for each way."""

from dataclasses import replace

import numpy as np

from starspy.config.modes import Mode
from starspy.config.schema import Settings
from starspy.evaluation.calibration import fit_calibration, score_spread
from starspy.model.calibration import Calibration
from starspy.model.embeddings import Embeddings
from starspy.model.encoders import encoder_for
from starspy.system.arrays import distinct, evenly_drawn
from starspy.text.corpus import Corpus
from starspy.text.spill import concatenate
from starspy.training.backends.threads import ThreadBackend
from starspy.training.epochs import diverged
from starspy.training.held_out import MAX_LINES, HeldOut, held_out_lines
from starspy.training.parameters import Parameters, initialise
from starspy.training.worker_config import WorkerConfig, make_worker_config

CATCH_UP_EPOCHS, CATCH_UP_RATE = 0.4, 0.4  # These are shares of the run's own.
PROBE_LINES = 128
SMALL_LINES, SMALL_WORK = 2000, 300_000_000  # That many numbers are summed in a few hundredths of a second.
# If an update leaves these as they were, its scores mean what the old model's did.
SCALE_SETTINGS = ("loss", "similarity", "temperature", "margin", "norm", "p")


class Calibrator:
    """A calibrator finds the calibration of a run's final rows. This one gives what it was told."""

    def __init__(self, calibration: Calibration | None = None) -> None:
        self._calibration = calibration

    def finish(self, parameters: Parameters, epochs: float, threads: int) -> Calibration | None:
        """Return the calibration of the rows, which have had that many epochs. The rows may change."""
        return self._calibration

    def undo(self) -> None:
        """Take back any change to the rows, so that a checkpoint can hold them."""


class ValidationCalibrator(Calibrator):
    """This calibrator fits to the validation text."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus.take(evenly_drawn(corpus.lines, min(corpus.lines, 2 * MAX_LINES)))

    def finish(self, parameters: Parameters, epochs: float, threads: int) -> Calibration | None:
        return fit_calibration(parameters.as_model([]), self._corpus, threads)


class TwinCalibrator(Calibrator):
    """A small text cannot spare any lines. A second model is trained on most of it, and fitted to the rest."""

    def __init__(self, config: WorkerConfig, lines: int, initial: Embeddings | None) -> None:
        held = held_out_lines(lines, max(lines // 5, 1), config.seed)
        self._config, self._initial, self._corpus = config._replace(held_out=held), initial, config.corpus.take(held)

    def finish(self, parameters: Parameters, epochs: float, threads: int) -> Calibration | None:
        twin = ThreadBackend.for_training(self._config, 1)
        initialise(twin.parameters, 1, self._initial)
        twin.total(0, max(round(epochs * twin.chunks), 1))
        is_usable = self._corpus.lines and twin.parameters.is_finite(1)
        return fit_calibration(twin.parameters.as_model([]), self._corpus, 1) if is_usable else None


class HeldOutCalibrator(Calibrator):
    """This calibrator fits to the lines that the epochs have skipped, and then lets the model catch up on them."""

    def __init__(self, held_out: HeldOut) -> None:
        self._held_out = held_out
        self._before: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []  # an array, some rows, their old values

    def finish(self, parameters: Parameters, epochs: float, threads: int) -> Calibration | None:
        model, (lines, rehearsed) = parameters.as_model([]), self._held_out
        calibration = fit_calibration(model, lines, threads)
        probe = rehearsed.take(evenly_drawn(rehearsed.lines, min(rehearsed.lines, PROBE_LINES)))
        before = score_spread(model, probe)
        self._catch_up(parameters, concatenate([lines, rehearsed]), epochs, threads)
        # Catching up can stretch or shrink all scores, most of all under the hinge loss with few labels.
        if calibration and before > 0 and (after := score_spread(model, probe)) > 0:
            return calibration._replace(inverse_temperature=calibration.inverse_temperature * before / after)
        return calibration

    def undo(self) -> None:
        for array, rows, values in self._before:
            array[rows] = values

    def _catch_up(self, parameters: Parameters, corpus: Corpus, epochs: float, threads: int) -> None:
        settings, vocabulary = parameters.settings, parameters.vocabulary
        rate = CATCH_UP_RATE * settings.lr
        passes = max(round(CATCH_UP_EPOCHS * epochs), 1)
        settings = replace(settings, epoch=passes, lr=rate, term_lr=min(settings.term_lr, rate))
        # The negatives come from these lines too, so no other rows can change but the encoder's own.
        used = distinct(corpus.bags.ids).astype(np.int64)
        parts = parameters.layout.items()
        rows = np.concatenate([it.start + used if name in ("left", "right") else np.r_[it] for name, it in parts])
        arrays = [parameters.matrix, *(() if parameters.accumulators is None else parameters.accumulators)]
        self._before = [(array, rows, array[rows]) for array in arrays]
        backend = ThreadBackend(make_worker_config(corpus, vocabulary, settings, 1), parameters, threads)
        backend.total(0, passes * backend.chunks)
        if not np.isfinite(parameters.matrix[rows]).all():
            raise diverged()


def needs_calibration(settings: Settings) -> bool:
    """Return whether a run with these settings is to be calibrated. Word vectors have nothing to predict."""
    return settings.calibrate and settings.train_mode != Mode.CONTEXT_TO_WORD


def inherited_calibration(initial: Embeddings | None, settings: Settings, lines: int) -> Calibration | None:
    """Return the calibration that an update keeps. A few new lines would be no fair sample of all the lines."""
    if not (initial and initial.summary and settings.update and lines <= initial.summary.lines):
        return None
    is_alike = all(getattr(settings, name) == getattr(initial.settings, name) for name in SCALE_SETTINGS)
    return initial.calibration if is_alike else None


def is_small(config: WorkerConfig) -> bool:
    """Return whether the run is so short that it can be done twice."""
    settings, corpus = config.settings, config.corpus
    rows = (len(corpus.bags.ids) * (1 + encoder_for(settings).parameter_rows)) * max(settings.epoch, 1)
    return corpus.lines < 20 or (
        corpus.lines <= SMALL_LINES and (rows + 100 * config.vocabulary.rows) * settings.dim <= SMALL_WORK
    )
