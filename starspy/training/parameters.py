"""All that training changes lies in one matrix, so that a row's number is enough to identify it."""

import math
from typing import NamedTuple

import numpy as np

from starspy._native import rows as native_rows
from starspy.config.flags import INT32_MAX
from starspy.config.schema import Settings
from starspy.errors import SettingError, TrainingError
from starspy.model.embeddings import Embeddings
from starspy.model.encoders import PROJECTION, STATIC, NetworkEncoder, encoder_for
from starspy.system.arrays import Floats, Ids, Indices, Mask, new_matrix, row_width, rows_per_block
from starspy.system.machine import usable_memory
from starspy.system.reporting import EpochRecord
from starspy.system.threads import for_each, slices
from starspy.text.vocabulary import Vocabulary


class Parameters(NamedTuple):
    """These are the parameters of a model in training, with the state of its optimiser."""

    matrix: Floats  # the named parameters, one after the other, then each thread's copies of the hot rows
    accumulators: Floats | None  # AdaGrad's sums of squared gradients, by side and row
    vocabulary: Vocabulary
    settings: Settings
    step_scales: Floats | None = None  # by row: a factor for its steps
    moments: Floats | None = None  # Adam's averages for the rows that hold a network, or GloVe's own vectors

    @property
    def layout(self) -> dict[str, slice]:
        """Return the rows of the matrix that each named parameter takes."""
        return layout_of(self.vocabulary, self.settings)

    @property
    def shared(self) -> Floats:
        """Return a view of the rows that all threads share, without their copies of the hot rows."""
        return self.matrix[: shared_rows(self.vocabulary, self.settings)]

    def named(self) -> dict[str, Floats]:
        """Return a view of each parameter, under its name in the model file."""
        named = {name: self.matrix[rows] for name, rows in self.layout.items()}
        for name, shape in encoder_for(self.settings).parameter_shapes().items():
            if shape.tensor:
                named[name] = named[name].reshape(-1)[: math.prod(shape.tensor)].reshape(shape.tensor)
        return named

    def as_model(self, history: list[EpochRecord]) -> Embeddings:
        """Return a model that views these rows, without copying them."""
        named = self.named()
        left = named.pop("left")
        return Embeddings(self.settings, self.vocabulary, left, named.pop("right", left), named, history)

    def is_finite(self, threads: int) -> bool:
        """Return whether every shared row has a finite norm."""
        shared, dim = self.shared, self.settings.dim

        def finite(part: slice) -> bool:
            return bool(np.isfinite(native_rows.squared_lengths(shared[part], dim)).all())

        return all(for_each(finite, slices(len(shared), 8 * rows_per_block(dim)), threads))


def sides_of(settings: Settings) -> list[str]:
    """Return the names of the matrices that have a row for each row of the vocabulary."""
    return ["left", *["right"] * (not settings.share_emb), *[STATIC] * (settings.channels > 1)]


def layout_of(vocabulary: Vocabulary, settings: Settings) -> dict[str, slice]:
    """Return where each named parameter lies in the matrix: the left rows, any right ones, and the encoder's own."""
    sizes = dict.fromkeys(sides_of(settings), vocabulary.rows)
    sizes |= {name: shape.rows for name, shape in encoder_for(settings).parameter_shapes().items()}
    end = 0
    return {name: slice(end, end := end + size) for name, size in sizes.items()}


def shared_rows(vocabulary: Vocabulary, settings: Settings) -> int:
    """Return the number of rows that all threads share."""
    encoder = encoder_for(settings)
    return vocabulary.rows * len(sides_of(settings)) + encoder.parameter_rows + encoder.spare_rows


def require_memory(rows: int, settings: Settings, batch_size: int, threads: int, own_negatives: int = 0) -> None:
    """Refuse a run whose rows and scratch space would not fit, which the system would otherwise kill."""
    width = row_width(settings.dim)
    draws = settings.neg_search_limit + batch_size * (settings.batch_negatives + own_negatives)
    scratch = threads * 4 * (batch_size * row_width(draws) + 4 * (batch_size + draws) * width)
    needed, usable = 4 * rows * (width + 2) + scratch, usable_memory()
    if needed > usable or rows > INT32_MAX:
        cure = "-batchSize or -negSearchLimit" if 2 * scratch > needed else "-dim or -bucket, or raise -minCount"
        raise TrainingError(
            f"{rows:,} rows of {settings.dim} need {needed / 1e9:,.1f} GB of memory to train, "
            f"and this process may use {usable / 1e9:,.1f} GB; lower {cure}"
        )


def allocate(vocabulary: Vocabulary, settings: Settings, extra_rows: int = 0) -> Parameters:
    """Return parameters that are all zero, with room for that many rows after the shared ones."""
    matrix = new_matrix(shared_rows(vocabulary, settings) + extra_rows, settings.dim)
    accumulators = np.zeros((2, len(matrix)), np.float32) if settings.adagrad else None
    moments = None
    if settings.architecture:  # A translator's rows are among its weights, and it keeps a mean of its checkpoints.
        moments = np.zeros((3, *matrix.shape), np.float32)
    elif trains_network(settings):
        moments = np.zeros((2, encoder_for(settings).parameter_rows, matrix.shape[1]), np.float32)
    return Parameters(matrix, accumulators, vocabulary, settings, moments=moments)


def trains_network(settings: Settings) -> bool:
    """Return whether PyTorch takes the steps, which it does on all threads for a single worker."""
    return encoder_for(settings).is_network and settings.freeze != "encoder"


def initialise(parameters: Parameters, threads: int, initial: Embeddings | None) -> None:
    """Fill the parameters with noise, and copy in those that `initial` has."""
    vocabulary, settings, model = parameters.vocabulary, parameters.settings, parameters.as_model([])
    dim, size, left, right = settings.dim, rows_per_block(settings.dim), model.left[:], model.right[:]

    def fill(part: slice) -> None:
        native_rows.fill_noise(parameters.matrix[part], dim, settings.init_rand_sd, settings.seed, part.start)
        native_rows.clip(left[part], dim, settings.norm)

    for_each(fill, slices(vocabulary.rows * (1 if settings.share_emb else 2), size), threads)
    if vocabulary.buckets:
        left[vocabulary.zero_row] = right[vocabulary.zero_row] = 0
    weights = dict(initial.encoder_parameters) if initial else {}
    if isinstance(model.encoder, NetworkEncoder) and not (initial and initial.encoder.is_network):
        weights = model.encoder.first_weights()
    for name, shape in model.encoder.parameter_shapes().items():
        matrix = model.encoder_parameters[name]
        if name in weights:
            matrix[:] = weights[name]
        else:
            native_rows.fill_noise(matrix, dim, shape.deviation, settings.seed, parameters.layout[name].start)
    if initial:
        old_rows, new_rows = common_rows(initial.vocabulary, vocabulary)
        for part in slices(len(old_rows), size):
            right[new_rows[part]] = initial.right[old_rows[part]]
            some = initial.left[old_rows[part]]
            native_rows.clip(some, dim, math.inf if settings.loss == "glove" else settings.norm)
            if parameters.step_scales is not None and settings.freeze:
                frozen = parameters.step_scales[new_rows[part]] == 0
                some[frozen] = initial.left[old_rows[part][frozen]]
            left[new_rows[part]] = some
            if settings.channels > 1:
                static = initial.encoder_parameters.get(STATIC, initial.left)
                model.encoder_parameters[STATIC][new_rows[part]] = static[old_rows[part]]


def frozen_rows(initial: Embeddings | None, vocabulary: Vocabulary, settings: Settings) -> Mask | None:
    """Return which shared rows are kept as they are. The pieces and n-grams go with the words."""
    if not (initial and (settings.freeze or settings.channels > 1 or settings.pretrained)):
        return None
    old, frozen = initial.vocabulary, np.zeros(shared_rows(vocabulary, settings), bool)
    old_rows, new_rows = common_rows(old, vocabulary)
    is_label = (old.words <= old_rows) & (old_rows < old.entries)
    kept = {
        "words": ~is_label,
        "encoder": ~is_label,
        "labels": is_label,
        "known": is_label | True,
        None: is_label & False,
    }
    if settings.freeze and not kept[settings.freeze].any():
        raise SettingError(f"{old.origin} has no {settings.freeze} to freeze")
    # A pretrained encoder's rows of the words that the text lacks could not follow the others.
    rows = new_rows[kept[settings.freeze] | (~is_label & bool(settings.pretrained))]
    for name, part in layout_of(vocabulary, settings).items():
        if name in ("left", "right"):
            frozen[part.start + rows] = True
        elif settings.freeze == "encoder":  # Labels can move to their texts, but documents need the projection to.
            frozen[part] = not (name == PROJECTION and settings.documents)
        else:
            frozen[part] = name == STATIC or (settings.freeze == "known" and name in initial.encoder_parameters)
    return frozen


def common_rows(old: Vocabulary, new: Vocabulary) -> tuple[Indices, Indices]:
    """Return the rows of `old`, and the row that each of them has in `new`."""
    old_rows = [np.arange(old.zero_row)]
    new_rows: list[Ids | Indices] = [
        new.find(old.all_names(), b""),
        np.arange(new.entries, new.entries + old.zero_row - old.entries),
    ]
    if old.buckets:
        old_rows.append(np.arange(old.zero_row + 1, old.rows))
        new.place_ngrams(ngram_rows := ~old.buckets.numbers)
        new_rows.append(ngram_rows)
    # They are reversed so that, of a repeated name, the first row is assigned last and so is the one in use.
    return np.concatenate(old_rows)[::-1], np.concatenate(new_rows)[::-1].astype(np.int64)
