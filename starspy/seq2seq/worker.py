"""This module lets the backend that trains embeddings train a translator. A chunk of an epoch is one batch."""

from functools import partial
from typing import NamedTuple

import numpy as np

from starspy._native import hogwild
from starspy.seq2seq.pairs import Pairs, batches_of
from starspy.system.arrays import Doubles, Indices
from starspy.system.machine import Runtime
from starspy.text.corpus import Corpus
from starspy.training.backends.base import chunks_from
from starspy.training.parameters import Parameters

CHECKPOINTS = 40  # A run has so many, of which the last are averaged.


class PairConfig(NamedTuple):
    """This says what a worker trains on or, if it does not learn, measures the loss of."""

    pairs: Pairs
    batches: list[slice]  # among the pairs in order of length
    runtime: Runtime
    learns: bool = True

    @staticmethod
    def of(pairs: Pairs, batch_size: int, runtime: Runtime) -> PairConfig:
        return PairConfig(pairs, batches_of(np.sort(pairs.lengths), batch_size), runtime)

    @property
    def corpus(self) -> Corpus:
        return self.pairs.corpus

    @property
    def chunks(self) -> int:
        return len(self.batches)

    def measuring(self) -> PairConfig:
        return self._replace(learns=False)

    def new_worker(self, parameters: Parameters) -> PairWorker:
        return PairWorker(self, parameters)


class PairWorker:
    """A worker takes chunks from the run's counter, as a native one does."""

    def __init__(self, config: PairConfig, parameters: Parameters) -> None:
        from starspy.neural.translating import TranslationLearner
        from starspy.training.networks import optimiser_for

        self._config, self._settings = config, parameters.settings
        self._steps = self._settings.epoch * config.chunks
        self._learner = TranslationLearner(
            parameters.settings, parameters.vocabulary.rows, partial(optimiser_for, parameters), config.runtime
        )
        self.fetch_copies, self.merge_copies = self._learner.optimiser.fetch, self._learner.optimiser.store
        spacing = max(self._steps // CHECKPOINTS, 1)
        self._checkpoints = sorted(range(self._steps - 1, -1, -spacing)[: self._settings.average])

    def run(self, control: Indices, totals: Doubles, first_epoch: int) -> None:
        """Take chunks until none is left. A batch is never abandoned, so a resumed run goes on exactly."""
        config, settings, epoch_in_hand, batches = self._config, self._settings, -1, []
        for step in chunks_from(control):
            epoch, number = divmod(step, config.chunks)
            if epoch != epoch_in_hand:
                epoch_in_hand, batches = epoch, self._shuffled(epoch)
            sides = config.pairs.sides(batches[number])
            if config.learns:
                rate = settings.lr - (settings.lr - settings.term_lr) * step / self._steps
                loss = self._learner.learn(*sides, rate, step, self._steps)
                if step in self._checkpoints:
                    self._learner.average(self._checkpoints.index(step) + 1, step == self._checkpoints[-1])
            else:
                loss = self._learner.measure(*sides)
            totals[epoch - first_epoch, [hogwild.LOSS, hogwild.PAIRS, hogwild.CHUNKS]] += loss, len(sides[0]), 1

    def _shuffled(self, epoch: int) -> list[Indices]:
        """Return the lines of each batch. They are alike in length, and otherwise random."""
        random, lengths = np.random.default_rng([self._settings.seed, epoch]), self._config.pairs.lengths
        order, batches = np.argsort(lengths + random.random(len(lengths))), self._config.batches
        return [order[batches[number]] for number in random.permutation(len(batches))]
