"""Readers of gzip, bzip2 and xz data that read to its very end, and notice when it is cut off."""

import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import Any

from starspy.errors import InputError

READ_SIZE = 1 << 16
MAGIC = {
    "gzip": (b"\x1f\x8b",),
    "bz2": tuple(b"BZh%d%s" % (level, start) for level in range(1, 10) for start in (b"1AY&SY", b"\x17rE8P")),
    "lzma": (b"\xfd7zXZ\0",),
}


def compression_of(head: bytes) -> str | None:
    """Return the name of the standard module that decompresses data with this start, or None for plain data."""
    return next((module for module, magic in MAGIC.items() if head.startswith(magic)), None)


@contextmanager
def decompressed(file: io.RawIOBase, module: str, name: str) -> Iterator[io.BufferedIOBase]:
    """Yield a stream of the file's decompressed bytes, and raise an InputError if the data is damaged."""
    library = import_module(module)
    try:
        if module == "gzip":
            yield library.open(io.BufferedReader(file, READ_SIZE))
        elif module == "bz2":
            yield io.BufferedReader(_MultiStreamReader(file, library.BZ2Decompressor))
        else:
            yield io.BufferedReader(_MultiStreamReader(file, partial(library.LZMADecompressor, library.FORMAT_XZ)))
    except (EOFError, OSError, zlib.error, getattr(library, "LZMAError", OSError)) as error:
        raise InputError(f"{name} is a cut-off or damaged compressed file ({error}); fetch it again") from error


class _MultiStreamReader(io.RawIOBase):
    """A reader of concatenated bzip2 or xz streams. The standard ones stop silently at padding or later damage."""

    def __init__(self, file: io.RawIOBase, new_decompressor: Callable[[], Any]) -> None:
        self._file, self._new_decompressor, self._decompressor = file, new_decompressor, new_decompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        text = b""
        while not text:
            data: bytes | None = b""
            if self._decompressor.eof:
                if not (data := self._after_padding()):
                    return 0
                self._decompressor = self._new_decompressor()
            elif self._decompressor.needs_input and not (data := self._file.read(READ_SIZE)):
                raise EOFError("it ends in the middle of a stream")
            text = self._decompressor.decompress(data, len(buffer))
        buffer[: len(text)] = text
        return len(text)

    def _after_padding(self) -> bytes:
        """Skip the zero bytes after a stream, and return the first bytes of the next, or none at the file's end."""
        data: bytes = self._decompressor.unused_data.lstrip(b"\0")
        while not data and (more := self._file.read(READ_SIZE)):
            data = more.lstrip(b"\0")
        return data
