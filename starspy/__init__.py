"""Embed words, tags, documents, items and graph entities in one space, by learning to rank.

>>> model = starspy.train("posts.txt", label="#")
>>> model.predict(["fresh bread for the weekend"], k=3)

docs/architecture.md is the map of the package.
"""

from typing import TYPE_CHECKING, Any

from starspy.errors import StarspyError

if TYPE_CHECKING:
    from starspy.api import Model, load, train

__version__ = "0.1.0"
__all__ = ["Model", "StarspyError", "load", "train"]


def __getattr__(name: str) -> Any:
    # Late, so that a command imports only what it runs.
    if name not in __all__:
        raise AttributeError(f"module 'starspy' has no attribute {name!r}")
    from starspy import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
