"""The nodes of Typer's tree of commands: a group for each package, and a command for each module.

A `context` here is Typer's. It is typed `Any` because its class belongs to Typer's private copy of Click.
"""

import inspect
from itertools import takewhile
from types import ModuleType
from typing import Any, NoReturn

from typer.core import TyperCommand, TyperGroup

from starspy.cli import commands
from starspy.cli.discovery import command_names, import_command, is_group
from starspy.cli.grammar import HELP_FLAGS, Command, wants_help
from starspy.cli.parameters import parameters_of
from starspy.config.flags import suggestion
from starspy.errors import OutputError, SettingError, explained


class GrammarCommand(TyperCommand):
    """A Typer command whose words are read by StarSpace's grammar.

    Typer would read -dims as -d, and to convert any value it imports Pydantic, which takes longer than a query.
    So Typer learns of the parameters only when it has to show or complete them.
    """

    def __init__(self, name: str, command: Command) -> None:
        text, example = inspect.getdoc(command.run), f"Example: {command.example}"
        super().__init__(name, help=text, epilog=example, options_metavar="[FLAGS]")
        self._command = command

    def parse_args(self, context: Any, words: list[str]) -> list[str]:
        completing = context.resilient_parsing
        if completing or wants_help(words):
            self.params = parameters_of(self._command)
            return super().parse_args(context, words if completing else ["--help"])
        context.args = words
        return words

    def invoke(self, context: Any) -> None:
        self._command.run(self._command.parse(context.args))


class LazyGroup(TyperGroup):
    """A Typer group whose commands are the modules of a package. Each is imported only when it is asked for."""

    def __init__(self, package: ModuleType = commands, **settings: Any) -> None:
        super().__init__(**settings)
        self._package = package

    def list_commands(self, context: Any) -> list[str]:
        return command_names(self._package)

    def get_command(self, context: Any, name: str) -> GrammarCommand | LazyGroup | None:
        module = import_command(self._package, name)
        if module is None:
            return None
        if is_group(module):
            summary = (inspect.getdoc(module) or "").partition("\n\n")[0]
            return LazyGroup(module, name=name, help=summary, options_metavar="")
        return GrammarCommand(name, module.COMMAND)

    def parse_args(self, context: Any, words: list[str]) -> list[str]:
        """Read the first word, which is a command, `help`, or one of the group's switches, such as --help."""
        switches = self.get_params(context)
        for switch in switches:
            switch.default = False  # Typer's own switches default to None, which it would import Pydantic to convert.
        if words[:1] == ["help"]:
            words = [*takewhile(lambda word: not word.startswith("-"), words[1:]), "--help"]
        if context.resilient_parsing:
            return super().parse_args(context, words)
        if not words:
            raise SettingError(f"give a command: {', '.join(self.list_commands(context))}; or --help")
        first = "--help" if words[0] in HELP_FLAGS else words[0]
        if import_command(self._package, first):
            return super().parse_args(context, words)
        if not any(first in switch.opts for switch in switches):
            self._refuse(context, first)
        # Each of the switches does its work as it is read, and then ends the program.
        with explained(OutputError, f"{first} failed"):
            return super().parse_args(context, [first])

    def _refuse(self, context: Any, name: str) -> NoReturn:
        hint = suggestion(name, self.list_commands(context)) or f"; see {context.command_path} --help"
        raise SettingError(f"there is no command {name!r}{hint}")
