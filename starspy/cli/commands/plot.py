"""`starspy plot` draws a model's loss curves and a map of its vectors."""

from starspy.cli.flag_sets import MODEL, SETTINGS_AND_COMMON
from starspy.cli.grammar import Command, Invocation
from starspy.cli.models import QUERY_SETTINGS, open_for_command
from starspy.config.schema import MAY_BE_MISSING
from starspy.evaluation.plot import plot
from starspy.system.reporting import Console


def run(call: Invocation) -> None:
    """Draw the loss curves, and a map of the labels and frequent words, as PNG, SVG or PDF."""
    console = Console()
    plot(open_for_command(call.arguments[0], call, QUERY_SETTINGS), call.options.output or "", console)
    console.note(f"saved {call.options.output}")


COMMAND = Command(
    run,
    example="starspy plot tags -output tags.png",
    arguments=(MODEL,),
    shown=("output", *MAY_BE_MISSING),
    hidden=SETTINGS_AND_COMMON,
    required=("output",),
)
