"""This module gets a file's bytes, by a memory mapping where that is possible."""

import mmap
import os

from starspy.errors import InputError, ModelError, explained
from starspy.formats import container
from starspy.system.compression import compression_of
from starspy.system.streams import READ_SIZE, open_input


def map_file(path: str, unpack: bool = True) -> container.Data:
    """Map a regular file, or read a pipe into memory. A compressed file is decompressed unless `unpack` is false."""
    with explained(ModelError, f"cannot read {path or repr(path)}"):
        if os.path.isfile(path) and os.path.getsize(path):
            with open(path, "rb") as file:
                data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            if not unpack or container.looks_like(data) or not compression_of(data[:10]):
                return data
    try:
        with open_input(path) as stream:
            return b"".join(iter(lambda: stream.read(READ_SIZE), b""))
    except InputError as error:
        raise ModelError(str(error)) from error


def open_container(path: str, kind: str) -> container.Contents | None:
    """Open one of starspy's own files, or return None if it is not of that kind."""
    data = map_file(path)
    contents = container.parse(data, path) if container.looks_like(data) else None
    return contents if contents and contents.kind == kind else None
