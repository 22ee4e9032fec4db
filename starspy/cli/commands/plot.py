from starspy.cli.flag_sets import ANYWHERE, MODEL
from starspy.cli.grammar import Command, Invocation
from starspy.cli.models import FOR_QUERIES, load
from starspy.config.schema import FOREIGN
from starspy.evaluation.plot import plot
from starspy.system.reporting import Console


def run(call: Invocation) -> None:
    """Draw the loss curves, and a map of the labels and frequent words, as PNG, SVG or PDF."""
    console = Console()
    plot(load(call.arguments[0], call, FOR_QUERIES), call.options.output or "", console)
    console.note(f"saved {call.options.output}")


COMMAND = Command(
    run,
    example="starspy plot tags -output tags.png",
    arguments=(MODEL,),
    shown=("output", *FOREIGN),
    ignored=ANYWHERE,
    required=("output",),
)
