"""Among whole words, a name must be the same token with a comma as without, so punctuation is split off for a while."""

import re
import unicodedata
from functools import cache

from starspy.config.schema import Settings
from starspy.text.lines import Block
from starspy.text.names import decode, encode

JOINT = "\ufdd1"  # It marks the side on which a token touched its neighbour. Being no character, it is in no text.


def with_split_punctuation(block: Block, settings: Settings) -> Block:
    """Return the block with a token for each mark at either end of a word, unless pieces or a tokeniser do that."""
    if settings.subwords or settings.tokenizer == "words":
        return block
    return block._replace(text=encode(re.sub(r"[^\s\ufeff]+", _split, decode(block.text))))


def joined(tokens: list[str]) -> str:
    """Return the text that these words and marks were split from."""
    return re.sub(f" ?{JOINT} ?", "", " ".join(tokens))


def _split(match: re.Match[str]) -> str:
    marks = _punctuation()
    if (word := match[0].strip(marks)) in ("", match[0]):
        return match[0]
    before, _, after = match[0].partition(word)
    return " ".join([*(mark + JOINT for mark in before), word, *(JOINT + mark for mark in after)])


@cache
def _punctuation() -> str:
    return "".join(mark for mark in map(chr, range(0x10000)) if unicodedata.category(mark)[0] == "P")
