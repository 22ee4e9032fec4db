"""This stub gives the types of csrc/text/words.pyx, which documents them."""

from collections.abc import Callable

from starspy.system.arrays import Bytes

SPACE: int
LETTER: int
UNSPACED: int
PUNCTUATION: int
SYMBOL: int
FLAG_HALF: int
MARK: int
JOINER: int
IGNORED: int
FOLDED_BYTES: int
GROWTH: int

def split(text: bytes, prefix: bytes, prefix_is_sign: bool, describer: Callable[[int], tuple[int, bytes]]) -> Bytes: ...
