from starspy.cli.flag_sets import ANYWHERE, LINES, MODEL
from starspy.cli.grammar import Command, Invocation
from starspy.cli.models import FOR_QUERIES, load
from starspy.cli.streaming import stream_matches
from starspy.config.schema import FOREIGN
from starspy.retrieval.candidates import neighbours_for
from starspy.retrieval.queries import QueryEncoder
from starspy.retrieval.search import Search
from starspy.text.sources import Input


def run(call: Invocation) -> None:
    """Print the words and labels nearest to each line: name, score, name, score, ..."""
    path, lines = call.arguments
    source, model = Input(lines), load(path, call, FOR_QUERIES)
    candidates = neighbours_for(model, call.options.among)
    stream_matches(Search(candidates, call.options, QueryEncoder(model, "lhs")), source)


COMMAND = Command(
    run,
    example="echo bread | starspy nearest tags -K 3 -among words",
    arguments=(MODEL, LINES),
    shown=("among", "threshold", "index", "effort", "k", "exclude_lhs", "json", *FOREIGN, "thread"),
    ignored=ANYWHERE,
)
