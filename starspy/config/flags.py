"""How a setting is declared, and how its value is read and checked. `config` has the settings themselves."""

import dataclasses
import math
import os
from collections.abc import Iterable, Mapping
from enum import IntEnum, StrEnum
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeVar, cast, get_args

from starspy.errors import SettingError

T = TypeVar("T")
INT32_MAX = 2**31 - 1
COUNT: dict[str, Any] = {"least": 1, "most": INT32_MAX}
TRUTH = {"true": True, "1": True, "false": False, "0": False}


class Section(StrEnum):
    """The headings under which help and docs list the flags, in their order."""

    FILES = "Files"
    TUNING = "Tuning"
    INPUT = "Input"
    VOCABULARY = "Vocabulary"
    MODEL = "Model"
    CONVOLUTION = "Convolution"
    EXAMPLES = "Examples"
    LOSS = "Loss"
    SCHEDULE = "Schedule"
    SCALE = "Scale"
    TEST = "Test"
    QUERY = "Query"
    OTHER = "Other"
    INTERNAL = "Internal"  # A model keeps these, but no flag sets them.


class Flag(NamedTuple):
    """One setting or option: its default, its help, and the values that it accepts."""

    default: Any
    help: str
    section: Section
    choices: tuple[str, ...] = ()
    least: float | None = None
    above: float | None = None
    most: float | None = None
    below: float | None = None
    metavar: str = ""
    repeats: bool = False
    numbers: bool = False  # text that lists numbers, which Python may give as they are
    name: str = ""
    kind: type = str
    enum: type[IntEnum] | None = None  # A whole number becomes a member of this.

    @property
    def cli_name(self) -> str:
        return spell(self.name)

    def expectation(self) -> str:
        if self.choices:
            return " or ".join(filter(None, [", ".join(self.choices[:-1]), self.choices[-1]]))
        bounds = [("at least", self.least), ("above", self.above), ("at most", self.most), ("below", self.below)]
        limits = " and ".join(f"{words} {bound:,}" for words, bound in bounds if bound is not None)
        noun = {bool: "true or false", int: "a whole number", float: "a number"}.get(self.kind, "text")
        noun = "a path" if self.metavar in ("FILE", "DIR") else noun
        return f"{noun}, {limits}" if limits else noun

    def parse(self, text: str) -> Any:
        """The value that was typed."""
        try:
            if self.kind is bool:
                return TRUTH[text.lower()]
            return self.checked(self.kind(text) if self.kind in (int, float) else text)
        except (KeyError, ValueError):
            raise SettingError(f"{self.cli_name} must be {self.expectation()}, not {text!r}") from None

    def checked(self, value: Any) -> Any:
        """The value as a plain Python object."""
        if self.repeats and isinstance(value, str | os.PathLike):
            return [value]
        if self.numbers and isinstance(value, int | list | tuple):
            return ",".join(map(str, [value] if isinstance(value, int) else value))
        if self.kind is object or (value is None and self.default is None):
            return value
        if self.metavar and isinstance(value, os.PathLike):
            value = os.fspath(value)
        if not self._accepts(value):
            raise SettingError(f"{self.cli_name} must be {self.expectation()}, not {value!r}")
        return (self.enum or self.kind)(value)

    def _accepts(self, value: Any) -> bool:
        if self.kind is str:
            return isinstance(value, str) and (not self.choices or value in self.choices or value == self.default)
        if self.kind is bool:
            return not isinstance(value, Iterable) and value in (True, False)
        return (
            isinstance(value, Integral if self.kind is int else Real)
            and not isinstance(value, bool)
            and self._within_bounds(cast(float, value))
        )

    def _within_bounds(self, value: float) -> bool:
        return (
            abs(value) < (2**64 if self.kind is int else 3e38)  # what native code holds; also rules out NaN
            and (self.least is None or value >= self.least)
            and (self.above is None or value > self.above)
            and value <= (math.inf if self.most is None else self.most)
            and (self.below is None or value < self.below)
        )


def flag(default: T, help: str, section: Section, **details: Any) -> T:
    """A dataclass field that is also a flag."""
    return dataclasses.field(default=default, metadata={"flag": Flag(default, help, section, **details)})


def flags_of(declared: type) -> dict[str, Flag]:
    found = {}
    for field in dataclasses.fields(declared):
        kinds = [kind for kind in get_args(field.type) or [field.type] if kind is not type(None)]
        enum = type(field.default) if isinstance(field.default, IntEnum) else None
        kind = int if enum else kinds[0] if kinds in ([bool], [int], [float], [str]) else object
        found[field.name] = field.metadata["flag"]._replace(name=field.name, kind=kind, enum=enum)
    return found


def spell(name: str) -> str:
    """dropout_lhs -> -dropoutLHS"""
    first, *others = name.split("_")
    others = [word.upper() if word in ("lhs", "rhs") else word.title() for word in others]
    return "-K" if name == "k" else "".join(["-", first, *others])


def show(value: Any) -> str:
    """A value as one would type it."""
    return str(value).lower() if isinstance(value, bool) else str(value).removesuffix(".0")


def as_flags(values: Mapping[str, Any]) -> str:
    from shlex import quote

    return " ".join(f"{spell(name)} {quote(show(value))}" for name, value in values.items() if value is not None)


def suggestion(typed: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    plain = {name.replace("_", "").replace("-", "").lower(): name for name in known}
    close = get_close_matches(typed.replace("_", "").replace("-", "").lower(), plain, n=1)
    return f"; did you mean {plain[close[0]]}?" if close else ""
