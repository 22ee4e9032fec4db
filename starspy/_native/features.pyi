"""This stub gives the types of csrc/sparse/features.pyx, which documents them."""

from starspy.system.arrays import Floats, Ids, Indices
from starspy.text.corpus import Bags
from starspy.text.names import Names

HASHES: int
BIAS: int

def unknown_ids(names: Names) -> Ids: ...
def find(
    bags: Bags, names: Names, unknown_names: Names, unknown_ids: Ids, pairs: bool, letters: bool, traced: bool
) -> tuple[Ids, Floats, Indices, Indices | None]: ...
def weigh(features: Bags, places: Ids, frequencies: Ids, lines: int) -> None: ...
