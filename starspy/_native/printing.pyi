"""This stub gives the types of csrc/formats/printing.pyx, which documents them."""

from starspy.system.arrays import Doubles, Floats, Indices
from starspy.text.names import Names

def print_rows(
    matrix: Floats, opening: bytes, separator: bytes, closing: bytes, names: Names | None = None
) -> memoryview: ...
def print_matches(names: Names, scores: Floats, counts: Indices) -> memoryview: ...
def as_printed(values: Floats) -> Doubles: ...
