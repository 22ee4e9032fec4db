"""This module turns a block of text into tokens, in three stages.

Raw text is folded and given spaces, the native scanner splits at white space, and each token type is cleaned once.
"""

import re
import unicodedata
from typing import TYPE_CHECKING, NamedTuple

from starspy._native import scanning, words
from starspy.config.text import TextSettings
from starspy.errors import InputError
from starspy.system.arrays import Bytes, Floats, Ids, Indices
from starspy.text import characters
from starspy.text.lines import Block
from starspy.text.names import decode, encode
from starspy.text.negatives import split_negatives
from starspy.text.sources import ZERO_BYTES
from starspy.text.spaces import separator_table

if TYPE_CHECKING:
    from starspy.text.splitter import Splitter

_ZEROED = bytes.maketrans(b"123456789", b"000000000")
_WITHOUT_LETTERS = rb"\n[^\nA-Za-z\x80-\xff]+(?=\n)"


class Scan(NamedTuple):
    """A scan holds the tokens of one block as type numbers, with the types that were new in that block."""

    numbers: Ids  # Each token has its type's number, and negative markers lie between the tokens.
    weights: Floats | None
    hashes: Ids | None
    new_types: bytes  # These cleaned token types, one a line, are new to the tokeniser.
    weight_marks: int
    lines: int


class Tokeniser:
    """A tokeniser numbers token types consistently across the blocks that it scans. It is not thread-safe."""

    def __init__(self, settings: TextSettings, splitter: Splitter | None = None) -> None:
        self._settings, self._splitter = settings, splitter
        hash_as_typed = settings.text_rules == "starspace" and settings.ngrams > 1
        spaces = separator_table(settings.kept_spaces)
        self._scanner = scanning.Scanner(spaces, ord(settings.weight_sep), settings.use_weight, hash_as_typed)

    def scan(self, block: Block) -> Scan:
        """Split a block into tokens, or raise an `InputError` for a zero byte or a malformed weight."""
        return self._scan(split_negatives(block.text, self._settings)[0], block)

    def scan_with_negatives(self, block: Block) -> list[Scan]:
        """Return the block's scan and, if its lines have negatives of their own, a scan of those."""
        return [self._scan(text, block) for text in split_negatives(block.text, self._settings) if text is not None]

    def _scan(self, text: bytes, block: Block) -> Scan:
        tokens = spaced(text, self._settings)
        try:
            scanned = self._scanner.scan(self._splitter.split(bytes(tokens)) if self._splitter else tokens)
        except scanning.TokenError as error:
            line, token = error.args
            if token == b"\0":
                raise InputError(f"{block.where(line)}: {ZERO_BYTES}") from None
            raise InputError(
                f"{block.where(line)}: the weight in {decode(token[-80:])!r} is no decimal number within +-1e15; "
                "write it like 0.5 or 1e-3"
            ) from None
        scanned["new_types"] = clean(scanned["new_types"], self._settings)
        return Scan(**scanned, lines=block.lines)

    def finish(self) -> Indices:
        """Return how often each token type occurred, and free the scanner's table."""
        counts = self._scanner.occurrences()
        del self._scanner
        return counts


def spaced(text: bytes, settings: TextSettings) -> bytes | Bytes:
    """Return the text with white space between all its tokens, as `-tokenizer whitespace` takes it to be already."""
    if settings.tokenizer == "whitespace":
        return text
    return words.split(text, label_prefix(settings), characters.is_sign(settings.label), characters.describe)


def prepared(text: bytes, settings: TextSettings) -> bytes:
    """Return a whole text spaced and cleaned, which gives a scan's tokens unless -normalizeText is on."""
    return clean(bytes(spaced(text, settings)), settings)


def clean(token_types: bytes, settings: TextSettings) -> bytes:
    """Normalise many token types at once. In the input and the result, each is followed by a line feed."""
    if settings.text_rules == "starspace":
        return _zero_numbers(token_types.lower()) if settings.normalize_text else token_types
    token_types = compose(token_types)
    if not settings.normalize_text:
        return token_types
    parts = re.split(rb"(\n%s[^\n]*)" % re.escape(label_prefix(settings)), b"\n" + token_types)
    parts[::2] = [part and _zero_numbers(compose(encode(decode(part).lower()))) for part in parts[::2]]
    return b"".join(parts)[1:]


def compose(text: bytes) -> bytes:
    """Return the text in Unicode's normal form C."""
    return text if text.isascii() else encode(unicodedata.normalize("NFC", decode(text)))


def label_prefix(settings: TextSettings) -> bytes:
    """Return the prefix that marks a label, in the same normal form as the tokens."""
    prefix = encode(settings.label)
    return prefix if settings.text_rules == "starspace" else compose(prefix)


def _zero_numbers(lines: bytes) -> bytes:
    """Replace each digit by 0 in the tokens that have no letter, as StarSpace does."""
    return re.sub(_WITHOUT_LETTERS, lambda number: number[0].translate(_ZEROED), b"\n" + lines + b"\n")[1:-1]
