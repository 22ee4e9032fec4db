"""Finds the command. Only its module is imported."""

from importlib import import_module

import typer

from starspy import __version__
from starspy.cli.command import invoke, register
from starspy.cli.grammar import HELP_FLAGS, Command
from starspy.cli.output import emit
from starspy.config.flags import suggestion
from starspy.errors import SettingError

COMMANDS = ("train", "test", "embed", "nearest", "predict", "info", "export", "quantize", "index", "plot", "shims")
ABOUT = """Embed words, tags, documents, items and graph entities in one space, by learning to rank.

Each command has its own --help. --version prints the version."""


def find(name: str) -> Command:
    command: Command = import_module(f"starspy.cli.commands.{name}").COMMAND
    return command


def main(arguments: list[str]) -> None:
    if arguments[:1] == ["help"]:
        arguments = [*arguments[1:2], "--help"]
    name = arguments[0] if arguments else None
    app = typer.Typer(add_completion=False, help=ABOUT, options_metavar="")
    if name in ("--version", "-version"):
        emit(f"starspy {__version__}\n")
    elif name in HELP_FLAGS:
        for each in COMMANDS:
            register(app, each, find(each))
        invoke(app, ["--help"], "starspy")
    elif name in COMMANDS:
        command = find(name)
        for_help = command.wants_help(arguments[1:])
        register(app, name, command, for_help)
        invoke(app, ["--help"] if for_help else arguments[1:], f"starspy {name}")
    elif name is None:
        raise SettingError(f"give a command: {', '.join(COMMANDS)}; or --help")
    else:
        raise SettingError(f"there is no command {name!r}{suggestion(name, COMMANDS) or '; see starspy --help'}")
