"""`starspy lm test` measures a language model on a held-out text."""

from starspy.cli.commands.lm._shared import TEXT
from starspy.cli.flag_sets import QUIET
from starspy.cli.grammar import Command, Invocation
from starspy.cli.output import emit_figures
from starspy.language.lines import open_text
from starspy.language.lm.files import open_model
from starspy.language.lm.scoring import evaluate
from starspy.system.machine import thread_count


def run(call: Invocation) -> None:
    """Print the perplexity of a text, with its unknown words and without them."""
    options = call.options
    model = open_model(options.model or "", call.settings)
    source = open_text(options.test_file or "", model.settings, options)
    emit_figures(evaluate(model, source, thread_count(options.thread)), options.json)


COMMAND = Command(
    run,
    example="starspy lm test -testFile held_out.txt -model english",
    shown=("test_file", "model", "json", *TEXT),
    hidden=QUIET,
    required=("test_file", "model"),
)
