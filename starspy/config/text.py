"""The settings that turn text into bags of rows."""

from dataclasses import dataclass

from starspy.config.flags import INT32_MAX, Section, flag
from starspy.config.modes import Mode
from starspy.errors import SettingError


@dataclass(frozen=True, eq=False, repr=False)
class TextSettings:
    """All that the tokeniser, the vocabulary and the corpus depend on."""

    file_format: str = flag(
        "fastText",
        "Words and labels in any order, or documents between tabs.",
        Section.INPUT,
        choices=("fastText", "labelDoc"),
    )
    train_mode: Mode = flag(
        Mode.INPUT_TO_LABEL,
        "What a line pairs. 0: input and a label. 1: other labels and one. 2: one label and the others. "
        "3: two labels. 4: first and second label. 5: context and word.",
        Section.EXAMPLES,
        least=0,
        most=5,
    )
    label: str = flag("__label__", "The prefix that marks a label; if empty, every token is one.", Section.INPUT)
    use_weight: bool = flag(False, "Read token:0.3 as a token of weight 0.3.", Section.INPUT)
    weight_sep: str = flag(":", "The character before a weight.", Section.INPUT)
    normalize_text: bool = flag(False, "Lower-case the words, and turn the digits of numbers into 0.", Section.INPUT)
    text_rules: str = flag(
        "unicode", "Whose way of cleaning tokens.", Section.INTERNAL, choices=("unicode", "starspace")
    )
    kept_spaces: str = flag("", "The white space that stays inside this model's tokens.", Section.INTERNAL)
    split_bytes: int = flag(
        0, "How much of a word is split into pieces; 0 is all.", Section.INTERNAL, least=0, most=INT32_MAX
    )

    min_count: int = flag(1, "Leave out words that occur less often.", Section.VOCABULARY, least=0, most=INT32_MAX)
    min_count_label: int = flag(
        1, "Leave out labels that occur less often.", Section.VOCABULARY, least=0, most=INT32_MAX
    )
    ngrams: int = flag(1, "Add each run of up to this many words as a feature.", Section.VOCABULARY, least=0, most=64)
    bucket: int = flag(
        2_000_000, "How many buckets n-grams are hashed into.", Section.VOCABULARY, least=0, most=INT32_MAX
    )
    subwords: int = flag(
        0, "Learn this many word pieces, and add a word's to its bag.", Section.VOCABULARY, least=0, most=10**7
    )

    def __post_init__(self) -> None:
        if self.ngrams == 0:  # This is StarSpace's other way of asking for none.
            object.__setattr__(self, "ngrams", 1)
        if any((letter.isspace() and letter not in self.kept_spaces) or letter == "\0" for letter in self.label):
            raise SettingError(f"-label must be a prefix without spaces, not {self.label!r}; in a shell, quote '#'")
        if len(self.weight_sep) != 1 or not "!" <= self.weight_sep <= "~" or self.weight_sep in "0123456789":
            raise SettingError(f"-weightSep must be one ASCII character, no digit or space, not {self.weight_sep!r}")
        if self.ngrams > 1 and not self.bucket:
            raise SettingError("-ngrams above 1 needs a -bucket of at least 1")

    @property
    def documents(self) -> bool:
        """Whether a line's labels are documents between tabs, rather than single tokens."""
        return self.file_format == "labelDoc"
