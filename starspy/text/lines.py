"""A line ends with LF, CRLF or CR. Text is passed around in blocks of whole lines."""

import mmap
import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO, NamedTuple

from starspy._native.scanning import count_lines as count_lines
from starspy.errors import InputError
from starspy.text.names import encode

LINE_END = re.compile(rb"\r\n?|\n")
LONGEST_LINE = 1 << 30  # bytes
BYTE_ORDER_MARK = b"\xef\xbb\xbf"


class Rows(NamedTuple):
    """What a table has beside the lines that were made of it. Each list has an item for each line."""

    unit: str  # what a line stands for: "row" or "user"
    ids: list[str] | None = None
    texts: list[str] | None = None  # as they were written
    skipped: int = 0  # the number of rows that were left out for an empty cell
    lines_each: int = 1  # A triple gives two lines.


class Block(NamedTuple):
    """Some whole lines of an input, and where they come from."""

    text: bytes  # ends with a line end
    lines: int
    origin: str  # the file's path, or another name for the input
    first_line: int  # from 1
    offset: int = 0  # bytes at the start of the file whose lines `first_line` has not counted
    rows: Rows | None = None

    @property
    def ids(self) -> list[str] | None:
        """The id of each line, if it comes from a table that has ids."""
        return self.rows.ids if self.rows else None

    @property
    def unit(self) -> str:
        """What a message calls one of these lines."""
        return self.rows.unit if self.rows else "line"

    def where(self, line: int) -> str:
        """Return the input's name and the number of this line of the block, for a message."""
        if self.offset:
            with (
                open(self.origin, "rb") as file,
                mmap.mmap(file.fileno(), self.offset, access=mmap.ACCESS_READ) as before,
            ):
                line += count_lines(before)
        return f"{self.origin}, {self.unit} {self.first_line + line // (self.rows.lines_each if self.rows else 1)}"

    def split(self) -> list[bytes]:
        """Return the lines as they were written, without their line ends and byte order marks."""
        if self.rows and self.rows.texts:
            return encode(join_lines(self.rows.texts)).splitlines()
        return [line.removeprefix(BYTE_ORDER_MARK) for line in self.text.splitlines()]


def terminated(text: bytes) -> bytes:
    """Return the text, with a line feed added if its last line has no line end."""
    return text if text.endswith((b"\n", b"\r")) else text + b"\n"


def join_lines(lines: list[str]) -> str:
    """Return a text with one line for each string. Line ends within a string become spaces."""
    text = "\n".join(lines)
    if text.count("\n") >= len(lines) or "\r" in text:
        text = "\n".join(line.replace("\n", " ") for line in lines).replace("\r", " ")
    return text + "\n"


def whole_lines(chunks: Iterable[bytes], name: str) -> Iterator[bytes]:
    """Cut a stream's chunks anew so that each ends with a line end, and yield each line as soon as it is complete."""
    pending: list[bytes] = []
    pending_size, after_return = 0, False
    for chunk in chunks:
        if after_return:  # The chunks may have parted a CRLF, whose line has been yielded already.
            chunk = chunk.removeprefix(b"\n")
        after_return = chunk.endswith(b"\r")
        # Binary data may never have a line end, so a zero byte goes at once to the scanner, which refuses it.
        if cut := _last_line_start(chunk, len(chunk)) or (len(chunk) if b"\0" in chunk else 0):
            yield terminated(b"".join([*pending, memoryview(chunk)[:cut]]))
            pending, pending_size = [], 0
        pending.append(chunk[cut:])
        pending_size += len(chunk) - cut
        if pending_size > LONGEST_LINE:
            raise InputError(f"{name} has a line of over {LONGEST_LINE:,} bytes; does it lack line ends?")
    if (rest := b"".join(pending)).removeprefix(BYTE_ORDER_MARK):
        yield terminated(rest)


def numbered_blocks(texts: Iterable[bytes], origin: str, most_lines: int) -> Iterator[Block]:
    """Turn consecutive texts of whole lines into blocks of at most `most_lines` lines."""
    first_line = 1
    for whole in texts:
        for text, lines in _halved(whole, most_lines):
            yield Block(text, lines, origin, first_line)
            first_line += lines


def next_line_start(file: BinaryIO, offset: int, size: int) -> int:
    """Return where the first line at or after `offset` starts, in a file of `size` bytes, or `size` if none does."""
    at, reach = offset - 1, 1 << 12
    while 0 <= at < size:
        file.seek(at)
        found = LINE_END.search(file.read(reach + 1))
        if found and found.start() < reach:  # The extra byte is read only to complete a CRLF.
            return at + found.end()
        at, reach = at + reach, 1 << 19  # The line is a long one, so larger reads pay.
    return size if offset else 0


def _halved(text: bytes, most_lines: int) -> Iterator[tuple[bytes, int]]:
    """Halve the text between lines until each part is short enough, and yield the parts with their line counts."""
    lines = count_lines(text)
    if lines <= most_lines:
        yield text, lines
        return
    middle = len(text) // 2
    end = LINE_END.search(text, middle)
    # If the last line is over half of the text, the cut has to come before it.
    cut = end.end() if end and end.end() < len(text) else _last_line_start(text, middle)
    yield from _halved(text[:cut], most_lines)
    yield from _halved(text[cut:], most_lines)


def _last_line_start(text: bytes, stop: int) -> int:
    """Return the position after the last line end in `text[:stop]`, or 0 if there is none."""
    line_feed = text.rfind(b"\n", 0, stop)
    return max(line_feed, text.rfind(b"\r", line_feed + 1, stop)) + 1
