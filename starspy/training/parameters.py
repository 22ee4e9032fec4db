"""The numbers that training changes."""

from typing import NamedTuple

import numpy as np

from starspy._native import rows as native_rows
from starspy.arrays import Floats, Indices, new_matrix, row_width, rows_per_block
from starspy.config import Settings
from starspy.errors import TrainingError
from starspy.flags import INT32_MAX
from starspy.machine import usable_memory
from starspy.model import Embeddings
from starspy.parallel import for_each, slices
from starspy.vocabulary import Vocabulary


class Parameters(NamedTuple):
    matrix: Floats  # the left rows, the right rows unless shared, then the threads' copies
    sums: Floats | None  # AdaGrad's, by side and row
    left: Floats
    right: Floats

    @property
    def shared(self) -> Floats:
        """The rows that are no copies."""
        return self.matrix[: len(self.left) * (1 if self.right is self.left else 2)]


def shared_rows(vocabulary: Vocabulary, settings: Settings) -> int:
    return vocabulary.rows * (1 if settings.share_emb else 2)


def require_memory(rows: int, settings: Settings, batch_size: int, threads: int) -> None:
    width, draws = row_width(settings.dim), settings.neg_search_limit
    scratch = threads * 4 * (batch_size * row_width(draws) + 4 * (batch_size + draws) * width)
    needed, usable = 4 * rows * (width + 2) + scratch, usable_memory()
    if needed > usable or rows > INT32_MAX:
        cure = "-batchSize or -negSearchLimit" if 2 * scratch > needed else "-dim or -bucket, or raise -minCount"
        raise TrainingError(
            f"{rows:,} rows of {settings.dim} need {needed / 1e9:,.1f} GB of memory to train, "
            f"and this machine has {usable / 1e9:,.1f} GB; lower {cure}"
        )


def allocate(vocabulary: Vocabulary, settings: Settings, spare_rows: int) -> Parameters:
    matrix = new_matrix(shared_rows(vocabulary, settings) + spare_rows, settings.dim)
    left = matrix[: vocabulary.rows]
    right = left if settings.share_emb else matrix[vocabulary.rows : 2 * vocabulary.rows]
    return Parameters(matrix, np.zeros((2, len(matrix)), np.float32) if settings.adagrad else None, left, right)


def initialise(
    parameters: Parameters, vocabulary: Vocabulary, settings: Settings, threads: int, start: Embeddings | None
) -> None:
    """Noise, or for what `start` knows, its rows."""
    dim, shared, size = settings.dim, parameters.shared, rows_per_block(settings.dim)

    def fill(part: slice) -> None:
        native_rows.fill_noise(shared[part], dim, settings.init_rand_sd, settings.seed, part.start)
        native_rows.clip(parameters.left[part], dim, settings.norm)

    for_each(fill, slices(len(shared), size), threads)
    if vocabulary.buckets:
        parameters.left[vocabulary.entries] = parameters.right[vocabulary.entries] = 0
    if start:
        old_rows, new_rows = _common_rows(start.vocabulary, vocabulary, settings)
        for part in slices(len(old_rows), size):
            parameters.right[new_rows[part]] = start.right[old_rows[part]]
            left = start.left[old_rows[part]]
            native_rows.clip(left, dim, settings.norm)
            parameters.left[new_rows[part]] = left


def _common_rows(old: Vocabulary, new: Vocabulary, settings: Settings) -> tuple[Indices, Indices]:
    old_rows, new_rows = np.arange(old.entries), new.find(old.all_names(), b"")
    if old.buckets and new.buckets:
        ngram_rows = ~old.buckets.numbers
        new.place_ngrams(ngram_rows, settings.bucket)
        old_rows = np.concatenate([old_rows, np.arange(old.entries + 1, old.rows)])
        new_rows = np.concatenate([new_rows, ngram_rows])
    return old_rows[::-1], new_rows[::-1].astype(np.int64)  # of a repeated name, the first row is the one in use


def is_finite(parameters: Parameters, dim: int, threads: int) -> bool:
    def finite(part: slice) -> bool:
        return bool(np.isfinite(native_rows.squared_lengths(parameters.shared[part], dim)).all())

    return all(for_each(finite, slices(len(parameters.shared), 8 * rows_per_block(dim)), threads))
