"""The models of this package read text as strings, in the same normal form as the core's tokens."""

from starspy.config.run import Source
from starspy.config.schema import Options, Settings
from starspy.errors import InputError
from starspy.text.inputs import Wanted, open_only_input
from starspy.text.lines import BYTE_ORDER_MARK, Block
from starspy.text.names import decode
from starspy.text.sources import ZERO_BYTES, Input
from starspy.text.table_names import table_format
from starspy.text.tokeniser import compose


def open_text(source: Source, settings: Settings, options: Options) -> Input:
    """Open a command's only input, which has a text on each line or in each row."""
    return checked_text(open_only_input(Wanted(source, "queries"), settings, options))


def checked_text(text: Input) -> Input:
    """Refuse to read a table as lines, which would take its header and its other columns for text."""
    for path in [] if text.is_table else text.paths:
        if table_format(path) in ("csv", "jsonl"):
            raise InputError(
                f"{path} is named as a table; give its -textColumn, or pipe it in to have it read as lines"
            )
    return text


def lines_of(block: Block) -> list[str]:
    """Return the block's lines in the normal form, without their ends or any byte-order mark."""
    return written_lines(block._replace(text=compose(block.text)))


def written_lines(block: Block) -> list[str]:
    """Return the lines with their characters as they were written, for an output that repeats them."""
    lines = block.text.splitlines()
    if b"\0" in block.text:
        raise InputError(f"{block.where([b'\0' in line for line in lines].index(True))}: {ZERO_BYTES}")
    return [decode(line.removeprefix(BYTE_ORDER_MARK)) for line in lines]
