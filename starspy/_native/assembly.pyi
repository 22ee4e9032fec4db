"""This stub gives the types of csrc/text/assembly.pyx, which documents them."""

from typing import TypedDict

from starspy._native.structs import LineRules
from starspy.system.arrays import Bytes, Floats, Ids, Indices
from starspy.text.assembly import TypeTable
from starspy.text.tokeniser import Scan

UNKNOWN_WORD: int
UNKNOWN_LABEL: int
USABLE: int
BLANK: int
NO_INPUT: int
FEW_LABELS: int
NO_WORDS: int

class _Assembled(TypedDict):
    ids: Ids
    weights: Floats | None
    bag_starts: Indices
    line_starts: Indices
    line_weights: Floats | None
    statuses: Bytes
    origins: Indices | None

def assemble(
    scan: Scan, type_table: TypeTable, rules: LineRules, first_label: int, last_label: int, traced: bool
) -> _Assembled: ...
def bucket_of(word_hashes: Ids, buckets: int) -> int: ...
