"""This stub gives the types of csrc/train/sampling.pyx, which documents them."""

from starspy.system.arrays import Bytes, Doubles, Ids
from starspy.text.corpus import Corpus

LEFT: int
RIGHT: int

def add_probabilities(
    corpus: Corpus, probabilities: Doubles, first: int, last: int, words: bool, documents: bool, weighted: bool
) -> bool: ...
def alias_table(probabilities: Doubles) -> Ids: ...
def pick_pairs(corpus: Corpus, mode: int, hold_out_last: bool, first_line: int) -> Bytes: ...
