"""`starspy grammar test` measures a grammar on held-out trees."""

from starspy.cli.flag_sets import PARSING_HELPS, QUIET
from starspy.cli.grammar import Command, Invocation
from starspy.cli.output import emit_figures
from starspy.language.grammar.evaluation import evaluate
from starspy.language.grammar.files import open_grammar
from starspy.language.grammar.parser import Parser
from starspy.language.grammar.sentences import MOST_WORDS
from starspy.text.sources import Input


def run(call: Invocation) -> None:
    """Parse the words of each tree, and print the precision, recall and F1 of the labelled brackets."""
    options = call.options
    parser = Parser(open_grammar(options.model or ""))
    emit_figures(evaluate(parser, Input(options.test_file or ""), options), options.json)


COMMAND = Command(
    run,
    example="starspy grammar test -testFile held_out.txt -model english -maxLength 40",
    shown=("test_file", "model", "max_length", "json", "thread"),
    hidden=QUIET,
    required=("test_file", "model"),
    defaults={"max_length": MOST_WORDS},
    helps=PARSING_HELPS,
)
