"""A model's contents. It embeds bags, and knows nothing of training, ranking or files."""

from dataclasses import dataclass, field

from starspy._native import rows
from starspy.arrays import Floats, new_matrix
from starspy.config import Settings
from starspy.corpus import Bags, Encoded, encode_block, pieces_of_entries
from starspy.inputs import Block
from starspy.vocabulary import Vocabulary

Epoch = dict[str, float]  # one line of the training history


@dataclass(frozen=True, eq=False, repr=False)
class Embeddings:
    settings: Settings
    vocabulary: Vocabulary
    left: Floats  # padded rows
    right: Floats  # the same object, if the sides share
    history: list[Epoch] = field(default_factory=list)
    network: Floats | None = None  # the convolutional encoder's rows; see csrc/convolution.pxd
    checksum: str | None = None  # as stored in its file

    def encode(self, block: Block) -> Encoded:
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
