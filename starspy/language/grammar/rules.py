"""In normal form, a rule has one symbol or two on its right side, or else one word."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np

from starspy.system.arrays import Floats, Ids
from starspy.text.corpus import Bags

START = 0
NO_CHILD = -1
HIDDEN = ""  # A symbol with this label only serves the normal form, and its children take its place in a tree.

Rule = tuple[int, int, int]


class Rules(NamedTuple):
    """This is a grammar in normal form. Its symbols are numbers, and several may share a label."""

    labels: list[str]
    rules: Ids  # Each row is a parent, a left child, and a right child or NO_CHILD. They are sorted.
    probabilities: Floats
    words: list[str]  # A name that starts with a space is that of a class of unknown words.
    tags: Bags  # For each word, these are the symbols that give it, weighted by the probability that they do.
    history: dict[str, int]  # It says what a learnt grammar was learnt from, and is empty for a typed one.

    @staticmethod
    def of(
        symbols: Symbols, rules: Mapping[Rule, float], words: list[str], tags: Bags, history: dict[str, int]
    ) -> Rules:
        ordered = sorted(rules)
        probabilities = np.array([rules[rule] for rule in ordered], np.float32)
        return Rules(symbols.labels, np.array(ordered, np.int32).reshape(-1, 3), probabilities, words, tags, history)


class Symbols:
    """This numbers symbols as they come. A symbol is a label, with anything that tells it from others of that label."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[str, Hashable], int] = {}

    def __call__(self, label: str, context: Hashable = None) -> int:
        return self._numbers.setdefault((label, context), len(self._numbers))

    @property
    def labels(self) -> list[str]:
        return [label for label, _ in self._numbers]
