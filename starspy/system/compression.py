"""Reading gzip, bzip2 and xz data to its very end."""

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
    """The module that reads data which starts like this."""
    return next((module for module, magic in MAGIC.items() if head.startswith(magic)), None)


@contextmanager
def decompressed(file: io.RawIOBase, module: str, name: str) -> Iterator[io.BufferedIOBase]:
    library = import_module(module)
    try:
        if module == "gzip":
            yield library.open(io.BufferedReader(file, READ_SIZE))
        elif module == "bz2":
            yield io.BufferedReader(_Streams(file, library.BZ2Decompressor))
        else:
            yield io.BufferedReader(_Streams(file, partial(library.LZMADecompressor, library.FORMAT_XZ)))
    except (EOFError, OSError, zlib.error, getattr(library, "LZMAError", OSError)) as error:
        raise InputError(f"{name} is a cut-off or damaged compressed file ({error}); fetch it again") from error


class _Streams(io.RawIOBase):
    """Concatenated bzip2 or xz streams. The standard readers stop silently at a later one that is padded or damaged."""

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
        data: bytes = self._decompressor.unused_data.lstrip(b"\0")
        while not data and (more := self._file.read(READ_SIZE)):
            data = more.lstrip(b"\0")
        return data
