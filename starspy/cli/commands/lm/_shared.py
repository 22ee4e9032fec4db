"""The commands of language models share these arguments and flags."""

from starspy.cli.grammar import Argument, Invocation
from starspy.cli.streaming import check_output
from starspy.language.lines import open_text
from starspy.language.lm.files import open_model
from starspy.language.lm.model import Model
from starspy.text.sources import Input

MODEL = Argument("MODEL", "A model from starspy lm train, or an ARPA file.")
LINES = Argument("FILE", "A sentence on each line, or a table of them; by default, standard input.", "-")
TEXT = ("tokenizer", "normalize_text", "text_column", "table", "encoding", "thread")


def open_query(call: Invocation) -> tuple[Model, Input]:
    """Open the model and the lines of a query, and check that its output can be written."""
    path, lines = call.arguments
    model = open_model(path, call.settings)
    source = open_text(lines, model.settings, call.options)
    check_output(call.options, [path, *source.paths])
    return model, source
