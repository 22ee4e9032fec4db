"""`starspy seq2seq test` measures how well a model writes the targets of held-out pairs."""

from starspy.cli.flag_sets import COMMON
from starspy.cli.grammar import Command, Invocation
from starspy.cli.output import emit_figures
from starspy.seq2seq.generation import evaluate, open_translator
from starspy.seq2seq.settings import SEARCH_FLAGS, TABLE_FLAGS
from starspy.system.reporting import Console
from starspy.text.inputs import Wanted, open_only_input


def run(call: Invocation) -> None:
    """Print BLEU, perplexity and the share of exact matches, for lines of a source, a tab and a target."""
    options = call.options
    model = open_translator(options.model or "", options)
    source = open_only_input(Wanted(options.test_file, "examples"), model.settings, options)
    scores = evaluate(model, source, options, Console(options.verbose, options.debug))
    emit_figures(scores, options.json)


COMMAND = Command(
    run,
    example="starspy seq2seq test -testFile held_out.txt -model translator -json true",
    shown=("test_file", "model", *SEARCH_FLAGS, "json", *TABLE_FLAGS, *COMMON),
    required=("test_file", "model"),
)
