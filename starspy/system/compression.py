"""Compressed data is read to its very end, so that a cut is noticed, and written where a name asks for it."""

import io
import os
import zlib
from collections.abc import Callable, Iterable, Iterator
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
    "compression.zstd": (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"),
}
ENDINGS = {".gz": "gzip", ".gzip": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": "compression.zstd"}


def compression_of(head: bytes) -> str | None:
    """Return the name of the standard module that decompresses data with this start, or None for plain data."""
    return next((module for module, magic in MAGIC.items() if head.startswith(magic)), None)


@contextmanager
def decompressed(file: io.RawIOBase, module: str, name: str) -> Iterator[io.BufferedIOBase]:
    """Yield a stream of the file's decompressed bytes, and raise an InputError if the data is damaged."""
    library = import_module(module)
    own_error = getattr(library, "LZMAError", getattr(library, "ZstdError", OSError))
    try:
        if module == "gzip":
            yield library.open(io.BufferedReader(file, READ_SIZE))
        elif module == "bz2":
            yield io.BufferedReader(_MultiStreamReader(file, library.BZ2Decompressor))
        elif module == "lzma":
            yield io.BufferedReader(_MultiStreamReader(file, partial(library.LZMADecompressor, library.FORMAT_XZ)))
        else:
            options = {library.DecompressionParameter.window_log_max: 31}  # Large dumps are made with zstd --long=31.
            yield io.BufferedReader(_MultiStreamReader(file, partial(library.ZstdDecompressor, options=options)))
    except (EOFError, OSError, zlib.error, own_error) as error:
        raise InputError(f"{name} is a cut-off or damaged compressed file ({error}); fetch it again") from error


def compressed_as_named(pieces: Iterable[bytes | memoryview], path: str) -> Iterator[bytes | memoryview]:
    """Yield the pieces, compressed if the path ends as a compressed file's does."""
    if not (module := ENDINGS.get(os.path.splitext(path)[1].lower())):
        yield from pieces
        return
    with import_module(module).open(packed := io.BytesIO(), "wb") as stream:
        for piece in pieces:
            stream.write(piece)
            yield packed.getvalue()
            packed.seek(0)
            packed.truncate()
    yield packed.getvalue()


class _MultiStreamReader(io.RawIOBase):
    """This reads joined bzip2, xz or zstd streams. The standard readers stop silently at padding or later damage."""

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
