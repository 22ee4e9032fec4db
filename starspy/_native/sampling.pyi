from starspy.corpus import Corpus
from starspy.system.arrays import Bytes, Doubles, Ids

LEFT: int
RIGHT: int

def add_chances(
    corpus: Corpus, chances: Doubles, first: int, last: int, words: bool, documents: bool, weighted: bool
) -> bool: ...
def alias_table(chances: Doubles) -> Ids: ...
def pick_pairs(corpus: Corpus, mode: int, hold_out_last: bool, first_line: int) -> Bytes: ...
