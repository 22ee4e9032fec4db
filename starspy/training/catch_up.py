"""Once the held-out lines have served, the model learns from them too."""

from dataclasses import replace

import numpy as np

from starspy.system.arrays import Doubles, Indices
from starspy.text.corpus import Corpus
from starspy.training.backends.threads import ThreadBackend
from starspy.training.epochs import diverged
from starspy.training.parameters import Parameters, sides_of
from starspy.training.worker_config import WorkerConfig, make_worker_config

CATCH_UP_EPOCHS = 0.6  # as a share of the run's own
ROW_BOOST = 8  # A network hardly moves here, so the rows of new words and labels must do its part too.


class CatchUp:
    """This trains a model on the lines that its epochs have skipped, and can take that back."""

    def __init__(self, corpus: Corpus, all_lines: int, like: WorkerConfig | None) -> None:
        """Take the lines. Any network runs as it does in the configuration `like`."""
        self._like = like
        self._corpus, self._share = corpus, corpus.lines / all_lines
        self._before: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []  # an array, some rows, their old values

    def run(self, parameters: Parameters, epochs: float, threads: int) -> None:
        """Step the rows, which have had that many epochs."""
        # The negatives come from these lines too, so no other rows can change but the encoder's own.
        rows, shares = self._shares_of_uses(parameters)
        arrays = [parameters.matrix, *(() if parameters.accumulators is None else parameters.accumulators)]
        self._before = [(array, rows, array[rows]) for array in arrays]
        scales = np.zeros(len(parameters.matrix), np.float32)
        scales[rows] = shares if parameters.step_scales is None else shares * parameters.step_scales[rows]
        settings = replace(parameters.settings, epoch=max(round(CATCH_UP_EPOCHS * epochs), 1))
        config = make_worker_config(self._corpus, parameters.vocabulary, settings, 1)
        if self._like:
            config = config._replace(runtime=self._like.runtime, embedded=self._like.embedded)
        if parameters.moments is not None:  # A checkpoint must still get those of the epochs.
            boosted = replace(settings, row_lr=ROW_BOOST * settings.row_lr)
            parameters = parameters._replace(moments=parameters.moments.copy(), settings=boosted)
        ThreadBackend(config, parameters._replace(step_scales=scales), threads).total(0, settings.epoch * config.chunks)
        if not np.isfinite(parameters.matrix[rows]).all():
            raise diverged()

    def undo(self) -> None:
        """Restore the rows, so that a checkpoint can hold them."""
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
            is_side = name in sides_of(parameters.settings)
            all_rows.append(part.start + used.astype(np.int64) if is_side else np.arange(part.start, part.stop))
            all_shares.append(shares if is_side else np.full(part.stop - part.start, self._share))
        return np.concatenate(all_rows), np.concatenate(all_shares)
