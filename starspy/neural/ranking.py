"""This module trains a text encoder for the native loop, which draws the batches and computes the loss."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from starspy.config.schema import Settings
from starspy.neural.devices import device_of, seeded
from starspy.neural.embedding import compacted, vectors_of
from starspy.neural.encoders import TextEncoder
from starspy.neural.optimiser import Optimiser, warmed_up
from starspy.system.arrays import Floats, Ids, Mask
from starspy.system.machine import Runtime
from starspy.text.corpus import Bags

Loss = Callable[[Floats], Floats | None]  # It takes the bags' vectors, and returns their negated gradients, if any.
RowStep = Callable[[Ids, Floats, float], None]  # It takes rows, their negated gradients, and a rate.


class RankingLearner:
    """Adam steps the network. A batch uses few of the words and labels, so their rows are stepped as a bag's are."""

    def __init__(
        self,
        encoder: TextEncoder,
        optimiser: Optimiser,
        matrix: Floats,
        is_word: Mask,
        step_rows: RowStep,
        settings: Settings,
        steps: int,
        runtime: Runtime,
    ) -> None:
        """Set up a run of that many steps. `is_word` says so for each row of `matrix` that a bag can have."""
        self._encoder, self._matrix, self._is_word, self._step_rows = encoder, matrix, is_word, step_rows
        self._settings, self._steps, self._device = settings, steps, device_of(runtime)
        self._optimiser = optimiser

    def learn(self, bags: Bags, pairs: int, loss: Loss, rate: float, step: int, seed: int) -> None:
        """Take a step on the bags of both sides. At a rate of 0, only give the loss their vectors."""
        settings, (used, compact) = self._settings, compacted(bags)
        if self._encoder.training != (rate > 0):
            self._encoder.train(rate > 0)
        with seeded(seed, self._device), torch.set_grad_enabled(rate > 0):
            rows = torch.from_numpy(self._matrix[used, : settings.dim]).to(self._device).requires_grad_()
            vectors = self._vectors(rows, compact, bags.any(self._is_word[bags.ids]))
            if (gradients := loss(vectors.detach().cpu().numpy())) is None or not rate:
                return
            torch.autograd.backward(vectors, torch.from_numpy(gradients / -pairs).to(self._device))
            rate = warmed_up(rate, step, self._steps, settings.warmup)
            self._optimiser.step(rate, step)
            assert rows.grad is not None
            self._step_rows(used, rows.grad.cpu().numpy() * -pairs, rate * settings.row_lr / settings.lr)

    def _vectors(self, rows: Tensor, bags: Bags, is_text: Mask) -> Tensor:
        """Return the vector of each bag: by the encoder for a text, and as the bag encoder would for labels."""
        settings, labels = self._settings, bags.only(~is_text)
        texts = vectors_of(self._encoder, rows, bags.only(is_text), settings)
        ids, starts, weights, sizes, order = (
            torch.from_numpy(array).to(self._device)
            for array in (labels.ids.astype(np.int64), labels.starts, labels.weights, labels.sizes, _places(is_text))
        )
        sums = functional.embedding_bag(
            ids, rows, starts, mode="sum", per_sample_weights=weights, include_last_offset=True
        )
        sums = functional.normalize(sums) if settings.cosine else sums / sizes.clamp(min=1)[:, None] ** settings.p
        return torch.cat([texts, sums])[order]


def _places(is_text: Mask) -> np.ndarray:
    """Return where each bag stands in a list of the texts and then the others."""
    return np.where(is_text, np.cumsum(is_text), is_text.sum() + np.cumsum(~is_text)) - 1
