"""StarSpace's grammar of flags: a flag has one dash or two and always takes a value, and the last one wins."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from starspy.config.flags import Flag, suggestion
from starspy.config.schema import FLAGS, Options, Overrides, split
from starspy.errors import SettingError

HELP_FLAGS = ("-h", "-help", "--help", "--h")
CLI_NAMES = {flag.cli_name: flag for flag in FLAGS.values()}


class Argument(NamedTuple):
    """A positional argument of a command, such as MODEL."""

    name: str
    help: str
    default: str | None = None  # Without a default, the argument is required.


class Invocation(NamedTuple):
    """What the user gave a command: its positional arguments, the model's settings, and the options of this run."""

    arguments: list[str]
    settings: Overrides
    options: Options


class Command(NamedTuple):
    """A command is a function to run, with the arguments and flags that it takes. Flags go by their Python names."""

    run: Callable[[Invocation], None]  # Its docstring is the command's help.
    example: str
    arguments: tuple[Argument, ...] = ()
    shown: tuple[str, ...] = ()  # Help and completion offer these flags.
    hidden: tuple[str, ...] = ()  # These flags are accepted too.
    required: tuple[str, ...] = ()
    defaults: Mapping[str, Any] = {}  # Help shows these in place of the flags' own.
    helps: Mapping[str, str] = {}  # These replace the help of flags that mean something narrower here.

    def parse(self, words: list[str]) -> Invocation:
        """Check the words after the command's name and return their values, or raise a `SettingError`."""
        arguments: list[str] = []
        overrides: dict[str, Any] = {}
        for spelling, value in _pairs(words):
            if spelling is None:
                arguments.append(value or "")
                continue
            flag = self._flag(spelling)
            if value is None or (value.startswith("-") and "-" + value.lstrip("-") in CLI_NAMES):
                hint = ": true or false" if flag.kind is bool else "; a '#' needs quotes" * (flag.name == "label")
                raise SettingError(f"{flag.cli_name} needs a value{hint}")
            if value == "" and flag.metavar and flag.name not in self.required:
                overrides.pop(flag.name, None)  # StarSpace reads a script's empty variable as no file.
            else:
                overrides[flag.name] = [*overrides.get(flag.name, []), value] if flag.repeats else flag.parse(value)
        if len(arguments) > len(self.arguments):
            hint = (
                f"; every value follows a flag, and '#' needs quotes, as in: {self.example}"
                if not self.arguments
                else ""
            )
            raise SettingError(f"unexpected argument {arguments[len(self.arguments)]!r}{hint}")
        missing = [argument.name for argument in self.arguments[len(arguments) :] if argument.default is None]
        missing += [FLAGS[name].cli_name for name in self.required if not overrides.get(name)]
        if missing:
            raise SettingError(f"{' and '.join(missing)} must be given, as in: {self.example}")
        arguments += [argument.default or "" for argument in self.arguments[len(arguments) :]]
        return Invocation(arguments, *split(overrides))

    def _flag(self, spelling: str) -> Flag:
        """Return the flag that is spelt so, if this command takes it."""
        flag = CLI_NAMES.get("-" + spelling.removeprefix("-").removeprefix("-"))
        if flag and flag.name in (*self.shown, *self.hidden):
            return flag
        if flag:
            raise SettingError(f"this command has no use for {flag.cli_name}; see its --help")
        known = [FLAGS[name].cli_name for name in (*self.shown, *self.hidden)]
        raise SettingError(f"there is no flag {spelling}{suggestion(spelling, known) or '; see --help'}")


def wants_help(words: list[str]) -> bool:
    """Return whether one of the flags asks for help. A flag's value, as in `-label -h`, does not."""
    return any(flag in HELP_FLAGS for flag, _ in _pairs(words))


def _pairs(words: list[str]) -> Iterator[tuple[str | None, str | None]]:
    """Yield (flag, value) for each flag, and (None, word) for each positional argument."""
    remaining = iter(words)
    for word in remaining:
        if word == "--":
            yield from ((None, argument) for argument in remaining)
        elif word == "-" or not word.startswith("-"):
            yield None, word
        elif "=" in word:
            flag, _, value = word.partition("=")
            yield flag, value
        else:
            yield word, None if word in HELP_FLAGS else next(remaining, None)
