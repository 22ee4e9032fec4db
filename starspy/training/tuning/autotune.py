"""-autotune lets Optuna search the training flags within a time limit, starting from the preset."""

import math
import time
from dataclasses import replace
from typing import Any

import numpy as np

from starspy.config.flags import as_flags
from starspy.config.modes import Mode
from starspy.config.schema import Options, Overrides, Settings
from starspy.errors import InputError, TrainingError
from starspy.model.embeddings import Embeddings
from starspy.model.encoders import encoder_for
from starspy.system.extras import require
from starspy.system.machine import thread_count
from starspy.system.reporting import Reporter
from starspy.text.corpus import Corpus
from starspy.text.vocabulary import Vocabulary
from starspy.training.backends.threads import ThreadBackend
from starspy.training.continual.update import Update
from starspy.training.held_out import held_out_lines
from starspy.training.parameters import frozen_rows
from starspy.training.trainer import Trainer
from starspy.training.tuning.validation import ValidationScorer
from starspy.training.worker_config import make_worker_config

HELD_OUT_SHARE = 0.1
MAX_HELD_OUT = 5000
# These flags may be so many times lower or higher than the preset's value.
SCALED = {"lr": 8, "epoch": 4, "temperature": 2, "margin": 4, "batch_size": 4, "neg_search_limit": 4, "dim": 2, "ws": 2}
# These flags range from 0 to the given value.
RANGES = {"dropout_lhs": 0.7, "dropout_rhs": 0.7, "neg_power": 1.0, "dropout_hidden": 0.7}
SAVE_RATE = 2.5e7  # the numbers that are saved in a second, with the .tsv
FINAL_RUN_FACTOR = 1.4  # The final run trains on the held-out lines too, and a machine's speed varies.


def import_optuna() -> Any:
    """Import Optuna, or raise an error that says how to install it."""
    return require("optuna", "autotune", "-autotune")


def deadline_for(began: float, seconds: float, vocabulary: Vocabulary, settings: Settings) -> float:
    """Return the time at which training must end for the model to be saved within the limit."""
    return began + seconds - 0.2 - vocabulary.rows * settings.dim / SAVE_RATE


class ProgressWatcher(Reporter):
    """This reporter prints nothing, and remembers what fraction of a trial is done."""

    fraction = 0.0

    def progress(self, fraction: float, pairs: int, loss: float) -> None:
        self.fraction = fraction


class HyperparameterSearch:
    """This search trains a model for each trial, and scores it by the mean reciprocal rank on held-out lines."""

    def __init__(
        self,
        corpus: Corpus,
        held_out: Corpus | None,
        vocabulary: Vocabulary,
        base: Settings,
        options: Options,
        update: Update | None,
    ) -> None:
        """Use the given held-out lines or, without them, hold out a sample of the corpus."""
        self._update = update
        rng = np.random.default_rng(base.seed)
        if held_out is None:
            if corpus.lines < 20:
                raise InputError("-autotune needs 20 usable lines to hold some out, or a -validationFile")
            held, count = np.zeros(corpus.lines, bool), min(round(HELD_OUT_SHARE * corpus.lines), MAX_HELD_OUT)
            held[held_out_lines(corpus.lines, count, base)] = True
            corpus, held_out = corpus.only(~held), corpus.only(held)
        held_out = held_out.only(_sample(rng, held_out.lines, 2 * MAX_HELD_OUT))
        self._corpus, self._validation = corpus, ValidationScorer(held_out, vocabulary, base)
        self._vocabulary, self._base, self._threads = vocabulary, base, thread_count(options.thread)

    def best(self, overrides: Overrides, start: Embeddings | None, deadline: float, report: Reporter) -> dict[str, Any]:
        """Return the flags that scored best, early enough to train with them once more before the deadline."""
        optuna = import_optuna()
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        space = self._space(optuna.distributions, {*overrides, *(["dim"] if start else [])})
        sampler = optuna.samplers.TPESampler(seed=self._base.seed % 2**32, n_startup_trials=4)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        best: dict[str, Any] = {name: getattr(self._base, name) for name in space}
        study.enqueue_trial(best)
        best_score, best_time = -1.0, 0.0
        while (left := deadline - time.monotonic() - FINAL_RUN_FACTOR * best_time) > 1.2 * best_time:
            trial, began = study.ask(space), time.monotonic()
            values: dict[str, Any] = {
                name: float(f"{it:.3g}") if isinstance(it, float) else it for name, it in trial.params.items()
            }
            if "dim" in values and self._base.operator == "complex":
                values["dim"] += values["dim"] % 2
            allowed = min(left, (deadline - began) / (1 + FINAL_RUN_FACTOR)) / (1.2 if best_time else 3)
            score, done = self._run_trial(replace(self._base, **values), start, allowed)
            study.tell(trial, score)
            if done >= 1 and score > best_score:
                best, best_score, best_time = values, score, time.monotonic() - began
                report.note(f"trial {trial.number + 1}: MRR {score:.4f} with {as_flags(values)}")
            elif 0 < done < 1 and best_score < 0 and "epoch" in space:  # The trial was too slow for the time given.
                best["epoch"] = max(1, int(values["epoch"] * done / 2))
                if best["epoch"] == values["epoch"]:
                    break
                study.enqueue_trial(best)
            elif (done < 1 and best_score < 0 < done) or not space:
                break
        report.note(f"{len(study.trials)} trials" + ("; none finished in time" if best_score < 0 else ""))
        return best

    def _space(self, distributions: Any, fixed: set[str]) -> dict[str, Any]:
        """Return Optuna's distribution for each flag that is not fixed and has an effect on this run."""
        base, space = self._base, {}
        matters = {
            "temperature": base.loss == "softmax" and encoder_for(base).sums_rows,
            "margin": base.loss != "softmax" and base.margin > 0,
            "lr": base.lr > 0,
            "ws": base.train_mode == Mode.CONTEXT_TO_WORD,
            "dropout_lhs": not base.triples,
            "dropout_rhs": base.documents and base.train_mode != Mode.CONTEXT_TO_WORD,
            "neg_power": base.neg_power is not None,
            "dropout_hidden": "dropout_hidden" in encoder_for(base).defaults,
        }
        for name in [name for name in (*SCALED, *RANGES) if name not in fixed and matters.get(name, True)]:
            value = getattr(base, name)
            if name in RANGES:
                space[name] = distributions.FloatDistribution(0, max(RANGES[name], value))
            elif isinstance(value, int):
                low = 1 if name == "epoch" else math.ceil(value / SCALED[name])
                space[name] = distributions.IntDistribution(low, max(value, 1) * SCALED[name], log=name != "epoch")
            else:
                space[name] = distributions.FloatDistribution(value / SCALED[name], value * SCALED[name], log=True)
        return space

    def _run_trial(self, settings: Settings, start: Embeddings | None, seconds: float) -> tuple[float, float]:
        """Train with those settings, and return the score and the fraction of the run that there was time for."""
        config = make_worker_config(self._corpus, self._vocabulary, settings, self._threads, self._update)
        config = config.freezing(frozen_rows(start, self._vocabulary, settings))
        watcher = ProgressWatcher()
        try:
            backend = ThreadBackend.for_training(config, self._threads)
            model = Trainer(backend, start, Options(thread=self._threads), watcher).train(seconds)
        except TrainingError:  # The trial diverged, or does not fit in memory.
            return 0, 0
        return self._validation.score(model, self._threads), watcher.fraction


def _sample(rng: np.random.Generator, size: int, count: int) -> np.ndarray:
    """Return a mask that selects `count` of `size` items at random, or all if there are fewer."""
    chosen = np.zeros(size, bool)
    chosen[rng.choice(size, min(count, size), replace=False)] = True
    return chosen
