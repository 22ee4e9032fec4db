"""The models of this package read text as strings, in the same normal form as the core's tokens."""

from starspy.errors import InputError
from starspy.text.lines import BYTE_ORDER_MARK, Block
from starspy.text.names import decode
from starspy.text.sources import ZERO_BYTES
from starspy.text.tokeniser import compose


def lines_of(block: Block) -> list[str]:
    """Return the block's lines in the normal form, without their ends or any byte-order mark."""
    return written_lines(block._replace(text=compose(block.text)))


def written_lines(block: Block) -> list[str]:
    """Return the lines with their characters as they were written, for an output that repeats them."""
    lines = block.text.splitlines()
    if b"\0" in block.text:
        raise InputError(f"{block.where([b'\0' in line for line in lines].index(True))}: {ZERO_BYTES}")
    return [decode(line.removeprefix(BYTE_ORDER_MARK)) for line in lines]
