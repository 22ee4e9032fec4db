"""N-gram language models, which give a sentence its probability and suggest its next word.

`train` learns a `LanguageModel`, and `load` opens a saved one or an ARPA file. Inside the package, `model` has a hash
table for each order, and `sentences` turns text into ids. `job` trains in the memory of a `workspace`: `counting` fills
the tables, and `smoothing` turns counts into probabilities, with any weights from `interpolation`. `scoring` answers
queries. `files` and `arpa` save and open a model, and `api` has the Python calls.
"""

from starspy.language.lm.api import LanguageModel, load, train
from starspy.language.lm.scoring import LineScore

__all__ = ["LanguageModel", "LineScore", "load", "train"]
