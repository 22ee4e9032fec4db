"""Checking a call's arguments at run time, for the programs that no type checker has seen."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, cast

from starspy.api.keywords import StrPath
from starspy.config.run import Frame, Source
from starspy.config.schema import SETTINGS, Options, split
from starspy.errors import InputError, SettingError
from starspy.system.reporting import Console, Reporter, Warner
from starspy.text.labelled import Labelled
from starspy.text.sources import is_frame


def check_keywords(call: str, keywords: Mapping[str, Any], accepted: type) -> tuple[dict[str, Any], Options]:
    """Return the settings and the options among the keywords, and refuse any that the TypedDict `accepted` lacks."""
    settings, options = split(keywords)
    if unused := keywords.keys() - accepted.__annotations__.keys():
        raise SettingError(f"{call} has no use for {min(unused)}")
    return settings, options


def query_options(keywords: Mapping[str, Any], accepted: type, **arguments: Any) -> Options:
    """Return the options of a query, and refuse any keyword that the TypedDict `accepted` lacks."""
    _, options = split({**arguments, **keywords})
    if unused := keywords.keys() - accepted.__annotations__.keys():
        takes = ", ".join([*arguments, *accepted.__annotations__])
        advice = "give it to starspy.load" if min(unused) in SETTINGS else f"it takes {takes}"
        raise SettingError(f"this query has no use for {min(unused)}; {advice}")
    return options


def with_labels(source: Source, labels: Iterable[object] | None) -> Source:
    """Return the source, joined with any labels that were given beside it."""
    if labels is None:
        return source
    if is_frame(source):
        raise SettingError("labels go with a sequence of texts; for a DataFrame, give text_column and label_column")
    return Labelled(cast(Iterable[str], source), labels)


def pair_lines(pairs: Iterable[tuple[str, str]] | Frame) -> Source:
    """Return a line for each pair, with a tab between its sides. A table stays as it is."""

    def line_of(pair: Any) -> str:
        sides = [] if isinstance(pair, str) or not isinstance(pair, Iterable) else list(pair)
        if len(sides) != 2 or not all(isinstance(side, str) for side in sides):
            raise InputError(f"a pair must be two strings, not {pair!a:.60}; for one pair, pass [(left, right)]")
        return "\t".join([side.replace("\t", " ") for side in sides])

    return map(line_of, pairs) if isinstance(pairs, Iterable) and not is_frame(pairs) else cast(Frame, pairs)


def check_path(path: StrPath) -> str:
    """Return the path as a string, and refuse anything that is no path."""
    if not isinstance(path, str | os.PathLike):
        raise SettingError(f"expected the path of a file, not {type(path).__name__}")
    return os.fspath(path)


def reporter_for(options: Options) -> Reporter:
    """Return a reporter that prints only if the call asked for that, and otherwise gives Python warnings."""
    return Console(debug=options.debug) if options.verbose or options.debug else Warner()
