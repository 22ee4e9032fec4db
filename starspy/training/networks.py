"""This module joins a neural encoder to a run: as a learner in the native loop or, if it is frozen, as features."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, cast

import numpy as np

from starspy.config.schema import Settings
from starspy.model.embeddings import Embeddings
from starspy.model.encoders import PROJECTION
from starspy.neural.devices import device_of, run
from starspy.neural.embedding import features_of, fill, report_long_texts
from starspy.neural.encoders import TextEncoder
from starspy.neural.layers import Module
from starspy.neural.networks import PREFIX, new_network
from starspy.neural.optimiser import Optimiser
from starspy.neural.precision import use_mixed_precision
from starspy.neural.ranking import Loss, RankingLearner
from starspy.system.arrays import Floats, Ids, spread, starts_of
from starspy.system.machine import Runtime
from starspy.text.corpus import Bags, Corpus
from starspy.text.vocabulary import Vocabulary
from starspy.training.parameters import Parameters, allocate, initialise

if TYPE_CHECKING:
    from torch import nn

RawBags = tuple[bytes, bytes, bytes]


def optimiser_for(
    parameters: Parameters, network: Module, runtime: Runtime, rows: nn.Parameter | None = None
) -> Optimiser:
    """Return Adam for a network, whose weights then are those in the parameters. Any `rows` become the left matrix."""
    assert parameters.moments is not None
    use_mixed_precision(network)
    first = len(parameters.shared) - parameters.moments.shape[1]
    weights = {PREFIX + name: weight for name, weight in network.to(device_of(runtime)).named_parameters()}
    weights |= {} if rows is None else {"left": rows}
    first_rows = {name: part.start - first for name, part in parameters.layout.items()}
    scales = None if parameters.step_scales is None else parameters.step_scales[first : len(parameters.shared)]
    scales = None if scales is None or (scales == 1).all() else scales
    return Optimiser(weights, first_rows, parameters.shared[first:], parameters.moments, scales, device_of(runtime))


class NetworkTrainer:
    """The native loop calls this with each batch, in place of its own encoders."""

    def __init__(self, parameters: Parameters, steps: int, runtime: Runtime) -> None:
        settings, vocabulary = parameters.settings, parameters.vocabulary
        self._parameters, self._right_offset = parameters, 0 if settings.share_emb else vocabulary.rows
        encoder, is_word = cast(TextEncoder, new_network(settings)), np.arange(vocabulary.rows) < vocabulary.words
        optimiser, is_word = optimiser_for(parameters, encoder, runtime), np.tile(is_word, 2)
        self._learner = RankingLearner(
            encoder, optimiser, parameters.matrix, is_word, self._step_rows, settings, steps, runtime
        )
        self.fetch, self.store, self._runtime, self._encoder = optimiser.fetch, optimiser.store, runtime, encoder

    def learn(self, left: RawBags, right: RawBags, loss: Loss, rate: float, step: int, seed: int) -> None:
        sides = [_bags(left, 0), _bags(right, self._right_offset)]
        report_long_texts(self._encoder, bags := Bags.joined(sides))
        run(partial(self._learner.learn, bags, len(sides[0]), loss, rate, step, seed), self._runtime)

    def _step_rows(self, rows: Ids, gradients: Floats, rate: float) -> None:
        """Step distinct rows by AdaGrad, with one sum of squares for each row."""
        matrix, accumulators, scales = (
            self._parameters.matrix,
            self._parameters.accumulators,
            self._parameters.step_scales,
        )
        assert accumulators is not None
        accumulators[0, rows] += np.square(gradients).mean(axis=1)
        rates = rate / np.sqrt(accumulators[0, rows] + 1e-8) * (1 if scales is None else scales[rows])
        matrix[rows, : gradients.shape[1]] += rates[:, None] * gradients


def _bags(raw: RawBags, offset: int) -> Bags:
    ids, weights, starts = raw
    return Bags(
        np.frombuffer(ids, np.int32) + offset, np.frombuffer(weights, np.float32), np.frombuffer(starts, np.int64)
    )


class FrozenEncoder:
    """This embeds each text once, and writes it as a bag of the projection's rows, weighted by the text's features.

    The sum of such a bag is the text's vector, so the native loop can train the projection and the labels alone.
    """

    def __init__(
        self, vocabulary: Vocabulary, settings: Settings, initial: Embeddings | None, runtime: Runtime
    ) -> None:
        initialise(start := allocate(vocabulary, settings), 1, initial)
        self._model, self._first_row = replace(start.as_model([]), runtime=runtime), start.layout[PROJECTION].start
        self._done: dict[int, tuple[Bags, Bags]] = {}  # It keeps the bags too, so that their id stays theirs.

    def __call__(self, corpus: Corpus) -> Corpus:
        if id(corpus.bags) not in self._done:
            self._done[id(corpus.bags)] = corpus.bags, self._embedded(corpus.bags)
        return corpus._replace(
            bags=self._done[id(corpus.bags)][1], negatives=corpus.negatives and self(corpus.negatives)
        )

    def _embedded(self, bags: Bags) -> Bags:
        model, dim = self._model, self._model.settings.dim
        is_text = bags.any(bags.ids < model.vocabulary.words)
        texts, labels = bags.only(is_text), bags.only(~is_text)
        report_long_texts(model.network, texts)
        features = np.empty((len(texts), dim), np.float32)
        compute = partial(features_of, model.network)
        fill(features, compute, lambda ids: model.left[ids][:, :dim], texts, model.runtime)
        starts = starts_of(np.where(is_text, dim, bags.sizes))
        ids, weights = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
        of_labels = spread(starts[:-1][~is_text], labels.sizes)
        of_texts = np.ones(len(ids), bool)
        of_texts[of_labels] = False
        ids[of_labels], weights[of_labels] = labels.ids, 1 if labels.weights is None else labels.weights
        ids[of_texts] = np.tile(np.arange(self._first_row, self._first_row + dim, dtype=np.int32), len(texts))
        # Without cosines, the native loop divides a sum by a power of its size.
        weights[of_texts] = features.ravel() * (1 if model.settings.cosine else dim**model.settings.p)
        return Bags(ids, weights, starts)
