"""This module tells `-tokenizer words` what each character is, by Python's copy of the Unicode database.

Saved models hold the tokens that these rules give, so a change of them needs a new choice of -tokenizer.
"""

import unicodedata
from collections import Counter

from starspy._native import words

# The names of letters begin so in the scripts that are written without spaces between words.
UNSPACED_SCRIPTS = (
    *("CJK ", "IDEOGRAPHIC ", "HIRAGANA ", "KATAKANA", "BOPOMOFO ", "YI "),
    *("THAI ", "LAO ", "KHMER ", "MYANMAR ", "TIBETAN "),
)
# Phones and word processors type the first of these where a keyboard gives the second.
TYPESET = str.maketrans("\u2018\u2019\u02bc\u201c\u201d\u2010", "'''\"\"-")
ZERO_WIDTH_SPACE, ZERO_WIDTH_JOINER = "\u200b", "\u200d"


def describe(code: int) -> tuple[int, bytes]:
    """Return the kind of a character, and the bytes that stand for it once its case and width are folded."""
    character = chr(code)
    if character in "\0\t\n\r":  # These mean something to the scanner.
        return words.SPACE, character.encode()
    folded = _folded(character)
    kind = _kind(folded[0])
    text = b" " if kind == words.SPACE else (" " if kind == words.PUNCTUATION else "").join(folded).encode()
    if len(text) > min(words.FOLDED_BYTES, words.GROWTH * len(character.encode())):
        return _kind(character), character.encode()
    return kind, text


def is_sign(prefix: str) -> bool:
    """Return whether a label prefix is one mark, such as # or @, which makes a tag of a word in running text."""
    return len(prefix) == 1 and not prefix.isalnum() and _folded(prefix) == prefix


def is_mostly_unspaced(text: str, label_prefix: str) -> bool:
    """Return whether a text owes many of its tokens to the characters of scripts without spaces."""
    if text.isascii():
        return False
    tokens = [token for token in text.split() if not token.startswith(label_prefix)]
    counts = Counter("".join(tokens))
    return 2 * sum(count for letter, count in counts.items() if _kind(letter) == words.UNSPACED) > len(tokens)


def _folded(character: str) -> str:
    """Fold case and compatibility forms. A symbol loses only its width, or the emoji for TM would become letters."""
    is_symbol = unicodedata.category(character) in ("So", "Sk")
    if is_symbol and not unicodedata.decomposition(character).startswith(("<wide>", "<narrow>")):
        return character
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", character).casefold())
    # Case folding gives the Turkish dotted capital I a second dot, which its small letter never has.
    return folded.replace("i\u0307", "i").strip(" ").translate(TYPESET) or " "


def _kind(character: str) -> int:
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if category[0] == "Z" or category == "Cc" or character == ZERO_WIDTH_SPACE:
        return words.SPACE
    if character == ZERO_WIDTH_JOINER:
        return words.JOINER
    if name.startswith("VARIATION SELECTOR") or (category == "Cf" and not name.startswith(("TAG ", "CANCEL TAG"))):
        return words.IGNORED
    if category[0] == "M" or category == "Cf" or name.startswith("EMOJI MODIFIER"):
        return words.MARK
    if category[0] in "LN":
        return words.UNSPACED if name.startswith(UNSPACED_SCRIPTS) and category != "Nd" else words.LETTER
    if name.startswith("REGIONAL INDICATOR"):
        return words.FLAG_HALF
    # A character that is newer than the database is most likely an emoji or an ideograph, so it too is a token.
    return words.PUNCTUATION if category[0] == "P" else words.SYMBOL
