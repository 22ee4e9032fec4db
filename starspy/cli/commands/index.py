"""`starspy index` builds an index for approximate search."""

from starspy.cli.flag_sets import MODEL, SETTINGS_AND_COMMON
from starspy.cli.grammar import Command, Invocation
from starspy.cli.models import QUERY_SETTINGS, open_for_command
from starspy.config.schema import FOR_TABLES, MAY_BE_MISSING
from starspy.retrieval.index import build_index
from starspy.system.reporting import Console


def run(call: Invocation) -> None:
    """Build an approximate index, MODEL.index unless -output says otherwise, for -index of nearest and predict."""
    [path], console = call.arguments, Console()
    target = call.options.output or f"{path}.index"
    build_index(open_for_command(path, call, QUERY_SETTINGS), target, call.options, console)
    console.note(f"saved {target}")


COMMAND = Command(
    run,
    example="starspy index items && starspy predict items baskets.txt -index items.index",
    arguments=(MODEL,),
    shown=("basedoc", "output", *FOR_TABLES, *MAY_BE_MISSING, "thread", "device"),
    hidden=SETTINGS_AND_COMMON,
)
