"""Probabilistic context-free grammars: learn one from trees or type it by hand, and parse sentences with it.

`train` learns a `Grammar`, and `load` opens a saved or a typed one. Inside the package, `rules` is a grammar in normal
form. `treebank` counts one from trees, with the words' probabilities from `lexicon`, and `notation` reads one from
text. `files` saves and opens it. `tables` lays it out for the native chart, and `parser` finds a sentence's tree there.
`splitting` cuts raw text into words, `sentences` answers blocks of lines, and `evaluation` compares trees.
`api` has the Python calls.
"""

from starspy.language.grammar.api import Grammar, from_text, load, train
from starspy.language.grammar.parser import Parse
from starspy.language.trees import Span, Tree

__all__ = ["Grammar", "Parse", "Span", "Tree", "from_text", "load", "train"]
