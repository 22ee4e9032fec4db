"""`starspy predict` finds the best labels or documents for each line."""

from starspy.cli.flag_sets import LINES, MODEL, SETTINGS_AND_COMMON
from starspy.cli.grammar import Command, Invocation
from starspy.cli.models import QUERY_SETTINGS, open_for_command
from starspy.cli.streaming import check_output, stream_matches
from starspy.config.schema import FOR_TABLES, MAY_BE_MISSING
from starspy.retrieval.candidates import answers_for
from starspy.retrieval.queries import QueryEmbedder
from starspy.retrieval.search import Search, calibration_for
from starspy.system.machine import thread_count
from starspy.system.reporting import Console
from starspy.text.inputs import Wanted, basedoc_of, open_inputs


def run(call: Invocation) -> None:
    """Print the best labels, or documents, for each line: name, score, name, score, ..."""
    (path, lines), options = call.arguments, call.options
    model = open_for_command(path, call, (*QUERY_SETTINGS, "temperature") if options.prob else QUERY_SETTINGS)
    source, basedoc = open_inputs([Wanted(lines, "queries"), basedoc_of(options)], model.settings, options)
    assert source
    check_output(options, [path, *source.paths, *(basedoc.paths if basedoc else [])])
    candidates = answers_for(model, basedoc, thread_count(options.thread))
    calibration = calibration_for(model, call.settings, Console()) if options.prob else None
    stream_matches(Search(candidates, options, QueryEmbedder(model, "input"), calibration), source)


COMMAND = Command(
    run,
    example="starspy predict tags new_posts.txt -K 3 -prob true",
    arguments=(MODEL, LINES),
    shown=(
        *("basedoc", "prob", "explain", "temperature", "threshold", "index", "effort"),
        *("k", "exclude_lhs", "json", "output", *FOR_TABLES, *MAY_BE_MISSING, "thread", "device"),
    ),
    hidden=SETTINGS_AND_COMMON,
)
