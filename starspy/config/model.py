"""The settings that turn a bag of rows into a vector."""

import re
from dataclasses import dataclass

from starspy.config.flags import Section, flag
from starspy.errors import SettingError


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
        "How an input becomes a vector: bag sums its words, and conv reads their order too.",
        Section.MODEL,
        choices=("bag", "conv"),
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
