from starspy.system.arrays import Bytes, Floats, Ids, Indices
from starspy.text.assembly import LineRules, TypeTable
from starspy.text.tokeniser import Scan

UNKNOWN_WORD: int
UNKNOWN_LABEL: int
USABLE: int
BLANK: int
NO_INPUT: int
FEW_LABELS: int
NO_WORDS: int

def assemble(
    scan: Scan, type_table: TypeTable, layout: LineRules, first_label: int
) -> tuple[Ids, Floats | None, Indices, Indices, Floats | None, Bytes]: ...
def bucket_of(word_hashes: Ids, buckets: int) -> int: ...
