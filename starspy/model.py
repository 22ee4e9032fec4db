"""A model's contents. It embeds bags, and knows nothing of training, ranking or files."""

from dataclasses import dataclass, field

from starspy._native import rows
from starspy.arrays import Floats, new_matrix
from starspy.config import Settings
from starspy.corpus import Bags, Encoded, encode_block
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

    def encode(self, block: Block) -> Encoded:
        return encode_block(block, self.vocabulary, self.settings)

    def embed_left(self, bags: Bags) -> Floats:
        """A padded row for each bag."""
        return self._embed(self.left, bags)

    def embed_right(self, bags: Bags) -> Floats:
        return self._embed(self.right, bags)

    def _embed(self, matrix: Floats, bags: Bags) -> Floats:
        settings = self.settings
        vectors = new_matrix(len(bags), settings.dim)
        rows.embed(matrix, settings.dim, bags, settings.cosine, settings.p, vectors)
        return vectors
