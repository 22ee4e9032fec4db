"""A model's contents. It embeds bags, and knows nothing of training, ranking or files."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from starspy._native import rows
from starspy.config.modes import Mode
from starspy.config.schema import Settings
from starspy.system.arrays import Floats, Mask, new_matrix
from starspy.system.reporting import EpochRecord
from starspy.text.assembly import Encoded, encode_block, pieces_of_entries
from starspy.text.corpus import Bags, Corpus
from starspy.text.sources import Block
from starspy.text.vocabulary import Vocabulary


class TrainingSummary(NamedTuple):
    """What a model was trained on, as far as an update needs to know it."""

    lines: int
    epochs: float  # the mean over those lines, if they came in several runs
    sample: Corpus | None  # some of the lines, encoded


@dataclass(frozen=True, eq=False, repr=False)
class Embeddings:
    settings: Settings
    vocabulary: Vocabulary
    left: Floats  # padded rows
    right: Floats  # the same object, if the sides share
    history: list[EpochRecord] = field(default_factory=list)
    network: Floats | None = None  # the convolutional encoder's rows; see csrc/encoders/convolution.pxd
    checksum: str | None = None  # as stored in its file
    right_only: Mask | None = None  # by entry: only its right row has been trained
    summary: TrainingSummary | None = None
    run: dict[str, Any] | None = None  # what identifies the run that saved it, if that run could be resumed
    check_file: Callable[[], None] | None = None  # raises if the file that the arrays lie in has been overwritten

    def __post_init__(self) -> None:
        settings, vocabulary = self.settings, self.vocabulary
        sides_differ = self.left is not self.right or settings.convolves
        if (
            self.right_only is None
            and sides_differ
            and settings.train_mode == Mode.INPUT_TO_LABEL
            and not settings.documents
        ):
            object.__setattr__(self, "right_only", np.arange(vocabulary.entries) >= vocabulary.words)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds copies of the arrays, which depend on no file."""
        return vars(self) | {"check_file": None}

    def check_unchanged(self) -> None:
        if self.check_file:
            self.check_file()

    def encode(self, block: Block) -> Encoded:
        self.check_unchanged()
        return encode_block(block, self.vocabulary, self.settings)

    def embed_left(self, bags: Bags) -> Floats:
        """A padded row for each bag."""
        if self.network is None:
            return self._embed(self.left, bags)
        vectors = new_matrix(len(bags), self.settings.dim)
        rows.convolve(self.left, self.network, self.settings, self._weighed(bags), vectors)
        return vectors

    def embed_right(self, bags: Bags) -> Floats:
        return self._embed(self.right, bags)

    def _embed(self, matrix: Floats, bags: Bags) -> Floats:
        settings = self.settings
        vectors = new_matrix(len(bags), settings.dim)
        rows.embed(matrix, settings.dim, self._weighed(bags), settings.cosine, settings.p, vectors)
        return vectors

    def _weighed(self, bags: Bags) -> Bags:
        return bags.normalised() if self.settings.normalize_weights else bags

    def trained_side(self, part: slice) -> str:
        """Return whether those entries' trained rows are all "left", all "right", or "mixed"."""
        if self.right_only is None or not self.right_only[part].any():
            return "left"
        return "right" if self.right_only[part].all() else "mixed"

    def trained_rows(self, part: slice) -> Floats:
        """Return one row for each of those entries: its left one, unless training never used that."""
        if (side := self.trained_side(part)) != "mixed":
            return self.entry_rows(self.left if side == "left" else self.right, part)
        assert self.right_only is not None
        return np.where(
            self.right_only[part, None], self.entry_rows(self.right, part), self.entry_rows(self.left, part)
        )

    def entry_rows(self, matrix: Floats, part: slice) -> Floats:
        """The rows of some entries. With subwords, a word's row is only whole with those of its pieces added."""
        if not self.vocabulary.pieces:
            return matrix[: self.vocabulary.entries][part]
        pieces = pieces_of_entries(self.vocabulary, part, self.settings.split_bytes)
        sums = new_matrix(len(pieces), self.settings.dim)
        rows.embed(matrix, self.settings.dim, pieces, False, 0, sums)
        sums += matrix[: self.vocabulary.entries][part]
        return sums


def network_rows(settings: Settings) -> int:
    """The filters, the output map, and spare rows, since filters are read four at a time."""
    widths = settings.widths
    return (sum(widths) + len(widths)) * settings.conv_filters + 3 * max(widths) if settings.convolves else 0
