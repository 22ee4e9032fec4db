"""Every setting, once. The command line, the API, the model file and docs/flags.md derive from here."""

import dataclasses
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from starspy.errors import SettingError
from starspy.flags import INT32_MAX, flag, flags_of, suggestion

Source = str | os.PathLike[str] | Iterable[str]  # a path, "-", or the lines themselves
Overrides = Mapping[str, Any]  # the flags or keywords that were given, by their Python names

FILES, INPUT, DICTIONARY, MODEL, EXAMPLES = "Files", "Input", "Dictionary", "Model", "Examples"
CONVOLUTION, LOSS, SCHEDULE, TUNING, SCALE = "Convolution", "Loss", "Schedule", "Tuning", "Scale"
TEST, QUERY, OTHER, INTERNAL = "Test", "Query", "Other", ""
GROUPS = (FILES, TUNING, INPUT, DICTIONARY, MODEL, CONVOLUTION, EXAMPLES, LOSS, SCHEDULE, SCALE, TEST, QUERY, OTHER)
COUNT: dict[str, Any] = {"least": 1, "most": INT32_MAX}


@dataclasses.dataclass(frozen=True)
class Settings:
    """What a model keeps: all that decides its vectors."""

    file_format: str = flag(
        "fastText", "Words and labels in any order, or documents between tabs.", INPUT, choices=("fastText", "labelDoc")
    )
    label: str = flag("__label__", "The prefix that marks a label; if empty, every token is one.", INPUT)
    use_weight: bool = flag(False, "Read token:0.3 as a token of weight 0.3.", INPUT)
    weight_sep: str = flag(":", "The character before a weight.", INPUT)
    normalize_weights: bool = flag(
        False, "Scale each bag's weights to a root mean square of 1, so that their unit does not matter.", INPUT
    )
    normalize_text: bool = flag(False, "Lower-case the words, and turn the digits of numbers into 0.", INPUT)
    text_rules: str = flag("unicode", "Whose way of cleaning tokens.", INTERNAL, choices=("unicode", "starspace"))
    kept_spaces: str = flag("", "The white space that stays inside this model's tokens.", INTERNAL)
    split_bytes: int = flag(0, "How much of a word is split into pieces; 0 is all.", INTERNAL, least=0, most=INT32_MAX)

    min_count: int = flag(1, "Leave out words that occur less often.", DICTIONARY, least=0, most=INT32_MAX)
    min_count_label: int = flag(1, "Leave out labels that occur less often.", DICTIONARY, least=0, most=INT32_MAX)
    ngrams: int = flag(1, "Add each run of up to this many words as a feature.", DICTIONARY, least=0, most=64)
    bucket: int = flag(2_000_000, "How many buckets n-grams are hashed into.", DICTIONARY, least=0, most=INT32_MAX)
    subwords: int = flag(
        0, "Learn this many word pieces, and add a word's to its bag.", DICTIONARY, least=0, most=10**7
    )

    dim: int = flag(100, "The length of a vector.", MODEL, least=1, most=65_536)
    similarity: str = flag("cosine", "How two vectors are scored.", MODEL, choices=("cosine", "dot"))
    p: float = flag(0.5, "With dot, a bag's sum is divided by its size to this power.", MODEL, least=0, most=10)
    share_emb: bool = flag(True, "Use one matrix for both sides.", MODEL)
    init_rand_sd: float = flag(0.001, "The deviation of the noise that rows start as.", MODEL, above=0, most=1_000_000)
    norm: float = flag(1.0, "The greatest length of a left row.", MODEL, above=0)
    keep_sample: bool = flag(True, "Keep some training lines in the model, for a later update to rehearse.", MODEL)
    encoder: str = flag("bag", "Sum the input's words, or read their order too.", MODEL, choices=("bag", "conv"))

    conv_width: str = flag("5", "How many words a filter covers; several, as in 3,4,5.", CONVOLUTION, numbers=True)
    conv_filters: int = flag(1000, "How many filters each width has.", CONVOLUTION, least=1, most=100_000)
    activation: str = flag("tanh", "What follows a filter.", CONVOLUTION, choices=("tanh", "relu"))
    dropout_hidden: float = flag(0.0, "The chance of dropping each filter's maximum.", CONVOLUTION, least=0, below=1)

    train_mode: int = flag(
        0,
        "What a line pairs. 0: input and a label. 1: other labels and one. 2: one label and the others. "
        "3: two labels. 4: first and second label. 5: context and word.",
        EXAMPLES,
        least=0,
        most=5,
    )
    ws: int = flag(5, "How many words on each side are a word's context.", EXAMPLES, **COUNT)
    train_word: bool = flag(False, "Add mode 5's word pairs to another mode.", EXAMPLES)
    word_weight: float = flag(0.5, "The weight of those added pairs.", EXAMPLES, least=0)
    dropout_lhs: float = flag(0.0, "The chance of dropping each token on the left.", EXAMPLES, least=0, below=1)
    dropout_rhs: float = flag(0.0, "The same on the right, and in negatives.", EXAMPLES, least=0, below=1)
    subsample: float = flag(
        0.0,
        "For word pairs, thin out words that are a larger share of the text than this, such as 1e-4.",
        EXAMPLES,
        least=0,
        most=1,
    )

    loss: str = flag("hinge", "What training minimises.", LOSS, choices=("hinge", "softmax", "warp"))
    margin: float = flag(0.05, "By how much the hinge wants a pair to beat a negative.", LOSS, least=0)
    neg_search_limit: int = flag(50, "How many negatives a batch draws.", LOSS, least=1, most=1_000_000)
    max_neg_samples: int = flag(
        10, "How many of them the hinge uses for one pair; 0 is all.", LOSS, least=0, most=INT32_MAX
    )
    batch_size: int = flag(5, "How many pairs share their negatives.", LOSS, least=1, most=1_000_000)
    temperature: float = flag(1.0, "The softmax divides scores by this; 0.1 suits cosines.", LOSS, least=0.001)
    step_rule: str = flag(
        "starspace",
        "The softmax's steps. Projected ones leave out the part that changes no cosine, and suit a low temperature.",
        LOSS,
        choices=("starspace", "projected"),
    )
    neg_power: float | None = flag(
        None,
        "Draw a label or word by its frequency to this power (1 follows the data, 0 is uniform), "
        "and correct the softmax for that. Not for documents or mode 2.",
        LOSS,
        least=0,
        most=1,
    )
    batch_negatives: bool = flag(False, "Use the batch's other right sides as negatives too.", LOSS)

    lr: float = flag(0.01, "The learning rate at the start.", SCHEDULE, least=0)
    term_lr: float = flag(1e-9, "The learning rate at the end.", SCHEDULE, least=0)
    epoch: int = flag(5, "How many times each line is visited.", SCHEDULE, least=0, most=INT32_MAX)
    adagrad: bool = flag(True, "Shrink the steps of rows that have moved much.", SCHEDULE)
    max_train_time: float = flag(
        8_640_000.0, "Stop after this many seconds, and save the model and a checkpoint.", SCHEDULE, above=0
    )
    validation_patience: int = flag(10, "Stop when more epochs than this follow the best one.", SCHEDULE, least=0)
    update: bool | None = flag(
        None,
        "Protect what -initModel has learnt; false only starts from its rows. True by default for the same task.",
        SCHEDULE,
    )
    seed: int = flag(0, "With one thread, the same seed gives the same model.", SCHEDULE, least=0)

    def __post_init__(self) -> None:
        _check_values(self, SETTINGS)
        if self.ngrams == 0:  # StarSpace's other way of asking for none.
            object.__setattr__(self, "ngrams", 1)
        if any((letter.isspace() and letter not in self.kept_spaces) or letter == "\0" for letter in self.label):
            raise SettingError(f"-label must be a prefix without spaces, not {self.label!r}; in a shell, quote '#'")
        if len(self.weight_sep) != 1 or not "!" <= self.weight_sep <= "~" or self.weight_sep in "0123456789":
            raise SettingError(f"-weightSep must be one ASCII character, no digit or space, not {self.weight_sep!r}")
        if self.ngrams > 1 and not self.bucket:
            raise SettingError("-ngrams above 1 needs a -bucket of at least 1")
        if not re.fullmatch(r"[1-9]\d?(,[1-9]\d?){0,15}", self.conv_width):
            raise SettingError(f"-convWidth must be up to 16 widths from 1 to 99, like 3,4,5, not {self.conv_width!r}")
        if self.convolves and (self.ngrams > 1 or self.subwords):
            name = "-ngrams" if self.ngrams > 1 else "-subwords"
            raise SettingError(f"-encoder conv reads words in order, and the features of {name} have no place there")

    @property
    def convolves(self) -> bool:
        return self.encoder == "conv"

    @property
    def widths(self) -> list[int]:
        return [int(width) for width in self.conv_width.split(",")]

    @property
    def documents(self) -> bool:
        return self.file_format == "labelDoc"

    @property
    def cosine(self) -> bool:
        return self.similarity == "cosine"


@dataclasses.dataclass(frozen=True)
class Options:
    """What belongs to one run of a command."""

    train_file: Source | None = flag(None, "The text to learn from; - is standard input.", FILES, metavar="FILE")
    test_file: Source | None = flag(None, "The text to test on; - is standard input.", FILES, metavar="FILE")
    model: str | None = flag(None, "The model file.", FILES, metavar="FILE")
    validation_file: Source | None = flag(None, "Keep the epoch with the least loss on this.", FILES, metavar="FILE")
    init_model: str | None = flag(None, "Go on from this model, adding new words and labels.", FILES, metavar="FILE")
    basedoc: Source | None = flag(None, "Rank these documents, one a line, not the labels.", FILES, metavar="FILE")
    prediction_file: str | None = flag(None, "Write each test line's K best here.", FILES, metavar="FILE")
    tsv: bool = flag(True, "Also write the vectors as text, to MODEL.tsv.", FILES)

    compress_file: str = flag("", "Read FILE00.gz, FILE01.gz, ... in place of FILE.", INPUT, choices=("gzip", "none"))
    num_gz_file: int = flag(1, "How many such parts there are.", INPUT, least=1, most=100_000)

    save_every_epoch: bool = flag(False, "Save the model and a checkpoint after each epoch.", SCHEDULE)
    save_temp_model: bool = flag(False, "Name those models MODEL_epoch1, MODEL_epoch2, ...", SCHEDULE)
    resume: bool = flag(False, "Go on from MODEL.checkpoint, if there is one.", SCHEDULE)

    preset: str = flag("none", "Choose the untyped training flags by the data.", TUNING, choices=("none", "strong"))
    autotune: float | None = flag(None, "Search for good flags, for this many seconds in all.", TUNING, above=0)

    cache_dir: str | None = flag(None, "Keep the encoded text here, for later runs too.", SCALE, metavar="DIR")
    ray: str | None = flag(None, "Train on this Ray cluster; local starts a private one.", SCALE, metavar="ADDRESS")
    workers: int = flag(2, "How many Ray workers share the text.", SCALE, least=1, most=4096)
    rounds: int | None = flag(
        None,
        "How many times an epoch they exchange their changes: by default 2, or one for each worker.",
        SCALE,
        least=1,
        most=100_000,
    )

    k: int | None = flag(None, "How many of the best matches count: 5, or for -perLabel 1.", TEST, **COUNT)
    exclude_lhs: bool = flag(False, "Leave the query's own tokens out of the ranking.", TEST)
    hold_out: str = flag("random", "Which label is the answer in mode 1.", TEST, choices=("random", "last"))
    filter_file: Sequence[Source] = flag(
        (),
        "Leave out the other answers that this file has for a query. Can be repeated.",
        TEST,
        metavar="FILE",
        repeats=True,
    )
    per_label: bool = flag(False, "Give precision, recall, F1 and support for each label.", TEST)
    json: bool = flag(False, "Print JSON.", TEST)

    side: str = flag("lhs", "Embed as an input or as a label.", QUERY, choices=("lhs", "rhs"))
    output: str | None = flag(None, "The file to write.", QUERY, metavar="FILE")
    among: str = flag("all", "Which entries to search.", QUERY, choices=("all", "words", "labels"))
    prob: bool = flag(False, "Give the softmax over all candidates in place of the score.", QUERY)
    threshold: float | None = flag(None, "Leave out matches whose printed value is lower.", QUERY)
    format: str | None = flag(
        None, "What to write; by default, OUT's ending says.", QUERY,
        choices=("starspace", "tsv", "vec", "npz", "projector"),
    )  # fmt: skip
    index: str | None = flag(None, "Search approximately, by this file from starspy index.", QUERY, metavar="FILE")
    effort: int = flag(256, "How many candidates such a search keeps in hand.", QUERY, least=1, most=1_000_000)
    max_size: float | None = flag(None, "Drop the least useful rows to fit this many MB.", QUERY, above=0)
    verify: bool = flag(False, "Read the whole file and compare its checksum.", QUERY)

    thread: int | None = flag(None, "How many threads; the default and the cap are the usable cores.", OTHER, **COUNT)
    verbose: bool = flag(False, "Say more about the progress.", OTHER)
    debug: bool = flag(False, "Print internal detail too.", OTHER)

    def __post_init__(self) -> None:
        _check_values(self, OPTIONS)

    @property
    def best(self) -> int:
        return self.k or 5

    @property
    def parts(self) -> int:
        """How many numbered gzip files stand for each input, or 0."""
        return self.num_gz_file if self.compress_file == "gzip" else 0


PLAIN: Overrides = {
    "encoder": "bag",
    "subwords": 0,
    "share_emb": True,
}  # what other programs' files hold, unless they say
SETTINGS = flags_of(Settings)
OPTIONS = flags_of(Options)
FLAGS = {name: found for name, found in (SETTINGS | OPTIONS).items() if found.group != INTERNAL}
FOR_TEST = {"test_file", "basedoc", "prediction_file", *(name for name, found in FLAGS.items() if found.group == TEST)}
# What a StarSpace model or a file of vectors may lack.
FOREIGN = (
    *("label", "normalize_text", "use_weight", "weight_sep", "normalize_weights", "file_format"),
    *("similarity", "p", "train_mode"),
)


def _check_values(values: Settings | Options, flags: Mapping[str, Any]) -> None:
    for name, value in vars(values).items():
        if value is not flags[name].default:
            object.__setattr__(values, name, flags[name].checked(value))


def split(overrides: Overrides) -> tuple[dict[str, Any], Options]:
    """The settings that were given, checked, and the options."""
    for name in overrides:
        if name not in FLAGS:
            raise SettingError(f"there is no setting {name!r}{suggestion(name, FLAGS)}")
    settings = {name: SETTINGS[name].checked(value) for name, value in overrides.items() if name in SETTINGS}
    return settings, Options(**{name: value for name, value in overrides.items() if name in OPTIONS})
