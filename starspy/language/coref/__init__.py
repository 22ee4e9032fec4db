"""Coreference: find which mentions of a document mean the same thing, and so whom "she" means.

`train` learns a `Resolver`, and `load` opens a saved one. Inside the package, `conll` and `plain` read `documents`, and
`parsing` gives them trees. `mentions` finds the mentions in those, by what `english` knows. `features` describes each
mention, and `pairs` picks and compares its candidates. `ranker` scores those and joins the links into clusters,
`training` lets the engine learn its rows, and `files` saves them. `metrics` compares clusters. `jobs` runs
all this on whole inputs, and `api` has the Python calls.
"""

from starspy.language.coref.api import Resolver, load, train
from starspy.language.coref.plain import Mention, Resolution

__all__ = ["Mention", "Resolution", "Resolver", "load", "train"]
