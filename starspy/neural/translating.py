"""This module trains and runs a translator, for callers that have only arrays."""

from collections.abc import Callable
from functools import partial
from typing import cast

import torch
from torch import nn

from starspy.config.schema import Settings
from starspy.neural import beam
from starspy.neural.devices import device_of, run, seeded
from starspy.neural.layers import Module
from starspy.neural.likelihood import losses
from starspy.neural.networks import new_network
from starspy.neural.optimiser import Optimiser, warmed_up
from starspy.neural.translator import Translator
from starspy.system.arrays import Floats, row_width
from starspy.system.machine import Runtime
from starspy.text.corpus import Bags

HIDING = 0.2  # Under -copy, this share of the words that could be copied are treated as unknown in training.


class TranslationLearner:
    """Adam steps the network and all rows, since each row is scored at every step."""

    def __init__(
        self,
        settings: Settings,
        tokens: int,
        adam: Callable[[Module, Runtime, nn.Parameter], Optimiser],
        runtime: Runtime,
    ) -> None:
        """`adam` gives the optimiser of a network and its rows, whose third moment holds their average."""
        self._settings, self._runtime, self._translator = settings, runtime, cast(Translator, new_network(settings))
        self._rows = nn.Parameter(torch.empty(tokens, row_width(settings.dim), device=device_of(runtime)))
        self.optimiser = adam(self._translator, runtime, self._rows)

    def learn(self, sources: Bags, targets: Bags, rate: float, step: int, steps: int) -> float:
        """Take one of the run's steps, and return the negative log likelihood of the targets."""
        settings, hiding = self._settings, HIDING if self._settings.copy and not self._settings.subwords else 0

        @seeded((settings.seed * 1_000_003 + step) % 2**64, self._rows.device)
        def take_step() -> float:
            loss, spread = losses(self._translator, self._rows[:, : settings.dim], sources, targets, hiding)
            torch.autograd.backward(loss.lerp(spread, settings.label_smoothing) / (len(targets.ids) + len(targets)))
            self.optimiser.step(warmed_up(rate, step, steps, settings.warmup), step)
            return loss.item()

        return run(take_step, self._runtime)

    def measure(self, sources: Bags, targets: Bags) -> float:
        """Return the negative log likelihood of the targets. The learner takes no steps after this."""
        rows = self._rows[:, : self._settings.dim]
        return run(partial(_loss, self._translator.eval(), rows, sources, targets), self._runtime)

    def average(self, count: int, is_last: bool) -> None:
        """Add the weights to their mean, which is then one of `count`. The last mean replaces the weights."""
        weights, mean = self.optimiser.weights, self.optimiser.moments[2]
        run(partial(mean.lerp_, weights, 1 / count), self._runtime)
        if is_last:
            run(partial(weights.copy_, mean), self._runtime)


class TrainedTranslator:
    """This searches for targets, and scores given ones."""

    def __init__(self, translator: Translator, rows: Floats, runtime: Runtime) -> None:
        self._translator, self._runtime = translator, runtime
        self._rows = torch.from_numpy(rows.copy()).to(runtime.device)

    def search(self, sources: Bags, limits: list[int], width: int, penalty: float) -> list[list[beam.Hypothesis]]:
        return run(partial(beam.search, self._translator, self._rows, sources, limits, width, penalty), self._runtime)

    def loss(self, sources: Bags, targets: Bags) -> float:
        return run(partial(_loss, self._translator, self._rows, sources, targets), self._runtime)


@torch.no_grad()
def _loss(translator: Translator, rows: torch.Tensor, sources: Bags, targets: Bags) -> float:
    return losses(translator, rows, sources, targets)[0].item()
