"""The Typer app at the root of the tree of commands, with the flags that come before any command."""

import os
from typing import Annotated

import typer

from starspy import __version__
from starspy.cli.output import emit
from starspy.cli.tree import LazyGroup

app = typer.Typer(cls=LazyGroup, options_metavar="")


def _print_version(asked: bool, context: typer.Context) -> None:
    if asked and not context.resilient_parsing:
        emit(f"starspy {__version__}\n")
        raise typer.Exit


@app.callback()
def root(
    version: Annotated[
        bool, typer.Option("--version", "-version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Embed words, tags, documents, items and graph entities in one space, by learning to rank.

    Each command has its own --help.
    """


def main(words: list[str]) -> None:
    """Run the command that the words name, or answer a shell that asks how to complete them."""
    group = typer.main.get_command(app)
    if os.environ.get("_STARSPY_COMPLETE"):
        group.main(words, "starspy")
    # Typer's own `main` would turn interrupts and closed pipes into exit statuses, which are for `process` to choose.
    try:
        with group.make_context("starspy", words) as context:
            group.invoke(context)
    except typer.Exit as ending:
        if ending.exit_code:
            raise SystemExit(ending.exit_code) from None
