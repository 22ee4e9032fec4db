"""The options of tests, queries and exports. No model keeps them."""

from collections.abc import Sequence
from dataclasses import dataclass

from starspy.config.flags import COUNT, Section, flag
from starspy.config.run import Source


@dataclass(frozen=True, eq=False, repr=False)
class QueryOptions:
    """What is asked of a trained model."""

    test_file: Source | None = flag(None, "The text to test on; - is standard input.", Section.FILES, metavar="FILE")
    basedoc: Source | None = flag(
        None, "Rank these documents, one a line, not the labels.", Section.FILES, metavar="FILE"
    )
    prediction_file: str | None = flag(None, "Write each test line's K best here.", Section.FILES, metavar="FILE")

    k: int | None = flag(None, "How many of the best matches count: 5, or for -perLabel 1.", Section.TEST, **COUNT)
    exclude_lhs: bool = flag(False, "Leave the query's own tokens out of the ranking.", Section.TEST)
    hold_out: str = flag("random", "Which label is the answer in mode 1.", Section.TEST, choices=("random", "last"))
    filter_file: Sequence[Source] = flag(
        (),
        "Leave out the other answers that this file has for a query. Can be repeated.",
        Section.TEST,
        metavar="FILE",
        repeats=True,
    )
    per_label: bool = flag(False, "Give precision, recall, F1 and support for each label.", Section.TEST)
    json: bool = flag(False, "Print JSON.", Section.TEST)

    side: str = flag("lhs", "Embed as an input or as a label.", Section.QUERY, choices=("lhs", "rhs"))
    output: str | None = flag(None, "The file to write.", Section.QUERY, metavar="FILE")
    among: str = flag("all", "Which entries to search.", Section.QUERY, choices=("all", "words", "labels"))
    prob: bool = flag(False, "Give the softmax over all candidates in place of the score.", Section.QUERY)
    threshold: float | None = flag(None, "Leave out matches whose printed value is lower.", Section.QUERY)
    format: str | None = flag(
        None, "What to write; by default, OUT's ending says.", Section.QUERY,
        choices=("starspace", "tsv", "vec", "npz", "projector"),
    )  # fmt: skip
    index: str | None = flag(
        None, "Search approximately, by this file from starspy index.", Section.QUERY, metavar="FILE"
    )
    effort: int = flag(256, "How many candidates such a search keeps in hand.", Section.QUERY, least=1, most=1_000_000)
    max_size: float | None = flag(None, "Drop the least useful rows to fit this many MB.", Section.QUERY, above=0)
    verify: bool = flag(False, "Read the whole file and compare its checksum.", Section.QUERY)

    @property
    def best(self) -> int:
        """How many matches a query gets."""
        return self.k or 5
