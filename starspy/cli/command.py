"""A `Command` as a Typer command.

Typer would read -dims as -d, and loads Pydantic to convert any value, which takes longer than a query.
So `arguments` reads the values, and the parameters are declared to Typer when it has help to show.
"""

import inspect
from contextlib import suppress
from typing import Any

import typer
from typer.core import TyperCommand

from starspy.cli.grammar import Command
from starspy.config.flags import Flag, show
from starspy.config.schema import FLAGS

METAVARS = {bool: "BOOL", int: "N", float: "X"}


class StarSpaceStyle(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.obj = args
        return []


def register(app: typer.Typer, name: str, command: Command, for_help: bool = False) -> None:
    def callback(context: typer.Context) -> None:
        command.run(command.parse(context.obj))

    if for_help:
        callback.__signature__ = inspect.Signature(_parameters(command))  # type: ignore[attr-defined]
    text = inspect.getdoc(command.run)
    style = None if for_help else StarSpaceStyle
    app.command(name, cls=style, help=text, epilog=f"Example: {command.example}", options_metavar="[FLAGS]")(callback)


def invoke(app: typer.Typer, words: list[str], program: str) -> None:
    """Errors and interrupts pass through, to `process`."""
    command = typer.main.get_command(app)
    with suppress(typer.Exit), command.make_context(program, words) as context:
        command.invoke(context)


def _parameters(command: Command) -> list[inspect.Parameter]:
    declared = {
        argument.name.lower() + "_": typer.Argument(
            ... if argument.default is None else argument.default,
            help=argument.help,
            metavar=argument.name,
            show_default=False,
        )
        for argument in command.arguments
    }
    declared |= {name: _option(FLAGS[name], name in command.required) for name in command.shown}
    kind = inspect.Parameter.KEYWORD_ONLY
    return [inspect.Parameter(name, kind, default=value, annotation=str) for name, value in declared.items()]


def _option(flag: Flag, required: bool) -> Any:
    choices = f" One of: {', '.join(flag.choices)}." if flag.choices else ""
    return typer.Option(
        ... if required else None if flag.default in (None, "", ()) else show(flag.default),
        flag.cli_name,
        help=flag.help + choices,
        metavar=flag.metavar or METAVARS.get(flag.kind, "TEXT"),
        rich_help_panel=flag.section,
    )
