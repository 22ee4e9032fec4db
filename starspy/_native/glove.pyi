"""This stub gives the types of csrc/train/glove.pyx, which documents them."""

from starspy.system.arrays import Floats, Ids

EXTRA: int

def train(state: Floats, dim: int, pairs: Ids, cells: Floats, rate: float) -> tuple[float, int]: ...
