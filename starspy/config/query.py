"""The options of tests, queries and exports. No model keeps them."""

from collections.abc import Sequence
from dataclasses import dataclass

from starspy.config.flags import COUNT, Section, flag
from starspy.config.run import Source


@dataclass(frozen=True, init=False, eq=False, repr=False)
class QueryOptions:
    """The options that say what is asked of a trained model."""

    test_file: Source | None = flag(None, "The text to test on; - is standard input.", Section.FILES, metavar="FILE")
    basedoc: Source | None = flag(
        None, "Rank these documents, one on each line, instead of the labels.", Section.FILES, metavar="FILE"
    )
    prediction_file: str | None = flag(
        None, "Write each test line's best matches to this file.", Section.FILES, metavar="FILE"
    )

    k: int | None = flag(
        None,
        "How many of the best matches count. By default 5 do, but only 1 for test's -perLabel.",
        Section.TEST,
        **COUNT,
    )
    exclude_lhs: bool | None = flag(
        None,
        "Leave the query's own tokens out of the ranking. It is true by default for a table's items.",
        Section.TEST,
    )
    hold_out: str | None = flag(
        None,
        "Which of a line's labels is hidden and must be predicted, in modes 1 to 3: by default a random one, "
        "or the last by -timeColumn.",
        Section.TEST,
        choices=("random", "last"),
    )
    filter_file: Sequence[Source] = flag(
        (),
        "Do not rank the other right answers that this file has for a query. You can give several files.",
        Section.TEST,
        metavar="FILE",
        repeats=True,
    )
    per_label: bool = flag(
        False,
        "Give each label's precision, recall and F1, the most confused labels, and the accuracy at each threshold.",
        Section.TEST,
    )
    json: bool = flag(False, "Print JSON.", Section.TEST)

    side: str = flag(
        "lhs", "Embed a text as an input (lhs), or as a label or document (rhs).", Section.QUERY, choices=("lhs", "rhs")
    )
    output: str | None = flag(
        None,
        "The file to write. For matches and scores, x.csv, x.tsv, x.jsonl or x.parquet gives a table.",
        Section.QUERY,
        metavar="FILE",
    )
    among: str = flag(
        "all", "Which part of the vocabulary to search.", Section.QUERY, choices=("all", "words", "labels")
    )
    prob: bool = flag(False, "Give calibrated probabilities instead of scores.", Section.QUERY)
    explain: bool = flag(False, "Give the tokens that most raised and lowered each match's score.", Section.QUERY)
    threshold: float | None = flag(None, "Leave out matches whose score, or probability, is below this.", Section.QUERY)
    format: str | None = flag(
        None, "The format to write. By default, the ending of the output's name decides.", Section.QUERY,
        choices=("starspace", "tsv", "vec", "npz", "projector"),
    )  # fmt: skip
    index: str | None = flag(
        None, "Search fast but approximately, using this file from starspy index.", Section.QUERY, metavar="FILE"
    )
    effort: int = flag(
        256,
        "How many candidates a search with -index keeps in view. More is slower and misses fewer.",
        Section.QUERY,
        least=1,
        most=1_000_000,
    )
    max_size: float | None = flag(
        None, "Drop the least useful vectors until the file fits in this many MB.", Section.QUERY, above=0
    )
    beam: int = flag(5, "How many targets the search keeps in view; 1 is greedy.", Section.QUERY, least=1, most=10_000)
    length_penalty: float = flag(
        1.0,
        "A target's log probability is divided by its length to this power. More favours longer targets.",
        Section.QUERY,
        least=0,
        most=10,
    )
    max_length: int | None = flag(
        None,
        "The most words of a sentence to parse, or the most tokens of a target to generate. For a target, the default "
        "is 10 plus the greater of twice the source and the longest learnt.",
        Section.QUERY,
        least=1,
        most=100_000,
    )
    verify: bool = flag(False, "Read the whole file and compare its checksum.", Section.QUERY)

    @property
    def best(self) -> int:
        """How many matches a query gets."""
        return self.k or 5
