"""This stub gives the types of csrc/text/scanning.pyx, which documents them."""

from mmap import mmap
from typing import TypedDict

from starspy.system.arrays import Bytes, Floats, Ids, Indices

class TokenError(ValueError): ...

def count_lines(text: bytes | memoryview | mmap) -> int: ...

class _Scanned(TypedDict):
    numbers: Ids
    weights: Floats | None
    hashes: Ids | None
    new_types: bytes
    weight_marks: int

class Scanner:
    def __init__(self, spaces: bytes, separator: int, weighted: bool, hashed: bool) -> None: ...
    def scan(self, text: bytes | Bytes) -> _Scanned: ...
    def occurrences(self) -> Indices: ...
