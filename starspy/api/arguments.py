"""Checking a call's arguments at run time, for the programs that no type checker has seen."""

import os
from collections.abc import Mapping
from typing import Any

from starspy.api.keywords import StrPath
from starspy.config.schema import SETTINGS, Options, split
from starspy.errors import SettingError
from starspy.system.reporting import Console, Reporter, Warner


def check_keywords(call: str, keywords: Mapping[str, Any], accepted: type) -> tuple[dict[str, Any], Options]:
    """Return the settings and the options among the keywords, and refuse any that the TypedDict `accepted` lacks."""
    settings, options = split(keywords)
    if unused := keywords.keys() - accepted.__annotations__.keys():
        raise SettingError(f"{call} has no use for {min(unused)}")
    return settings, options


def query_options(k: int, keywords: Mapping[str, Any], accepted: type) -> Options:
    """Return the options of a search, and refuse any keyword that the TypedDict `accepted` lacks."""
    _, options = split({"k": k, **keywords})
    if unused := keywords.keys() - accepted.__annotations__.keys():
        takes = ", ".join(["k", *accepted.__annotations__])
        advice = "give it to starspy.load" if min(unused) in SETTINGS else f"it takes {takes}"
        raise SettingError(f"this query has no use for {min(unused)}; {advice}")
    return options


def check_path(path: StrPath) -> str:
    """Return the path as a string, and refuse anything that is no path."""
    if not isinstance(path, str | os.PathLike):
        raise SettingError(f"expected the path of a file, not {type(path).__name__}")
    return os.fspath(path)


def reporter_for(options: Options) -> Reporter:
    """Return a reporter that prints only if the call asked for that, and otherwise gives Python warnings."""
    return Console(debug=options.debug) if options.verbose or options.debug else Warner()
