"""The settings that turn a bag of rows into a vector."""

import math
import re
from dataclasses import dataclass

from starspy.config.flags import Section, flag
from starspy.errors import SettingError

MOST_TOKENS = 512  # A network of our own reads this many at once.


@dataclass(frozen=True, eq=False, repr=False)
class ModelSettings:
    """The settings on which the matrices, the encoders and the score depend."""

    dim: int = flag(100, "How many numbers a vector has.", Section.MODEL, least=1, most=65_536)
    similarity: str = flag(
        "cosine",
        "How two vectors are compared: by their cosine or their dot product.",
        Section.MODEL,
        choices=("cosine", "dot"),
    )
    p: float = flag(
        0.5,
        "With -similarity dot, the sum of a text's vectors is divided by their number to this power.",
        Section.MODEL,
        least=0,
        most=10,
    )
    normalize_weights: bool = flag(
        False,
        "Scale each text's token weights to a root mean square of 1, so that their unit does not matter.",
        Section.INPUT,
    )
    share_emb: bool = flag(True, "Give a token the same vector in an input as in a label or document.", Section.MODEL)
    encoder: str = flag(
        "bag",
        "How a text becomes a vector: bag sums its words, and the others read their order too. "
        "All but bag and conv need the neural extra.",
        Section.MODEL,
        choices=("bag", "conv", "lstm", "gru", "transformer", "pretrained"),
    )
    sparse: bool = flag(
        False,
        "Add exact matches to the score: learnt weights for labels, co-occurrence for items, BM25 for documents.",
        Section.MODEL,
    )

    conv_width: str = flag(
        "5", "How many words a filter covers. Give several widths as 3,4,5.", Section.CONVOLUTION, lists=True
    )
    conv_filters: int = flag(1000, "How many filters each width has.", Section.CONVOLUTION, least=1, most=100_000)
    activation: str = flag(
        "tanh", "The function that is applied to a filter's output.", Section.CONVOLUTION, choices=("tanh", "relu")
    )

    channels: int = flag(
        1, "With 2, filters also read a frozen copy of -initModel's word vectors.", Section.CONVOLUTION, least=1, most=2
    )

    pretrained: str | None = flag(
        None,
        "Start from this Hugging Face encoder: its name on the Hub, or a folder.",
        Section.NETWORKS,
        metavar="NAME_OR_FOLDER",
    )
    network: str = flag("", "What describes a pretrained encoder's network, as JSON.", Section.INTERNAL)
    layers: int = flag(1, "How many layers an LSTM, a GRU or a Transformer has.", Section.NETWORKS, least=1, most=48)
    heads: int = flag(4, "How many heads a Transformer's attention has.", Section.NETWORKS, least=1, most=128)

    architecture: str | None = flag(
        None,
        "The network that reads the source and writes the target. The default is transformer.",
        Section.SEQUENCES,
        choices=("lstm", "transformer"),
    )
    attention: str = flag(
        "multiplicative",
        "How the decoder scores the positions of the source.",
        Section.SEQUENCES,
        choices=("dot", "multiplicative", "additive"),
    )
    copy: bool = flag(False, "Let the model copy words of the source, even unknown ones.", Section.SEQUENCES)
    longest_target: int = flag(0, "How many tokens the longest training target had.", Section.INTERNAL, least=0)

    operator: str | None = flag(
        None,
        "How a relation turns one entity's vector into a query for another: as TransE, DistMult or ComplEx does. "
        "Triples default to complex.",
        Section.GRAPHS,
        choices=("translation", "diagonal", "complex"),
    )

    def __post_init__(self) -> None:
        if self.operator == "complex" and self.dim % 2:
            raise SettingError("-operator complex needs an even -dim, as a complex number takes two")
        reader = self.architecture or self.encoder
        if reader in ("lstm", "gru", "transformer") and self.dim % (
            unit := math.lcm(2, self.heads) if reader == "transformer" else 2
        ):
            raise SettingError(f"-dim must be a multiple of {unit} for this {reader}, not {self.dim}")
        if not re.fullmatch(r"[1-9]\d?(,[1-9]\d?){0,15}", self.conv_width):
            raise SettingError(f"-convWidth must be up to 16 widths from 1 to 99, like 3,4,5, not {self.conv_width!r}")

    @property
    def cosine(self) -> bool:
        """Whether vectors are scaled to length 1."""
        return self.similarity == "cosine"

    @property
    def widths(self) -> list[int]:
        """The widths of the convolution's filters, in words."""
        return [int(width) for width in self.conv_width.split(",")]
