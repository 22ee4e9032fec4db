"""Any source of text is read as blocks of whole lines: a file, a pipe, compressed data, or Python strings."""

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, islice
from typing import Any

from starspy.config.run import Source
from starspy.errors import InputError
from starspy.system.streams import check_readable, name_of, open_input
from starspy.text.lines import Block, join_lines, numbered_blocks, whole_lines
from starspy.text.names import encode

BLOCK_SIZE = 1 << 19
HEAD_SIZE = 1 << 16
ZERO_BYTES = "has a zero byte, so it is not UTF-8 text; if it is UTF-16, save it as UTF-8; or is it binary data?"
GIVEN_TEXT = "the given text"


class Input:
    """A source of text that can be read once. `may_wait` says whether reading can pause, as on a pipe."""

    is_table = False
    reading: tuple[str | None, ...] = ()  # If the files' bytes are not the lines, this says how they become them.
    _begun: Iterator[Block] | None = None

    def __init__(self, source: Source, parts: int = 0, name: str = GIVEN_TEXT) -> None:
        """Check the source at once. With `parts`, a path stands for that many numbered gzip files."""
        self.paths: list[str] = []
        self._lines: Iterable[str] = ()
        if isinstance(source, str | os.PathLike):
            path = os.fspath(source)
            self.paths = [f"{path}{part:02}.gz" for part in range(parts if path != "-" else 0)] or [path]
            self.name = name_of(self.paths[0] if len(self.paths) == 1 else f"{path}*.gz")
            for path in self.paths:
                check_readable(path)
        elif isinstance(source, Iterable):
            check_sequence(source, name)
            self._lines, self.name = as_python(source), name
        else:
            raise InputError(f"expected a path or lines of text, not {type(source).__name__}")
        self.may_wait = bool(self.paths) and not self.is_files

    @property
    def is_files(self) -> bool:
        """Whether the text is in ordinary files, which can be read again."""
        return bool(self.paths) and all(path != "-" and os.path.isfile(path) for path in self.paths)

    def head(self) -> bytes:
        """Return the start of the text. The next call of `blocks` still yields all of it, in large blocks."""
        rest, first, size = self.blocks(), [], 0
        while size < HEAD_SIZE and (block := next(rest, None)):
            first.append(block)
            size += len(block.text)
        self._begun = chain(first, rest)
        return b"".join(block.text[:HEAD_SIZE] for block in first)[:HEAD_SIZE]

    def blocks(self, most_lines: int = BLOCK_SIZE) -> Iterator[Block]:
        """Yield the text in blocks. Each holds what has arrived, so a typed line never waits for the next."""
        begun, self._begun = self._begun, None
        return begun or self._read(most_lines)

    def _read(self, most_lines: int) -> Iterator[Block]:
        if not self.paths:
            yield from numbered_blocks(_joined(self._lines, min(most_lines, 2048), self.name), self.name, most_lines)
        for path in self.paths:
            with open_input(path) as stream:
                chunks = iter(partial(stream.read, BLOCK_SIZE), b"")
                yield from numbered_blocks(whole_lines(chunks, name_of(path)), name_of(path), most_lines)


def is_frame(source: object) -> bool:
    """Return whether the source is a DataFrame or an Arrow table, without importing any of their libraries."""
    kind = type(source)
    return hasattr(kind, "columns") and (hasattr(kind, "__arrow_c_stream__") or hasattr(kind, "iloc"))


def as_python(items: Iterable[Any]) -> Iterable[Any]:
    """Return the items as Python's own objects, which a column of Arrow does not yield by itself."""
    return items.to_pylist() if hasattr(items, "to_pylist") else items


def block_of(text: str) -> Block:
    """Return one string as a block of one line, which is quicker than reading it through an `Input`."""
    return Block(next(_joined([text], 1, GIVEN_TEXT)), 1, GIVEN_TEXT, 1)


def check_sequence(source: object, name: str) -> None:
    """Refuse mappings and tables, which yield their keys, column names or rows instead of their texts."""
    kind = type(source).__name__
    if isinstance(source, Mapping):
        raise InputError(f"{name} must be a sequence of strings, not a {kind}; pass its .values() or one of them")
    if len(shape := getattr(source, "shape", [0])) != 1:
        raise InputError(
            f"{name} must be a sequence of strings, but this {kind} has the shape {shape}; "
            "pass one column, such as frame['text'] or array[:, 0], or join the columns of each row"
        )


def _joined(lines: Iterable[str], count: int, name: str) -> Iterator[bytes]:
    """Yield the strings as UTF-8, `count` at a time. Each string is one line, whatever line ends it holds."""
    remaining, done = iter(lines), 0
    while batch := list(islice(remaining, count)):
        try:
            yield encode(join_lines(batch))
        except TypeError, UnicodeEncodeError:
            for index, line in enumerate(batch, done):
                check_text(line, index, name)
            raise
        done += len(batch)


def check_text(line: Any, index: int, name: str) -> None:
    """Raise an InputError that names the line unless it is a string that can be encoded."""
    try:
        encode("".join([line]))
    except TypeError, UnicodeEncodeError:
        raise InputError(
            f"{name} must be strings of text, but line {index + 1} (index {index}) is {line!a:.60}; "
            "drop or replace such values, as .dropna() and .fillna('') do for missing ones"
        ) from None


def check_one_reader(*inputs: Input | None) -> None:
    """Raise an InputError if more than one of the inputs is standard input."""
    if sum(found.paths.count("-") for found in inputs if found) > 1:
        raise InputError("standard input can be read only once; give a file for the other input")
