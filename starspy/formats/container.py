"""All of starspy's own files use this container. It has the safetensors layout, and its arrays are read in place."""

import json
import math
import zlib
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from mmap import mmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from starspy.errors import ModelError
from starspy.system.outputs import Output
from starspy.system.threads import Task

Data = mmap | bytes
Arrays = Mapping[str, NDArray[Any]]
VERSION = 2
# An error message uses these to say what a file of the wrong kind is for.
KINDS = {
    "embeddings": "a model of embeddings, which starspy predict and starspy test take",
    "seq2seq": "a sequence to sequence model, which starspy seq2seq generate takes",
    "lm": "a language model, which starspy lm score takes",
    "grammar": "a grammar, which starspy grammar parse takes",
    "coref": "a coreference model, which starspy coref resolve takes",
    "checkpoint": "a checkpoint, from which train -resume true goes on",
    "index": "an index, which nearest and predict take as -index",
    "cache": "a cached text, which train finds in -cacheDir",
}
DTYPES = {"F32": "<f4", "I64": "<i8", "I32": "<i4", "U8": "|u1", "I8": "|i1"}
LONGEST_HEADER = 100_000_000  # The safetensors library has the same limit.
WRITE_SIZE = 1 << 24  # Ctrl-C is only noticed between writes.


class Contents(NamedTuple):
    """This is an open file, presented as the current format version whichever version it has."""

    kind: str
    metadata: dict[str, Any]
    arrays: Arrays
    body: memoryview
    checksum: str
    check_unchanged: Callable[[], None]  # It raises if the file has been overwritten since it was opened.

    def array(self, name: str, dtype: DTypeLike, *shape: int) -> NDArray[Any]:
        """Return the named array after checking its type and shape. Without a shape, any vector is accepted."""
        array = self.arrays[name]
        if array.dtype != dtype or array.shape != (shape or (array.size,)):
            raise ValueError(f"its array {name} has the wrong type or size")
        return array

    def intact(self) -> bool:
        """Return whether the arrays match the stored checksum. This reads the whole file."""
        return _checksum([self.body]) == self.checksum

    def verify(self, path: str) -> None:
        """Raise a ModelError unless the file, which has that path, is intact."""
        if not self.intact():
            raise ModelError(f"{path} is damaged: its contents do not match their checksum")


def looks_like(data: Data) -> bool:
    """Return whether the data starts like a safetensors file, with a header length and an opening brace."""
    return data[5:9] == b"\0\0\0{"


def checksum_of(arrays: Arrays) -> str:
    """Return the checksum that a file of these arrays would store."""
    return _checksum(_bytes_of(arrays))


def _in_file_order(arrays: Arrays) -> list[tuple[str, NDArray[Any]]]:
    """Return the named arrays in an order that aligns them all without the gaps that safetensors forbids."""
    return sorted(arrays.items(), key=lambda item: (bool(item[1].nbytes % 64), -item[1].itemsize))


def _bytes_of(arrays: Arrays) -> list[memoryview]:
    return [np.ascontiguousarray(array).reshape(-1).view(np.uint8).data for _, array in _in_file_order(arrays)]


def serialise(kind: str, metadata: dict[str, Any], arrays: Arrays) -> Iterator[bytes | memoryview]:
    """Yield the bytes of a file: first the header, and then the arrays."""
    pieces = _bytes_of(arrays)
    yield _header(kind, metadata, arrays, _checksum(pieces))
    yield from _cut(pieces)


def write(output: Output, kind: str, metadata: dict[str, Any], arrays: Arrays) -> None:
    """Write a file durably. Its checksum is computed meanwhile, unless a pipe needs that first."""
    if output.draft:
        pieces = _bytes_of(arrays)
        checksum = Task(partial(_checksum, pieces)).start()
        output.write_all([_header(kind, metadata, arrays, _checksum([])), *_cut(pieces)])
        output.rewrite_start(_header(kind, metadata, arrays, checksum.result()))
    else:
        output.write_all(serialise(kind, metadata, arrays))
    output.sync()


def _header(kind: str, metadata: dict[str, Any], arrays: Arrays, checksum: str) -> bytes:
    """Return all that comes before the arrays. Its length does not depend on the checksum."""
    table, offset, codes = {}, 0, {dtype: code for code, dtype in DTYPES.items()}
    for name, array in _in_file_order(arrays):
        span = [offset, offset := offset + array.nbytes]
        table[name] = {"dtype": codes[array.dtype.str], "shape": array.shape, "data_offsets": span}
    fields = {"format": "starspy", "version": str(VERSION), "kind": kind, "metadata": json.dumps(metadata)}
    fields["crc32"] = checksum
    header = {"__metadata__": fields, **table}
    fields["header_crc32"] = _header_checksum(header)
    text = json.dumps(header).encode()
    text += b" " * (-(8 + len(text)) % 64)
    return len(text).to_bytes(8, "little") + text


def parse(data: Data, path: str) -> Contents:
    """Check the header and return views of the arrays, without reading them."""
    start = 8 + int.from_bytes(data[:8], "little")
    if start > min(len(data), LONGEST_HEADER):
        raise ModelError(f"{path} is cut off or damaged: its header runs past its end")
    try:
        header = json.loads(data[8:start])
        fields = header.get("__metadata__", {})
        if fields.get("format") != "starspy":
            raise ModelError(f"{path} is a safetensors file, but not a starspy model")
        if int(fields["version"]) > VERSION:
            raise ModelError(f"{path} has format version {fields['version']}, newer than this starspy's; upgrade")
        if fields.pop("header_crc32") != _header_checksum(header):
            raise ValueError("its header does not match its checksum")
        del header["__metadata__"]
        body = memoryview(data)[start:]
        size = max(entry["data_offsets"][1] for entry in header.values())
        if size != len(body):
            state = "cut off" if size > len(body) else "damaged"
            raise ModelError(f"{path} is {state}: it has {len(data):,} bytes, not {start + size:,}")
        arrays = {name: _array(body, **entry) for name, entry in header.items()}
        crc_offset = max(data.rfind(b'"crc32"', 0, start), 0)
        check = partial(_check_unchanged, data, path, crc_offset, data[crc_offset : crc_offset + 64])
        if int(fields["version"]) < VERSION:
            from starspy.formats.migration import upgrade

            return Contents(*upgrade(fields, arrays), body, fields["crc32"], check)
        if fields["kind"] not in KINDS:
            raise ModelError(f"{path} is of the kind {fields['kind']!r}, which only a newer starspy knows; upgrade")
        return Contents(fields["kind"], dict(json.loads(fields["metadata"])), arrays, body, fields["crc32"], check)
    except (ValueError, KeyError, TypeError, AttributeError, IndexError, OverflowError, RecursionError) as error:
        reason = str(error) if type(error) is ValueError else "its header cannot be read"
        raise ModelError(f"{path} is damaged: {reason}") from error


def _check_unchanged(data: Data, path: str, offset: int, checksums: bytes) -> None:
    """Raise if the mapped file was overwritten in place, as `cp` does, which changes or truncates its arrays."""
    if isinstance(data, mmap) and (data.size() != len(data) or data[offset : offset + len(checksums)] != checksums):
        raise ModelError(f"{path} was overwritten while in use; replace such a file with mv, not cp")


def _array(body: memoryview, dtype: str, shape: list[int], data_offsets: list[int]) -> NDArray[Any]:
    start, end = data_offsets
    array = np.frombuffer(body[start:end], DTYPES[dtype])
    if not 0 <= start <= end or math.prod(shape) != len(array) or not array.flags.aligned:
        raise ValueError("an array does not fit its place")
    return array.reshape(shape)


def _cut(pieces: list[memoryview]) -> Iterator[memoryview]:
    """Cut the buffers into slices of at most `WRITE_SIZE` bytes."""
    return (piece[start : start + WRITE_SIZE] for piece in pieces for start in range(0, len(piece), WRITE_SIZE))


def _checksum(pieces: list[memoryview]) -> str:
    value = 0
    for piece in _cut(pieces):
        value = zlib.crc32(piece, value)
    return f"{value:08x}"


def _header_checksum(header: dict[str, Any]) -> str:
    return _checksum([memoryview(json.dumps(header, sort_keys=True).encode())])
