"""`starspy nearest` finds the words and labels that are most like each line."""

from starspy.cli.flag_sets import LINES, MODEL, SETTINGS_AND_COMMON
from starspy.cli.grammar import Command, Invocation
from starspy.cli.models import QUERY_SETTINGS, open_for_command
from starspy.cli.streaming import check_output, stream_matches
from starspy.config.schema import FOR_TABLES, MAY_BE_MISSING
from starspy.retrieval.candidates import neighbours_for
from starspy.retrieval.queries import QueryEmbedder
from starspy.retrieval.search import Search
from starspy.text.inputs import Wanted, open_only_input


def run(call: Invocation) -> None:
    """Print the words and labels nearest to each line: name, score, name, score, ..."""
    path, lines = call.arguments
    model = open_for_command(path, call, QUERY_SETTINGS)
    source = open_only_input(Wanted(lines, "queries"), model.settings, call.options)
    check_output(call.options, [path, *source.paths])
    candidates = neighbours_for(model, call.options.among)
    stream_matches(Search(candidates, call.options, QueryEmbedder(model, "lhs")), source)


COMMAND = Command(
    run,
    example="echo bread | starspy nearest tags -K 3 -among words",
    arguments=(MODEL, LINES),
    shown=(
        "among",
        "threshold",
        "index",
        "effort",
        "k",
        "exclude_lhs",
        "json",
        "output",
        *FOR_TABLES,
        *MAY_BE_MISSING,
        *("thread", "device"),
    ),
    hidden=SETTINGS_AND_COMMON,
)
