"""A command's arguments and flags, declared to Typer so that it can show them in help and complete them."""

from typing import Any

import typer

from starspy.cli.grammar import Argument, Command
from starspy.config.flags import Flag, show
from starspy.config.schema import FLAGS

METAVARS = {bool: "BOOL", int: "N", float: "X"}


def parameters_of(command: Command) -> list[Any]:
    """Return a Typer parameter for each argument of the command, and for each flag that its help shows."""
    arguments = [_parameter(argument.name, _argument(argument)) for argument in command.arguments]
    flags = [FLAGS[name]._replace(default=command.defaults.get(name, FLAGS[name].default)) for name in command.shown]
    flags = [flag._replace(help=command.helps.get(flag.name, flag.help)) for flag in flags]
    return arguments + [_parameter(flag.name, _option(flag, flag.name in command.required)) for flag in flags]


def _parameter(name: str, declaration: Any) -> Any:
    """Return the parameter that a `typer.Argument` or `typer.Option` declares."""
    # Typer's only public way to make a parameter is from a function that takes it.
    app = typer.Typer(add_completion=False)

    @app.command()
    def take(value: str = declaration) -> None: ...

    [parameter] = typer.main.get_command(app).params
    parameter.name = name
    return parameter


def _argument(argument: Argument) -> Any:
    default = ... if argument.default is None else argument.default
    return typer.Argument(default, help=argument.help, metavar=argument.name, show_default=False)


def _option(flag: Flag, required: bool) -> Any:
    default = None if flag.default in (None, "", ()) else show(flag.default)
    return typer.Option(
        ... if required else default,
        flag.cli_name,
        help=flag.help + (f" One of: {', '.join(flag.choices)}." if flag.choices else ""),
        metavar=flag.metavar or METAVARS.get(flag.kind, "TEXT"),
        rich_help_panel=flag.section,
        autocompletion=lambda: _completions(flag),
    )


def _completions(flag: Flag) -> list[str]:
    """Return the values to offer after a flag. Where there are none, the shell offers the names of files."""
    if flag.enum:
        return [str(member.value) for member in flag.enum]
    return ["true", "false"] if flag.kind is bool else list(flag.choices)
