"""DuckDB is handed open files, never names, so that nothing in a name can make it read another file or a URL."""

import glob
import io
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from starspy.errors import InputError, OutputError, SettingError, explained
from starspy.system.compression import compression_of
from starspy.system.streams import READ_SIZE, check_readable, name_of, open_input
from starspy.text.lines import BYTE_ORDER_MARK


def matching_paths(pattern: str) -> list[str]:
    """Return the path itself if it exists, or else the files that it matches as a glob, in the order of their names."""
    paths = [] if pattern == "-" or os.path.lexists(pattern) else sorted(glob.glob(pattern, recursive=True))
    if not paths and pattern != glob.escape(pattern) and not os.path.lexists(pattern):
        raise InputError(f"no file matches {pattern}")
    for path in paths or [pattern]:
        if os.path.isdir(path):
            raise InputError(f"{path} is a folder; give its files as a quoted glob, such as '{path}/*.parquet'")
        check_readable(path)
    return paths or [pattern]


@contextmanager
def plain_file(path: str, is_text: bool, encoding: str | None, folder: str | None) -> Iterator[IO[bytes]]:
    """Yield a table as a file that can seek and, if it is text, is UTF-8 with line feeds.

    That is the file itself if it can be, and otherwise a nameless copy in `folder`.
    """
    name = name_of(path)
    if path != "-" and os.path.isfile(path) and not (is_text and encoding):
        with explained(InputError, f"cannot read {name}"):
            file = open(path, "rb")  # noqa: SIM115
        with file:
            if _is_plain(file, is_text):
                yield file
                return
    no_room = f"cannot keep a copy of {name} in {folder or tempfile.gettempdir()}"
    with explained(OutputError, no_room):
        copy = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
    with copy:
        with open_input(path) as stream:
            chunks = _as_utf8(stream, encoding, name) if is_text else iter(lambda: stream.read(READ_SIZE), b"")
            for chunk in chunks:
                with explained(OutputError, no_room):
                    copy.write(chunk)
                    copy.flush()
        yield copy


def _is_plain(file: IO[bytes], is_text: bool) -> bool:
    head = os.pread(file.fileno(), 512, 0)
    if compression_of(head) or not is_text:
        return not compression_of(head)
    if head.startswith(BYTE_ORDER_MARK) or b"\0" in head:
        return False
    # DuckDB refuses a file that mixes kinds of line end, as joined files do, or has a line of spaces.
    return not any(b"\r" in chunk or b"\n " in chunk for chunk in iter(lambda: file.read(READ_SIZE), b""))


def _as_utf8(stream: io.RawIOBase, encoding: str | None, name: str) -> Iterator[bytes]:
    """Yield the text of a stream as UTF-8, with line feeds, and without byte order marks or lines of spaces."""
    try:
        text = io.TextIOWrapper(io.BufferedReader(stream, READ_SIZE), encoding or "utf-8")
    except LookupError:
        raise SettingError(f"there is no -encoding {encoding}; try cp1252, latin-1, utf-16, gbk or shift_jis") from None
    try:
        while chunk := text.read(READ_SIZE) + text.readline(READ_SIZE):
            yield re.sub(r"\n +(?=\n)", "\n", "\n" + chunk.replace("\ufeff", ""))[1:].encode()
    except UnicodeError:
        raise wrong_encoding(name, encoding) from None


def wrong_encoding(name: str, encoding: str | None = None) -> InputError:
    """Return the error for a table whose bytes are no text in its encoding."""
    return InputError(
        f"{name} is not {encoding or 'UTF-8'} text; give its -encoding, such as cp1252 (Excel's CSV in western "
        "Europe and America), utf-16 (Excel's Unicode Text), gbk or shift_jis"
    )
