from starspy.candidates import neighbours_for
from starspy.cli.arguments import Command, Invocation
from starspy.cli.flag_sets import ANYWHERE, FOREIGN, LINES, MODEL
from starspy.cli.models import load
from starspy.cli.streaming import stream_matches
from starspy.inputs import Input
from starspy.search import Search


def run(call: Invocation) -> None:
    """Print the words and labels nearest to each line: name, score, name, score, ..."""
    path, lines = call.arguments
    source, model = Input(lines), load(path, call.settings)
    candidates = neighbours_for(model, call.options.among)
    stream_matches(Search(candidates, call.options, predicting=False), source)


COMMAND = Command(
    run,
    example="echo bread | starspy nearest tags -K 3 -among words",
    arguments=(MODEL, LINES),
    shown=("among", "threshold", "index", "effort", "k", "exclude_lhs", "json", *FOREIGN, "thread"),
    ignored=ANYWHERE,
)
