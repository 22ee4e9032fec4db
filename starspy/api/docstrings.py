"""Adding each keyword's default and meaning to a docstring, from the schema, so that `help()` cannot fall behind."""

import inspect
import re
from collections.abc import Callable
from enum import IntEnum

from starspy.config.flags import Flag, Section
from starspy.config.schema import FLAGS, SETTINGS

_KEYWORD_OF = {flag.cli_name: name for name, flag in FLAGS.items()}


def lists_keywords[Function: Callable[..., object]](
    accepted: type, *, has_model: bool = True
) -> Callable[[Function], Function]:
    """Return a decorator that ends a docstring with the keywords of the TypedDict `accepted`.

    In a call that `has_model`, a setting defaults to the model's own value, so the schema's default is not shown.
    """

    def decorate(function: Function) -> Function:
        flags = [FLAGS[name] for name in accepted.__annotations__]
        lines = [inspect.cleandoc(function.__doc__ or ""), "", "Keywords:"]
        for section in Section:
            lines += [_describe(flag, has_model) for flag in flags if flag.section == section]
        function.__doc__ = "\n".join(lines)
        return function

    return decorate


def _describe(flag: Flag, has_model: bool) -> str:
    """Return two lines: the keyword with its default and choices, and its meaning with flags spelt as keywords."""
    default = int(flag.default) if isinstance(flag.default, IntEnum) else flag.default
    head = (
        f"{flag.name} (by default, the model's)" if has_model and flag.name in SETTINGS else f"{flag.name}={default!r}"
    )
    choices = f", one of {', '.join(map(repr, flag.choices))}" if flag.choices else ""
    meaning = re.sub(r"(?<= )-[A-Za-z]+", lambda found: _KEYWORD_OF.get(found[0], found[0]), flag.help)
    return f"    {head}{choices}\n        {meaning}"
