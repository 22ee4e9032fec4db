"""Each function here looks in a sample of a text for a sign that its tokens are not the ones that its author meant."""

import os
import re
from collections import Counter
from collections.abc import Callable
from functools import cache

from starspy.config.modes import Mode
from starspy.config.tables import Columns
from starspy.config.text import TextSettings
from starspy.text.characters import is_sign
from starspy.text.lines import Block
from starspy.text.names import decode, encode
from starspy.text.table_names import table_format

Sign = Callable[[str, str, TextSettings], str | None]  # It takes the sample, the input's name and the settings.
QUOTES = "\"'\u2018\u2019\u201c\u201d"
COMMAS = ",;\uff0c\uff1b\u3001"
SENTENCE_MARKS = ".,?!\u3002\uff0c\uff1f\uff01"
MAX_TEXTS = 200  # These are enough to tell, and more would delay every run.
MIN_TEXTS = 10  # Fewer say nothing about how often tokens recur.
LONG_BYTES, LONG_BYTES_BEYOND_ASCII = 16, 9  # A shorter token is more likely an identifier or a word.


def weights(sample: str, name: str, settings: TextSettings) -> str | None:
    """Return a warning if most tokens seem to carry weights although -useWeight is off."""
    if settings.use_weight or sample.count(settings.weight_sep) == 0:
        return None
    tokens = sample.split(maxsplit=1000)[:1000]
    weighted = list(filter(re.compile(rf"[^\d].*{re.escape(settings.weight_sep)}-?[\d.]+").fullmatch, tokens))
    if 2 * len(weighted) <= len(tokens):
        return None
    return f"most tokens of {name} look like {weighted[0]}; if those are weights, use -useWeight true"


def stuck_labels(sample: str, name: str, settings: TextSettings) -> str | None:
    """Return a warning if labels have commas, semicolons or quotes stuck to them, as they have in CSV."""
    prefix = settings.label
    if settings.train_mode == Mode.CONTEXT_TO_WORD or (settings.documents and not prefix):
        return None
    if settings.tokenizer == "words" and is_sign(prefix):
        return None
    tokens, marks = [token for token in sample.split() if prefix in token], {*COMMAS, *QUOTES}
    if marks.isdisjoint("".join(tokens)):  # Every run comes here, so clean text must be quick.
        return None
    before = rf"[{COMMAS}{QUOTES}]{re.escape(prefix)}" if prefix else '^"'
    labels = [token for token in tokens if token.startswith(prefix) or re.search(before, token)]
    at_edge = list(filter(re.compile(rf'{before}|[{COMMAS}]$|^[^"]*"$').search, labels))
    # A name can hold a comma too, as Paris,_Texas does, so this sign needs a majority.
    inside = list(filter(re.compile(rf"[{COMMAS}][^_]").search, labels))
    stuck = at_edge if 100 * len(at_edge) > len(labels) else inside if 2 * len(inside) > len(labels) else None
    if not stuck:
        return None
    return (
        f"labels in {name} are stuck to commas, semicolons or quotes, as in {_shown(stuck[0], prefix)}; "
        "only white space separates tokens, so if this is CSV, name its columns with -textColumn and -labelColumn"
    )


def joined_labels(sample: str, name: str, settings: TextSettings) -> str | None:
    """Return a warning if some of a table's labels are other labels with a separator between them."""
    labels = {token.removeprefix(settings.label) for token in sample.split() if token.startswith(settings.label)}
    labels = {label.replace("%20", " ") for label in labels}
    for separator in ";|,":
        lists = [label for label in labels if separator in label]
        joined = sorted(label for label in lists if any(part.strip() in labels for part in label.split(separator)))
        if len(joined) > 1:
            return f"{name} has labels such as {_shown(joined[0])}; if that is a list, give -labelSep '{separator}'"
    return None


def header_warning(block: Block, columns: Columns) -> str | None:
    """Return a warning if the first of some lines is the header of a table like the model's own."""
    fields = set(re.split(r'[,;\t"]', decode(block.split()[0]).lower()))
    names = (columns.get("text_column") or columns.get("item_column") or "\n").lower().split(",")
    if block.lines == 1 or not fields.issuperset(names):
        return None
    return f"{block.origin} starts like a table, but was read as a text on each line; if it is one, give -table csv"


def unnamed_columns(path: str) -> str | None:
    """Return advice on the column flags, if a file that cannot be used as lines is a table."""
    if not (format := table_format(path)) or not os.path.isfile(path):
        return None
    from starspy.text.tables.advice import suggested_flags_for

    return suggested_flags_for(path, format)


def unsplit_text(sample: str, name: str, settings: TextSettings) -> str | None:
    """Return a warning if most lines are one long token, as in a language that is written without spaces."""
    if settings.tokenizer == "words":
        return None
    parts = sample.replace("\r", "\n").replace("\t", "\n" if settings.documents else " ").split("\n")
    parts = [part for part in parts if part][:MAX_TEXTS]
    texts = [[token for token in part.split() if not token.startswith(settings.label)] for part in parts]
    texts = [words for words in texts if words]

    counts = cache(lambda: Counter(sample.split()))

    def is_unsplit(words: list[str]) -> bool:
        longest = max(words, key=len)
        long = len(encode(longest)) >= (LONG_BYTES if longest.isascii() else LONG_BYTES_BEYOND_ASCII)
        return long and 3 * len(longest) > 2 * sum(map(len, words)) and counts()[longest] == 1

    unsplit = [words for words in texts if is_unsplit(words)]
    if settings.subwords or len(texts) < MIN_TEXTS or 4 * len(unsplit) < 3 * len(texts):
        return None
    return (
        f"most lines of {name} are one token that no other line has, such as {_shown(max(unsplit[0], key=len))}; "
        "train with -tokenizer words, which Chinese needs, or put spaces between its words, or give -subwords 10000"
    )


def raw_text(sample: str, name: str, settings: TextSettings) -> str | None:
    """Return a note if many words have punctuation stuck to them, as they have before any tokeniser has run."""
    if settings.tokenizer == "words" or settings.use_weight or not settings.label:
        return None
    words = [token for token in sample.split(maxsplit=2000)[:2000] if not token.startswith(settings.label)]
    stuck = [word for word in words if word[-1] in SENTENCE_MARKS and word[:-1].isalpha()]
    if len(stuck) < 3 or 50 * len(stuck) < len(words):
        return None
    return (
        f"{name} looks like raw text, in which {_shown(stuck[0])} is not {_shown(stuck[0][:-1].lower())}; "
        "-tokenizer words folds case and splits off punctuation"
    )


def _shown(token: str, around: str = "") -> str:
    """Return the token in quotes, shortened to the part near `around`."""
    start = max(token.find(around) - 20, 0)
    return repr("..." * (start > 0) + token[start : start + 50] + "..." * (len(token) > start + 50))
