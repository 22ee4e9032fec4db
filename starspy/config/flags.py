"""A flag is declared with `flag`, and its `Flag` reads and checks its values. The other modules declare the flags."""

import dataclasses
import math
import os
from collections.abc import Iterable, Mapping
from enum import IntEnum, StrEnum
from numbers import Integral, Real
from typing import Any, NamedTuple, cast, get_args

from starspy.errors import SettingError

INT32_MAX = 2**31 - 1
COUNT: dict[str, Any] = {"least": 1, "most": INT32_MAX}
TRUTH = {"true": True, "1": True, "false": False, "0": False}


class Section(StrEnum):
    """The headings under which help and docs list the flags, in their order."""

    FILES = "Files"
    TUNING = "Tuning"
    TABLES = "Tables"
    INPUT = "Input"
    VOCABULARY = "Vocabulary"
    MODEL = "Model"
    CONVOLUTION = "Convolution"
    NETWORKS = "Networks"
    SEQUENCES = "Sequence to sequence"
    GRAPHS = "Graphs"
    EXAMPLES = "Examples"
    LOSS = "Loss"
    SCHEDULE = "Schedule"
    SCALE = "Scale"
    TEST = "Test"
    QUERY = "Query"
    LANGUAGE_MODELS = "Language models"
    GRAMMARS = "Grammars"
    COREFERENCE = "Coreference"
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
    metavar: str = ""  # what help calls the value, such as FILE
    repeats: bool = False  # The flag can be given several times, and its value is a list.
    lists: bool = False  # The value is text with commas between its items, and Python may give the items themselves.
    name: str = ""
    kind: type = str
    enum: type[IntEnum] | None = None  # A whole number becomes a member of this.

    @property
    def cli_name(self) -> str:
        """The flag as it is written on the command line, such as -minCount."""
        return spell(self.name)

    def expectation(self) -> str:
        """Return the accepted values in words, such as "a whole number, at least 1"."""
        if self.choices:
            return " or ".join(filter(None, [", ".join(self.choices[:-1]), self.choices[-1]]))
        bounds = [("at least", self.least), ("above", self.above), ("at most", self.most), ("below", self.below)]
        limits = " and ".join(f"{words} {bound:,}" for words, bound in bounds if bound is not None)
        noun = {bool: "true or false", int: "a whole number", float: "a number"}.get(self.kind, "text")
        noun = "a path" if self.metavar in ("FILE", "DIR") else noun
        return f"{noun}, {limits}" if limits else noun

    def parse(self, text: str) -> Any:
        """Return the value that a word of the command line stands for, or raise a SettingError."""
        try:
            if self.kind is bool:
                return TRUTH[text.lower()]
            return self.checked(self.kind(text) if self.kind in (int, float) else text)
        except KeyError, ValueError:
            raise SettingError(f"{self.cli_name} must be {self.expectation()}, not {text!r}") from None

    def checked(self, value: Any) -> Any:
        """Return the value as a plain Python object of the flag's type, or raise a SettingError."""
        if self.repeats and isinstance(value, str | os.PathLike):
            return [value]
        if self.lists and isinstance(value, int | list | tuple):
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
            abs(value) < (2**64 if self.kind is int else 3e38)  # Native code holds no more. This rules out NaN too.
            and (self.least is None or value >= self.least)
            and (self.above is None or value > self.above)
            and value <= (math.inf if self.most is None else self.most)
            and (self.below is None or value < self.below)
        )


def flag[T](default: T, help: str, section: Section, **details: Any) -> T:
    """Declare a dataclass field that is also a flag. `details` are further fields of `Flag`."""
    return dataclasses.field(default=default, metadata={"flag": Flag(default, help, section, **details)})


def flags_of(declared: type) -> dict[str, Flag]:
    """Return the flags that a dataclass declares, by name, each with its name and type filled in."""
    found = {}
    for field in dataclasses.fields(declared):
        kinds = [kind for kind in get_args(field.type) or [field.type] if kind is not type(None)]
        enum = type(field.default) if isinstance(field.default, IntEnum) else None
        kind = int if enum else kinds[0] if kinds in ([bool], [int], [float], [str]) else object
        found[field.name] = field.metadata["flag"]._replace(name=field.name, kind=kind, enum=enum)
    return found


def spell(name: str) -> str:
    """Return the command line's form of a Python name, such as -dropoutLHS for dropout_lhs."""
    first, *others = name.split("_")
    others = [word.upper() if word in ("lhs", "rhs") else word.title() for word in others]
    return "-K" if name == "k" else "".join(["-", first, *others])


def show(value: Any) -> str:
    """Return a value as one would write it on the command line."""
    return str(value).lower() if isinstance(value, bool) else str(value).removesuffix(".0")


def as_flags(values: Mapping[str, Any]) -> str:
    """Return the values as flags that can be pasted into a shell, leaving out those that are None."""
    from shlex import quote

    return " ".join(f"{spell(name)} {quote(show(value))}" for name, value in values.items() if value is not None)


def suggestion(typed: str, known: Iterable[str]) -> str:
    """Return "; did you mean ...?" with the known name that is most like a mistyped one, or "" if none is close."""
    from difflib import get_close_matches

    plain = {name.replace("_", "").replace("-", "").lower(): name for name in known}
    close = get_close_matches(typed.replace("_", "").replace("-", "").lower(), plain, n=1)
    return f"; did you mean {plain[close[0]]}?" if close else ""
