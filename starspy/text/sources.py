"""Any source of text, as blocks of whole lines: a file, a pipe, compressed data, or Python strings."""

import io
import mmap
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

from starspy._native.scanning import count_lines
from starspy.config.run import Source
from starspy.errors import InputError
from starspy.system.streams import check_readable, name_of, open_input
from starspy.text.names import encode

BLOCK_SIZE = 1 << 19
LONGEST_LINE = 1 << 30
BYTE_ORDER_MARK = b"\xef\xbb\xbf"
ZERO_BYTES = "has a zero byte, so it is not UTF-8 text; if it is UTF-16, save it as UTF-8; or is it binary data?"


class Block(NamedTuple):
    text: bytes  # ends with a line end
    lines: int
    origin: str
    first_line: int
    offset: int = 0  # bytes of the file whose lines `first_line` has not counted

    def where(self, line: int) -> str:
        if self.offset:
            with (
                open(self.origin, "rb") as file,
                mmap.mmap(file.fileno(), self.offset, access=mmap.ACCESS_READ) as before,
            ):
                line += count_lines(before)
        return f"{self.origin}, line {self.first_line + line}"

    def split(self) -> list[bytes]:
        return [line.removeprefix(BYTE_ORDER_MARK) for line in self.text.splitlines()]


class Input:
    """Text that can be read once."""

    def __init__(self, source: Source, parts: int = 0, name: str = "the given text") -> None:
        """With `parts`, a path stands for that many numbered gzip files. Paths are checked at once."""
        self.paths: list[str] = []
        self._lines: Iterable[str] = ()
        if isinstance(source, str | os.PathLike):
            path = os.fspath(source)
            self.paths = [f"{path}{part:02}.gz" for part in range(parts if path != "-" else 0)] or [path]
            self.name = name_of(self.paths[0] if len(self.paths) == 1 else f"{path}*.gz")
            for path in self.paths:
                check_readable(path)
        elif isinstance(source, Iterable):
            _check_sequence(source, name)
            self._lines, self.name = source, name
        else:
            raise InputError(f"expected a path or lines of text, not {type(source).__name__}")
        self.may_wait = any(path == "-" or not os.path.isfile(path) for path in self.paths)

    def blocks(self, most_lines: int = BLOCK_SIZE) -> Iterator[Block]:
        """Each block holds what has arrived, so a line that is typed is not kept waiting for the next."""
        if not self.paths:
            yield from _numbered(_joined(self._lines, min(most_lines, 2048), self.name), self.name, most_lines)
        for path in self.paths:
            with open_input(path) as stream:
                yield from _numbered(_whole_lines(stream, name_of(path)), name_of(path), most_lines)


def _check_sequence(source: object, name: str) -> None:
    """These can be iterated, but give their keys, column names or rows rather than their texts."""
    kind = type(source).__name__
    if isinstance(source, Mapping):
        raise InputError(f"{name} must be a sequence of strings, not a {kind}; pass its .values() or one of them")
    if len(shape := getattr(source, "shape", [0])) != 1:
        raise InputError(
            f"{name} must be a sequence of strings, but this {kind} has the shape {shape}; "
            "pass one column, such as frame['text'] or array[:, 0], or join the columns of each row"
        )


def _whole_lines(stream: io.RawIOBase, name: str) -> Iterator[bytes]:
    pending: list[bytes] = []
    waiting, after_return = 0, False
    while data := stream.read(BLOCK_SIZE):
        if after_return and data.startswith(b"\n"):
            data = data[1:]  # the rest of a CRLF
        after_return = data.endswith(b"\r")
        last = data.rfind(b"\n")
        cut = max(last, data.rfind(b"\r", last + 1)) + 1 or (len(data) if b"\0" in data else 0)
        if cut:  # a zero byte ends the wait for a line end: the scanner will refuse it
            yield b"".join([*pending, memoryview(data)[:cut], b"" if data[cut - 1] in b"\r\n" else b"\n"])
            pending, waiting = [], 0
        pending.append(data[cut:])
        waiting += len(data) - cut
        if waiting > LONGEST_LINE:
            raise InputError(f"{name} has a line of over {LONGEST_LINE:,} bytes; does it lack line ends?")
    if (rest := b"".join(pending)).removeprefix(BYTE_ORDER_MARK):
        yield rest + b"\n"


def _joined(lines: Iterable[str], count: int, name: str) -> Iterator[bytes]:
    """Each string is one line, whatever line ends it holds."""
    remaining, done = iter(lines), 0
    while batch := list(islice(remaining, count)):
        try:
            text = "\n".join(batch)
            if text.count("\n") >= len(batch) or "\r" in text:
                text = "\n".join(line.replace("\n", " ") for line in batch).replace("\r", " ")
            yield encode(text + "\n")
        except (TypeError, UnicodeEncodeError):
            for index, line in enumerate(batch, done):
                _check_text(line, index, name)
            raise
        done += len(batch)


def _check_text(line: Any, index: int, name: str) -> None:
    try:
        encode("".join([line]))
    except (TypeError, UnicodeEncodeError):
        raise InputError(
            f"{name} must be strings of text, but line {index + 1} (index {index}) is {line!a:.60}; "
            "drop or replace such values, as .dropna() and .fillna('') do for missing ones"
        ) from None


def _numbered(texts: Iterable[bytes], origin: str, most_lines: int) -> Iterator[Block]:
    first_line = 1
    for whole in texts:
        for text, lines in _halved(whole, most_lines):
            yield Block(text, lines, origin, first_line)
            first_line += lines


def _halved(text: bytes, most_lines: int) -> Iterator[tuple[bytes, int]]:
    lines = count_lines(text)
    if lines <= most_lines:
        yield text, lines
        return
    middle = len(text) // 2
    end = re.compile(rb"\r\n?|\n").search(text, middle)
    if end and end.end() < len(text):
        cut = end.end()
    else:  # The last line is over half of the text.
        cut = max(text.rfind(b"\n", 0, middle), text.rfind(b"\r", 0, middle)) + 1
    yield from _halved(text[:cut], most_lines)
    yield from _halved(text[cut:], most_lines)


def check_one_reader(*inputs: Input | None) -> None:
    if sum(found.paths.count("-") for found in inputs if found) > 1:
        raise InputError("standard input can be read only once; give a file for the other input")
