"""A label in a table's cell has no prefix and may hold spaces. This module turns it into one token, and back.

The token is the prefix and the label, with %20 for white space and %25 for the percent sign.
"""

import re

import numpy as np

from starspy.config.text import TextSettings
from starspy.system.arrays import Indices
from starspy.text.lines import Block, join_lines
from starspy.text.names import Names, decode, encode
from starspy.text.tokeniser import compose, label_prefix
from starspy.text.vocabulary import Vocabulary

_SPACE = re.compile(r"\s")


def label_token(label: str, settings: TextSettings) -> str:
    """Return the token of a label, or "" for a blank one. For a model of line files, it may have its prefix already."""
    if not (label := label.replace("\0", " ").strip()):
        return ""
    label = label.replace("%", "%25") if settings.bare_labels else label.removeprefix(settings.label)
    return settings.label + _SPACE.sub("%20", label)


def shown_names(vocabulary: Vocabulary, rows: Indices, settings: TextSettings) -> Names:
    """Return the names of these entries as the user wrote them."""
    if len(rows) <= 2 * vocabulary.labels or not settings.bare_labels:
        return without_prefixes(vocabulary.names_of(rows), settings)
    distinct, places = np.unique(rows, return_inverse=True)  # Many answers repeat a few labels.
    return without_prefixes(vocabulary.names_of(distinct), settings).take(places)


def without_prefixes(names: Names, settings: TextSettings) -> Names:
    """Return the tokens with a table's labels as they were written."""
    if not settings.bare_labels:
        return names
    start, text = b"\n" + label_prefix(settings), b"\n" + names.text.tobytes()
    if b"%" not in text:
        return Names.from_lines(text.replace(start, b"\n")[1:])
    labels = re.compile(re.escape(start) + b"(.*)")
    return Names.from_lines(labels.sub(lambda it: b"\n" + it[1].replace(b"%20", b" ").replace(b"%25", b"%"), text)[1:])


def with_label_tokens(block: Block, vocabulary: Vocabulary, settings: TextSettings) -> Block:
    """Return a block of typed labels with a token for each. Tabs part them, and so do spaces outside a known label."""
    typed = block.split()
    distinct = list(dict.fromkeys(typed))
    lines = [decode(line).split("\t") for line in distinct]
    tokens = Names.from_lines(compose(encode(join_lines([label_token(it, settings) for line in lines for it in line]))))
    is_known = iter(np.asarray(vocabulary.find(tokens, b"") >= 0).tolist())

    def spelt(field: str) -> str:
        labels = [field] if next(is_known) else [word.removeprefix(settings.label) for word in field.split()]
        return " ".join([label_token(label, settings) for label in labels])

    written = {key: " ".join(map(spelt, line)) for key, line in zip(distinct, lines, strict=True)}
    return block._replace(text=encode(join_lines([written[line] for line in typed])))
