"""These are the white space characters that separate tokens."""

from functools import cache

# These are all the characters of `str.isspace` but for space, tab, LF and CR, which no token can hold.
OTHER_SPACES = (
    "\v\f\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)


@cache
def separator_table(kept_spaces: str) -> bytes:
    """Return a byte for each code point below U+4000: its length in UTF-8 if it ends a token, or else 0."""
    table = bytearray(0x4000)
    for space in {*"\0 \t\n\r", *set(OTHER_SPACES).difference(kept_spaces)}:
        table[ord(space)] = len(space.encode())
    return bytes(table)


def spaces_in(*texts: bytes) -> str:
    """Return those of OTHER_SPACES that occur in any of the texts."""
    return "".join(space for space in OTHER_SPACES if any(space.encode() in text for text in texts))
