"""This stub gives the types of csrc/language/chart.pyx, which documents them."""

from starspy.language.grammar.tables import Lists, Tables
from starspy.system.arrays import Floats, Ids

class Chart:
    def __init__(self, tables: Tables, tags: Lists) -> None: ...
    def score(self, symbol: int, start: int, length: int) -> float: ...
    def best_rule(
        self, rules: Ids, logs: Floats, first: int, end: int, start: int, length: int, best: float
    ) -> tuple[int, int]: ...
