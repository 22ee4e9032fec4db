"""The least that a Typer command which needs NumPy can do."""

import numpy  # noqa: F401
import typer

app = typer.Typer(add_completion=False)


@app.command()
def nothing() -> None:
    pass


app()
