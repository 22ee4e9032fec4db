"""This stub gives the types of csrc/ranking/explaining.pyx, which documents them."""

from starspy.system.arrays import Doubles, Indices

def strongest_sums(
    starts: Indices, types: Indices, terms: Doubles, type_count: int, most: int
) -> tuple[Indices, Doubles, Indices]: ...
