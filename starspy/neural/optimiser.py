"""Adam steps a network whose weights lie in the matrix of a run, so they are saved and restored with the rest."""

from collections.abc import Mapping
from functools import partial

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from starspy.neural.devices import run
from starspy.system.arrays import Floats

BETAS = 0.9, 0.98
MOST_GRADIENT = 1.0  # A longer gradient is cut back to this norm.


class Optimiser:
    """All weights are views of one tensor, and their gradients of another, so a step is a single operation."""

    def __init__(
        self,
        weights: Mapping[str, nn.Parameter],
        first_rows: Mapping[str, int],
        matrix: Floats,
        moments: Floats,
        step_scales: Floats | None,
        device: torch.device,
    ) -> None:
        """Let each weight start at its row of `matrix`. Adam's `moments` and any `step_scales` have the same rows."""
        self._hosts = [torch.from_numpy(array) for array in (matrix, *moments)]
        self._own = [array.to(device) for array in self._hosts]  # On the CPU these are the same memory.
        self.weights, self.moments = self._own[0], self._own[1:]
        self._gradients = run(partial(torch.zeros_like, self.weights))
        self._scales = None if step_scales is None else torch.from_numpy(step_scales).to(device)[:, None]
        for name, weight in weights.items():
            weight.data, gradient = (
                whole[first_rows[name] :].view(-1)[: weight.numel()].view(weight.shape)
                for whole in (self.weights, self._gradients)
            )
            weight.grad = gradient

    def fetch(self) -> None:
        """Bring the device's numbers up to date with the run's."""
        for own, host in zip(self._own, self._hosts, strict=True):
            run(partial(own.copy_, host))

    def store(self) -> None:
        """Bring the run's numbers up to date with the device's."""
        for own, host in zip(self._own, self._hosts, strict=True):
            run(partial(host.copy_, own))

    def step(self, rate: float, number: int) -> None:
        """Take the run's step of that number, counted from 0, and clear the gradients."""
        gradients = self._gradients.view(-1)
        excess: Tensor = (gradients.dot(gradients).sqrt() / MOST_GRADIENT).clamp(min=1)
        before = None if self._scales is None else self.weights.clone()
        adam(
            [self.weights], [self._gradients], [self.moments[0]], [self.moments[1]], [], [excess.new_tensor(number)],
            fused=True, grad_scale=excess, amsgrad=False, beta1=BETAS[0], beta2=BETAS[1], lr=rate, weight_decay=0,
            eps=1e-8, maximize=False,
        )  # fmt: skip
        if before is not None and self._scales is not None:
            torch.lerp(before, self.weights, self._scales, out=self.weights)
        gradients.zero_()


def warmed_up(rate: float, step: int, steps: int, share: float) -> float:
    """Return the rate, scaled down during the first `share` of the steps, while Adam's estimates are still rough."""
    return rate * min((step + 1) / max(share * steps, 1), 1)
