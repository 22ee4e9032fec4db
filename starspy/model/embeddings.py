"""This module holds a model's contents, and computes vectors from them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

import numpy as np

from starspy._native.features import HASHES
from starspy.config.model import ModelSettings
from starspy.config.modes import Mode
from starspy.config.schema import Settings
from starspy.model.calibration import Calibration
from starspy.model.encoders import BagEncoder, Encoder, encoder_for
from starspy.model.rows import Rows, view
from starspy.model.sparse import SparseTerm
from starspy.system.arrays import Floats, Indices, Mask
from starspy.system.machine import Runtime
from starspy.system.reporting import EpochRecord
from starspy.text.assembly import Encoded, encode_block, pieces_of_entries, spell_bags
from starspy.text.corpus import Bags, Corpus
from starspy.text.labels import shown_names, with_label_tokens
from starspy.text.lines import Block
from starspy.text.names import Names
from starspy.text.vocabulary import Vocabulary


class TrainingSummary(NamedTuple):
    """This records what a model was trained on, as far as an update needs to know it."""

    lines: int
    epochs: float  # the mean over those lines, if they came in several runs
    sample: Corpus | None  # some of the lines, encoded


@dataclass(frozen=True, eq=False, repr=False)
class Embeddings:
    """A model is a vocabulary, a row for each token on each side, and the encoder that combines rows."""

    settings: Settings
    vocabulary: Vocabulary
    left: Rows
    right: Rows  # the same object, if the sides share their rows
    encoder_parameters: Mapping[str, Floats] = field(default_factory=dict)
    history: list[EpochRecord] = field(default_factory=list)
    right_only: Mask | None = None  # by entry: only its right row has been trained
    summary: TrainingSummary | None = None
    sparse: SparseTerm | None = None
    calibration: Calibration | None = None
    run: dict[str, Any] | None = None  # what identifies the run that saved it, if that run could be resumed
    runtime: Runtime = field(default_factory=Runtime)
    checksum: str | None = None  # as stored in its file
    check_file: Callable[[], None] | None = None  # raises if the file that the arrays lie in has been overwritten
    verify_file: Callable[[], None] | None = None  # raises if that file does not match its checksum

    def __post_init__(self) -> None:
        settings, vocabulary = self.settings, self.vocabulary
        labels_on_right = settings.train_mode == Mode.INPUT_TO_LABEL and not settings.documents
        if self.right_only is None and labels_on_right and (self.left is not self.right or not self.encoder.sums_rows):
            object.__setattr__(self, "right_only", np.arange(vocabulary.entries) >= vocabulary.words)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the checks of the file, since a pickle holds copies of the arrays."""
        self.check_unchanged()
        state = {name: value for name, value in vars(self).items() if name != "network"}
        return state | {"check_file": None, "verify_file": None}

    @cached_property
    def encoder(self) -> Encoder:
        """Return the encoder of the left side."""
        return encoder_for(self.settings)

    @cached_property
    def _right_encoder(self) -> Encoder:
        return BagEncoder(self.settings)

    @cached_property
    def network(self) -> Any:
        """Return the PyTorch module of a model whose encoder is a network."""
        from starspy.neural.networks import trained_network

        return trained_network(self.settings, self.encoder_parameters, self.runtime)

    def named_parameters(self) -> dict[str, Floats]:
        """Return each matrix that training changes, under its name in the model file."""
        sides = {"left": self.left[:]} | ({} if self.left is self.right else {"right": self.right[:]})
        return sides | dict(self.encoder_parameters)

    def check_unchanged(self) -> None:
        """Raise ModelError if the model's file has been overwritten in place since it was opened."""
        if self.check_file:
            self.check_file()

    def check_intact(self) -> None:
        """Raise ModelError if the model's file is damaged. A copy would hide that behind a checksum of its own."""
        self.check_unchanged()
        if self.verify_file:
            self.verify_file()

    def encode(self, block: Block, traced: bool = False) -> Encoded:
        """Turn a block of lines into bags of this model's rows."""
        self.check_unchanged()
        if self.settings.bare_labels and not self.vocabulary.words and not block.rows:  # A line can only be of items.
            block = with_label_tokens(block, self.vocabulary, self.settings)
        return encode_block(block, self.vocabulary, self.settings, traced=traced, keeps_unknown=bool(self.sparse))

    def names_of(self, rows: Indices | None = None) -> Names:
        """Return the names of these entries, or of all, as they are shown to the user."""
        return shown_names(self.vocabulary, np.arange(self.vocabulary.entries) if rows is None else rows, self.settings)

    def spell(self, bags: Bags, which: Indices | None = None) -> list[bytes]:
        """Return the known tokens of these bags, or of some of them, as text."""
        return spell_bags(self.vocabulary, self.settings, bags, which)

    def embed_left(self, bags: Bags) -> Floats:
        """Return a padded vector for each bag, as a query."""
        if self.encoder.is_network:
            return self._embed_by_network(self.left, bags)
        return self.encoder.forward(self.left, self.encoder_parameters, self.with_rows(bags))

    def embed_right(self, bags: Bags) -> Floats:
        """Return a padded vector for each bag, as a candidate."""
        if self.encoder.is_network:
            return self._embed_by_network(self.right, bags)
        return self._right_encoder.forward(self.right, {}, self.with_rows(bags))

    def _embed_by_network(self, matrix: Rows, bags: Bags) -> Floats:
        """Return the vectors that the network gives to the texts, and the bag encoder to bags of labels alone."""
        from starspy.neural.embedding import fill, report_long_texts, vectors_of

        bags, dim = self.with_rows(bags), self.settings.dim
        bags = bags.normalised() if self.settings.normalize_weights else bags
        vectors = self._right_encoder.forward(matrix, {}, bags)
        if (is_text := bags.any(bags.ids < self.vocabulary.words)).any():
            report_long_texts(self.network, bags)
            texts = np.empty((is_text.sum(), dim), np.float32)
            compute = partial(vectors_of, self.network, settings=self.settings)
            fill(texts, compute, lambda ids: matrix[ids][:, :dim], bags.only(is_text), self.runtime)
            vectors[is_text, :dim] = texts
        return vectors

    def with_rows(self, bags: Bags) -> Bags:
        """Return the bags without the unknown words that only the sparse term reads."""
        if not self.sparse:
            return bags
        bags = bags.part(slice(0, len(bags)))
        return bags.filtered(bags.ids < HASHES)

    def trained_side(self, part: slice) -> Literal["left", "right", "mixed"]:
        """Return on which side those entries' trained rows are."""
        if self.right_only is None or not self.right_only[part].any():
            return "left"
        return "right" if self.right_only[part].all() else "mixed"

    def trained_rows(self, part: slice) -> Floats:
        """Return one row for each of those entries: its left one, unless training never used that."""
        return self.entry_rows("trained", part)[:]

    def entry_rows(self, side: str, part: slice) -> Rows:
        """Return some entries' "left", "right" or "trained" rows. A word's row includes those of any subword pieces."""
        side = self.trained_side(part) if side == "trained" else side
        if side == "mixed":
            assert self.right_only is not None
            left, right = self.entry_rows("left", part)[:], self.entry_rows("right", part)[:]
            return np.where(self.right_only[part, None], right, left)
        matrix = self.left if side == "left" else self.right
        rows = view(matrix, slice(*part.indices(self.vocabulary.entries)))
        if not self.vocabulary.pieces:
            return rows
        sums = self.sum_rows(matrix, pieces_of_entries(self.vocabulary, part, self.settings.split_bytes))
        sums += rows[:]
        return sums

    def sum_rows(self, matrix: Rows, bags: Bags) -> Floats:
        """Return the weighted sum of each bag's rows, without the scaling that would make it the bag's vector."""
        return BagEncoder(ModelSettings(dim=self.settings.dim, similarity="dot", p=0)).forward(matrix, {}, bags)
