"""GloVe fits vectors to the logs of words' co-occurrence counts, by weighted least squares and Hogwild AdaGrad.

Each word has its own vector and one as a context, which lie in the optimiser's state. The model's row is their sum.
"""

import threading
from typing import NamedTuple

import numpy as np

from starspy._native import glove, hogwild
from starspy.config.schema import Settings
from starspy.errors import InputError
from starspy.system.arrays import Doubles, Floats, Ids, Indices, new_matrix, row_width
from starspy.text.corpus import Corpus
from starspy.text.reading import Dataset
from starspy.text.spill import SpillArray
from starspy.text.vocabulary import Vocabulary
from starspy.training.backends.base import chunks_from
from starspy.training.backends.threads import ThreadBackend
from starspy.training.cooccurrence import count_pairs
from starspy.training.parameters import Parameters, allocate, require_memory

POWER = 0.75  # A pair's weight rises with this power of its count, up to -xMax.
CHUNK_PAIRS = 1 << 15


class GloveConfig(NamedTuple):
    """This has the cells of the co-occurrence matrix that are not zero, in a random order."""

    corpus: Corpus
    pairs: Ids
    cells: Floats  # Each pair has the log of its count, and its weight.
    lock: threading.Lock  # The first worker to take it sets the vectors up.

    @property
    def chunks(self) -> int:
        return -(-len(self.pairs) // CHUNK_PAIRS)

    def new_worker(self, parameters: Parameters) -> GloveWorker:
        return GloveWorker(self, parameters)


def backend_for(
    text: Dataset, vocabulary: Vocabulary, settings: Settings, threads: int, folder: str | None
) -> ThreadBackend:
    """Count the text's pairs, and return the backend that trains on them."""
    require_memory(4 * vocabulary.rows, settings, 0, 0)
    pairs, cells = SpillArray(np.int32, folder), SpillArray(np.float32, folder)
    for counts in count_pairs(text.corpus.merged(), vocabulary.words, settings.ws, threads, folder):
        words = counts.pairs()
        sums = counts.sums * np.where(words[:, 0] == words[:, 1], np.float32(2), np.float32(1))
        pairs.append(words.ravel())
        cells.append(np.column_stack([np.log(sums), np.minimum(sums / settings.x_max, 1) ** POWER]).ravel())
    if not pairs.size:
        raise InputError(f"no line of {text.name} has two words; GloVe learns from words that occur together")
    config = GloveConfig(text.corpus, pairs.array().reshape(-1, 2), cells.array().reshape(-1, 2), threading.Lock())
    state = new_matrix(2 * vocabulary.rows, row_width(settings.dim) + glove.EXTRA).reshape(vocabulary.rows, 2, -1)
    return ThreadBackend(config, allocate(vocabulary, settings)._replace(moments=state), threads)


class GloveWorker:
    """A worker takes chunks from the run's counter, as a native one does."""

    def __init__(self, config: GloveConfig, parameters: Parameters) -> None:
        assert parameters.moments is not None
        self._config, self._settings, self._state = config, parameters.settings, parameters.moments
        self._rows, self._vectors = parameters.shared[:, : self._settings.dim], self._state[..., : self._settings.dim]

    def fetch_copies(self) -> None:
        """At a run's start, share each row out between its two vectors. Noise sets those apart."""
        with self._config.lock:
            if not self._state[:1].any():
                noise = np.random.default_rng(self._settings.seed).random(self._rows.shape, np.float32)
                noise = (noise - 0.5) / self._settings.dim
                self._vectors[:, 0], self._vectors[:, 1] = self._rows / 2 + noise, self._rows / 2 - noise

    def run(self, control: Indices, totals: Doubles, first_epoch: int) -> None:
        """Take chunks until none is left."""
        config, settings = self._config, self._settings
        for chunk in chunks_from(control):
            epoch, number = divmod(chunk, config.chunks)
            part = slice(number * CHUNK_PAIRS, (number + 1) * CHUNK_PAIRS)
            loss, steps = glove.train(self._state, settings.dim, config.pairs[part], config.cells[part], settings.lr)
            totals[epoch - first_epoch, [hogwild.LOSS, hogwild.PAIRS, hogwild.CHUNKS]] += loss, steps, 1

    def merge_copies(self) -> None:
        """Bring the model's rows up to date. The last worker to end does so last."""
        with self._config.lock:
            np.add(self._vectors[:, 0], self._vectors[:, 1], out=self._rows)
