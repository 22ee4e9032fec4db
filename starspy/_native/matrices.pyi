"""This stub gives the types of csrc/sparse/matrices.pyx, which documents them."""

from typing import TypeVar

from starspy.system.arrays import Floats, Ids, Indices
from starspy.text.corpus import Bags

Run = TypeVar("Run", Ids, Floats)

def take_runs(values: Run, firsts: Indices, starts: Indices) -> Run: ...
def transpose(bags: Bags, columns: int) -> tuple[Ids, Floats, Indices]: ...
def multiply(left: Bags, right: Bags, columns: int, most: int) -> tuple[Ids, Floats, Indices]: ...
