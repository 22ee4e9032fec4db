"""A run's last step fits the model's probabilities. docs/probabilities.md gives the reasons for each way."""

from dataclasses import replace

import numpy as np

from starspy.config.modes import Mode
from starspy.config.schema import Settings
from starspy.evaluation.calibration import fit_calibration
from starspy.model.calibration import Calibration
from starspy.model.embeddings import Embeddings
from starspy.model.encoders import encoder_for
from starspy.system.arrays import Doubles, Indices
from starspy.text.corpus import Corpus
from starspy.training.backends.threads import ThreadBackend
from starspy.training.epochs import diverged
from starspy.training.held_out import held_out_lines
from starspy.training.parameters import Parameters, initialise
from starspy.training.worker_config import WorkerConfig, make_worker_config

CATCH_UP_EPOCHS = 0.6  # as a share of the run's own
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
        self._corpus = corpus

    def finish(self, parameters: Parameters, epochs: float, threads: int) -> Calibration | None:
        return fit_calibration(parameters.as_model([]), self._corpus, threads)


class TwinCalibrator(Calibrator):
    """A small text cannot spare any lines. A second model is trained on most of it, and fitted to the rest."""

    def __init__(self, config: WorkerConfig, lines: int, initial: Embeddings | None) -> None:
        held = held_out_lines(lines, max(lines // 5, 2), config.settings)
        self._config, self._initial, self._corpus = config._replace(held_out=held), initial, config.corpus.take(held)

    def finish(self, parameters: Parameters, epochs: float, threads: int) -> Calibration | None:
        twin = ThreadBackend.for_training(self._config, 1)
        initialise(twin.parameters, 1, self._initial)
        twin.total(0, max(round(epochs * twin.chunks), 1))
        is_usable = self._corpus.lines and twin.parameters.is_finite(1)
        return fit_calibration(twin.parameters.as_model([]), self._corpus, 1) if is_usable else None


class HeldOutCalibrator(Calibrator):
    """This calibrator fits to the lines that the epochs have skipped, and then lets the model catch up on them."""

    def __init__(self, corpus: Corpus, all_lines: int) -> None:
        self._corpus, self._share = corpus, corpus.lines / all_lines
        self._before: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []  # an array, some rows, their old values

    def finish(self, parameters: Parameters, epochs: float, threads: int) -> Calibration | None:
        calibration = fit_calibration(parameters.as_model([]), self._corpus, threads)
        # The negatives come from these lines too, so no other rows can change but the encoder's own.
        rows, shares = self._shares_of_uses(parameters)
        arrays = [parameters.matrix, *(() if parameters.accumulators is None else parameters.accumulators)]
        self._before = [(array, rows, array[rows]) for array in arrays]
        scales = np.zeros(len(parameters.matrix), np.float32)
        scales[rows] = shares if parameters.step_scales is None else shares * parameters.step_scales[rows]
        settings = replace(parameters.settings, epoch=max(round(CATCH_UP_EPOCHS * epochs), 1))
        config = make_worker_config(self._corpus, parameters.vocabulary, settings, 1)
        ThreadBackend(config, parameters._replace(step_scales=scales), threads).total(0, settings.epoch * config.chunks)
        if not np.isfinite(parameters.matrix[rows]).all():
            raise diverged()
        return calibration

    def undo(self) -> None:
        for array, rows, values in self._before:
            array[rows] = values

    def _shares_of_uses(self, parameters: Parameters) -> tuple[Indices, Doubles]:
        """Return the rows that these lines use, and the lines' share of each row's uses, which scales its steps.

        So a word that only they have is learnt in full, while the rows on which the calibration rests hardly move.
        """
        vocabulary, all_rows, all_shares = parameters.vocabulary, [], []
        used, uses = np.unique(self._corpus.bags.ids, return_counts=True)
        shares, is_entry = np.maximum(1 / uses**2, self._share), used < vocabulary.entries  # Only entries have counts.
        shares[is_entry] = uses[is_entry] / np.maximum(vocabulary.counts[used[is_entry]], uses[is_entry])
        for name, part in parameters.layout.items():
            is_side = name in ("left", "right")
            all_rows.append(part.start + used.astype(np.int64) if is_side else np.arange(part.start, part.stop))
            all_shares.append(shares if is_side else np.full(part.stop - part.start, self._share))
        return np.concatenate(all_rows), np.concatenate(all_shares)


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
