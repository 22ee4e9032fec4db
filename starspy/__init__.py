"""Embed words, tags, documents, items and graph entities in one space, by learning to rank.

`train` learns a `Model` from lines of text, and `load` opens a saved one. The model's methods answer queries.

>>> import starspy
>>> posts = ["fresh bread from the oven #baking", "a bright moon in the sky #astronomy"] * 100
>>> model = starspy.train(posts, label="#", preset="strong")
>>> [name for name, score in model.predict("fresh bread for sale", k=1)]
['#baking']

A mistake that you can put right raises a `StarspyError`, whose kinds are in `starspy.errors`. A doubtful result comes
with a `StarspyWarning`. docs/architecture.md is the map of the package.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from starspy.errors import StarspyError, StarspyWarning

__version__ = "0.1.0"
__all__ = [
    "Answers",
    "Documents",
    "EpochRecord",
    "ExplainedMatch",
    "LabelMetrics",
    "Match",
    "Metrics",
    "Mode",
    "Model",
    "Settings",
    "StarspyError",
    "StarspyWarning",
    "load",
    "train",
]

# A type checker must not see `__getattr__`, or it would accept any misspelt name.
if TYPE_CHECKING:
    from starspy.api.loading import load
    from starspy.api.model import Model
    from starspy.api.results import Answers, ExplainedMatch, LabelMetrics, Match, Metrics
    from starspy.api.training import train
    from starspy.config.modes import Mode
    from starspy.config.schema import Settings
    from starspy.retrieval.candidates import Documents
    from starspy.system.reporting import EpochRecord
else:
    _MODULES = {
        "load": "starspy.api.loading",
        "Model": "starspy.api.model",
        "Answers": "starspy.api.results",
        "ExplainedMatch": "starspy.api.results",
        "LabelMetrics": "starspy.api.results",
        "Match": "starspy.api.results",
        "Metrics": "starspy.api.results",
        "train": "starspy.api.training",
        "Mode": "starspy.config.modes",
        "Settings": "starspy.config.schema",
        "Documents": "starspy.retrieval.candidates",
        "EpochRecord": "starspy.system.reporting",
    }

    def __getattr__(name: str) -> object:
        """Import a public name when it is first used, so that a program pays only for what it runs."""
        if name not in _MODULES:
            raise AttributeError(f"module 'starspy' has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
