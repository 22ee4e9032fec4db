"""A file or a pipe is opened for reading here, and decompressed if need be."""

import io
import os
import re
import select
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from starspy.errors import InputError, explained
from starspy.system.compression import compression_of, decompressed
from starspy.system.signatures import HEAD_SIZE, foreign_file

READ_SIZE = 1 << 19
WAIT_MILLISECONDS = 200


def name_of(path: str) -> str:
    """Return what a message calls the input at this path."""
    return "standard input" if path == "-" else path


def check_readable(path: str) -> None:
    """Raise an InputError if the path cannot be read. It is not opened, since a named pipe would notice that."""
    with explained(InputError, f"cannot read {name_of(path) or repr(path)}"):
        if stat.S_ISDIR(os.stat(0 if path == "-" else path).st_mode):
            raise IsADirectoryError("it is a folder")
        if path != "-" and not os.access(path, os.R_OK):
            raise PermissionError("Permission denied")


class _PeekableStream(io.RawIOBase):
    """A stream whose first bytes can be looked at and then read again, since a pipe cannot seek."""

    def __init__(self, stream: io.RawIOBase | io.BufferedIOBase) -> None:
        self._stream, self.head = stream, b""
        self._poll = select.poll() if isinstance(stream, io.FileIO) else None
        if self._poll:
            self._poll.register(stream, select.POLLIN)
        while len(self.head) < HEAD_SIZE and not re.search(rb"[\r\n]", self.head) and (more := self._wait(READ_SIZE)):
            self.head += more

    def _wait(self, size: int) -> bytes:
        """Return up to `size` bytes, waiting for them even on a non-blocking stream."""
        while True:
            # A signal that came just before a blocking read would not be handled until the read ended.
            if self._poll and not self._poll.poll(WAIT_MILLISECONDS):
                continue
            if (data := self._stream.read(size)) is not None:  # A non-blocking stream has paused, not ended.
                return data

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def read(self, size: int = -1) -> bytes:
        if size < 0:
            return self.readall()
        data, self.head = self.head[:size], self.head[size:]
        return data or self._wait(size)


@contextmanager
def open_input(path: str) -> Iterator[io.RawIOBase]:
    """Yield a stream of the path's bytes, decompressed if need be. The path "-" is standard input."""
    name = name_of(path)
    with (
        explained(InputError, f"cannot read {name}"),
        io.FileIO(0 if path == "-" else path, closefd=path != "-") as file,
        ExitStack() as stack,
    ):
        stream = _PeekableStream(file)
        if module := compression_of(stream.head):
            stream = _PeekableStream(stack.enter_context(decompressed(stream, module, name)))
        if kind := foreign_file(stream.head):
            raise InputError(f"{name} is {kind}")
        yield stream
