"""The settings that turn text into bags of rows."""

from dataclasses import dataclass

from starspy.config.flags import INT32_MAX, Section, flag
from starspy.config.modes import Mode
from starspy.config.tables import Columns, check_remembered
from starspy.errors import SettingError

WEIGHT_MARK = "__weight__"
NO_LABEL = "\ufdd0"  # Being no character, this prefix is in no text, so a hashtag is a word like any other.


@dataclass(frozen=True, init=False, eq=False, repr=False)
class TextSettings:
    """The settings on which the tokeniser, the vocabulary and the corpus depend."""

    file_format: str = flag(
        "fastText",
        "What a line holds: words and labels in any order (fastText), documents between tabs (labelDoc), "
        "or a graph's head, relation and tail between tabs (triples).",
        Section.INPUT,
        choices=("fastText", "labelDoc", "triples"),
    )
    train_mode: Mode = flag(
        Mode.INPUT_TO_LABEL,
        "What is predicted from what. 0: a label from the words. 1: one label from the others. "
        "2: the other labels from one. 3: one label from another. 4: the second label from the first. "
        "5: a word from the words around it.",
        Section.EXAMPLES,
        least=0,
        most=5,
    )
    label: str = flag(
        "__label__", "The prefix that marks a label; if it is empty, every token is a label.", Section.INPUT
    )
    neg_label: str | None = flag(
        None, "The prefix that marks a label, or a document, that is wrong for its line.", Section.INPUT
    )
    tokenizer: str = flag(
        "whitespace",
        "How text is cut into tokens. whitespace takes it as it is written. words is for raw text, and the default "
        "for tables: it folds case, splits off punctuation, and cuts Chinese, Japanese and Thai into characters.",
        Section.INPUT,
        choices=("whitespace", "words"),
    )
    use_weight: bool = flag(False, "Read token:0.3 as a token of weight 0.3.", Section.INPUT)
    weight_sep: str = flag(":", "The character between a token and its weight.", Section.INPUT)
    normalize_text: bool = flag(False, "Lower-case the words, and turn the digits of numbers into 0.", Section.INPUT)
    text_rules: str = flag(
        "unicode",
        "Which rules clean the tokens: Unicode's or StarSpace's.",
        Section.INTERNAL,
        choices=("unicode", "starspace"),
    )
    kept_spaces: str = flag("", "The white space that stays inside this model's tokens.", Section.INTERNAL)
    split_bytes: int = flag(
        0, "How many bytes of a word are split into pieces; 0 is all.", Section.INTERNAL, least=0, most=INT32_MAX
    )
    columns: Columns | None = flag(None, "The columns of the table that it was trained on.", Section.INTERNAL)
    bare_labels: bool = flag(False, "Whether labels are shown without their prefix, as cells.", Section.INTERNAL)

    min_count: int = flag(
        1, "Leave out words that occur fewer times than this.", Section.VOCABULARY, least=0, most=INT32_MAX
    )
    min_count_label: int = flag(
        1, "Leave out labels that occur fewer times than this.", Section.VOCABULARY, least=0, most=INT32_MAX
    )
    ngrams: int = flag(
        1,
        "Also learn vectors for runs of up to this many words, such as pairs with 2.",
        Section.VOCABULARY,
        least=0,
        most=64,
    )
    bucket: int = flag(
        2_000_000, "How many buckets n-grams are hashed into.", Section.VOCABULARY, least=0, most=INT32_MAX
    )
    subwords: int = flag(
        0,
        "Also learn vectors for this many pieces of words, which helps with rare and unseen words.",
        Section.VOCABULARY,
        least=0,
        most=10**7,
    )

    def __post_init__(self) -> None:
        check_remembered({} if self.columns is None else self.columns)
        if self.ngrams == 0:  # This is StarSpace's other way of asking for none.
            object.__setattr__(self, "ngrams", 1)
        if any((letter.isspace() and letter not in self.kept_spaces) or letter == "\0" for letter in self.label):
            raise SettingError(f"-label must be a prefix without spaces, not {self.label!r}; in a shell, quote '#'")
        if self.neg_label is not None and (
            self.neg_label.split() != [self.neg_label] or self.label.startswith(self.neg_label)
        ):
            raise SettingError(f"-negLabel must be a prefix without spaces that no label has, not {self.neg_label!r}")
        if len(self.weight_sep) != 1 or not "!" <= self.weight_sep <= "~" or self.weight_sep in "0123456789":
            raise SettingError(f"-weightSep must be one ASCII character, no digit or space, not {self.weight_sep!r}")
        if self.tokenizer == "words" and (self.use_weight or not self.label):
            flag = "-useWeight true" if self.use_weight else "-label ''"
            raise SettingError(
                f"-tokenizer words is for raw text, and would cut up the tokens of {flag}; leave one out"
            )
        if self.ngrams > 1 and not self.bucket:
            raise SettingError("-ngrams above 1 needs a -bucket of at least 1")

    @property
    def documents(self) -> bool:
        """Whether a line's labels are documents between tabs, rather than single tokens."""
        return self.file_format == "labelDoc"

    @property
    def triples(self) -> bool:
        """Whether the text is the facts of a graph."""
        return self.file_format == "triples"
