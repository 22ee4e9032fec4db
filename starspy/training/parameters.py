"""The numbers that training changes, all in one matrix."""

import math
from typing import NamedTuple

import numpy as np

from starspy._native import rows as native_rows
from starspy.config.flags import INT32_MAX
from starspy.config.schema import Settings
from starspy.errors import TrainingError
from starspy.model.embeddings import Embeddings, network_rows
from starspy.system.arrays import Floats, Ids, Indices, new_matrix, row_width, rows_per_block
from starspy.system.machine import usable_memory
from starspy.system.reporting import EpochRecord
from starspy.system.threads import for_each, slices
from starspy.text.vocabulary import Vocabulary


class Parameters(NamedTuple):
    matrix: Floats  # the left rows, the right rows unless shared, any network, then the threads' copies
    sums: Floats | None  # AdaGrad's, by side and row
    vocabulary: Vocabulary
    settings: Settings
    step_scales: Floats | None = None  # by row: a factor for its steps

    @property
    def left(self) -> Floats:
        return self.matrix[: self.vocabulary.rows]

    @property
    def right(self) -> Floats:
        return self.matrix[self.network_offset - self.vocabulary.rows : self.network_offset]

    @property
    def network_offset(self) -> int:
        return self.vocabulary.rows * (1 if self.settings.share_emb else 2)

    @property
    def network(self) -> Floats:
        return self.shared[self.network_offset :]

    @property
    def shared(self) -> Floats:
        """The rows that are no copies."""
        return self.matrix[: shared_rows(self.vocabulary, self.settings)]

    def as_model(self, history: list[EpochRecord]) -> Embeddings:
        left, settings = self.left, self.settings
        right, network = left if settings.share_emb else self.right, self.network if settings.convolves else None
        return Embeddings(settings, self.vocabulary, left, right, history, network)

    def is_finite(self, threads: int) -> bool:
        shared, dim = self.shared, self.settings.dim

        def finite(part: slice) -> bool:
            return bool(np.isfinite(native_rows.squared_lengths(shared[part], dim)).all())

        return all(for_each(finite, slices(len(shared), 8 * rows_per_block(dim)), threads))


def shared_rows(vocabulary: Vocabulary, settings: Settings) -> int:
    return vocabulary.rows * (1 if settings.share_emb else 2) + network_rows(settings)


def require_memory(rows: int, settings: Settings, batch_size: int, threads: int) -> None:
    width, draws = row_width(settings.dim), settings.neg_search_limit + batch_size * settings.batch_negatives
    scratch = threads * 4 * (batch_size * row_width(draws) + 4 * (batch_size + draws) * width)
    needed, usable = 4 * rows * (width + 2) + scratch, usable_memory()
    if needed > usable or rows > INT32_MAX:
        cure = "-batchSize or -negSearchLimit" if 2 * scratch > needed else "-dim or -bucket, or raise -minCount"
        raise TrainingError(
            f"{rows:,} rows of {settings.dim} need {needed / 1e9:,.1f} GB of memory to train, "
            f"and this process may use {usable / 1e9:,.1f} GB; lower {cure}"
        )


def allocate(vocabulary: Vocabulary, settings: Settings, spare_rows: int = 0) -> Parameters:
    matrix = new_matrix(shared_rows(vocabulary, settings) + spare_rows, settings.dim)
    return Parameters(
        matrix, np.zeros((2, len(matrix)), np.float32) if settings.adagrad else None, vocabulary, settings
    )


def initialise(parameters: Parameters, threads: int, start: Embeddings | None) -> None:
    """Noise, or for what `start` knows, its rows."""
    vocabulary, settings = parameters.vocabulary, parameters.settings
    dim, size, left, right = settings.dim, rows_per_block(settings.dim), parameters.left, parameters.right

    def fill(part: slice) -> None:
        native_rows.fill_noise(parameters.matrix[part], dim, settings.init_rand_sd, settings.seed, part.start)
        native_rows.clip(left[part], dim, settings.norm)

    for_each(fill, slices(parameters.network_offset, size), threads)
    if vocabulary.buckets:
        left[vocabulary.zero_row] = right[vocabulary.zero_row] = 0
    if start and start.network is not None:
        parameters.network[:] = start.network
    elif settings.convolves:
        _initialise_network(parameters)
    if start:
        old_rows, new_rows = common_rows(start.vocabulary, vocabulary, settings)
        for part in slices(len(old_rows), size):
            right[new_rows[part]] = start.right[old_rows[part]]
            some = start.left[old_rows[part]]
            native_rows.clip(some, dim, settings.norm)
            left[new_rows[part]] = some


def _initialise_network(parameters: Parameters) -> None:
    """Each layer starts out keeping the size of what goes through it."""
    settings, first = parameters.settings, parameters.network_offset
    filters = settings.conv_filters * len(settings.widths)
    layers = [(width * settings.conv_filters, width * settings.dim) for width in settings.widths]
    for rows, inputs in [*layers, (filters, filters)]:
        layer = parameters.matrix[first : first + rows]
        native_rows.fill_noise(layer, settings.dim, 1 / math.sqrt(inputs), settings.seed, first)
        first += rows


def common_rows(old: Vocabulary, new: Vocabulary, settings: Settings) -> tuple[Indices, Indices]:
    """Return the rows of `old`, and the row that each of them has in `new`."""
    old_rows = [np.arange(old.zero_row)]
    new_rows: list[Ids | Indices] = [
        new.find(old.all_names(), b""),
        np.arange(new.entries, new.entries + old.zero_row - old.entries),
    ]
    if old.buckets:
        old_rows.append(np.arange(old.zero_row + 1, old.rows))
        new.place_ngrams(ngram_rows := ~old.buckets.numbers, settings.bucket)
        new_rows.append(ngram_rows)
    # Backwards: of a repeated name, the first row is the one in use.
    return np.concatenate(old_rows)[::-1], np.concatenate(new_rows)[::-1].astype(np.int64)
