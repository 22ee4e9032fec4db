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
    def __init__(self, spaces: bytes, separator: int = 0, weighted: bool = False, hashed: bool = False) -> None: ...
    def scan(self, text: bytes | Bytes) -> _Scanned: ...
    def number_lines(self, text: bytes) -> Ids: ...
    def token_types(self) -> tuple[Bytes, Indices]: ...
    def occurrences(self) -> Indices: ...
