"""`starspy coref test` measures a coreference model on held-out documents."""

from starspy.cli.flag_sets import PARSING_HELPS, QUIET
from starspy.cli.grammar import Command, Invocation
from starspy.cli.output import emit_figures
from starspy.language.coref.files import open_ranker
from starspy.language.coref.jobs import Job
from starspy.language.grammar.sentences import MOST_WORDS
from starspy.system.reporting import Console
from starspy.text.sources import Input


def run(call: Invocation) -> None:
    """Resolve a CoNLL-2012 file, and print MUC, B-cubed, CEAF-e and their mean. -grammar replaces the file's trees."""
    options = call.options
    ranker = open_ranker(options.model or "")
    emit_figures(Job(options, Console()).test(ranker, Input(options.test_file or "")), options.json)


COMMAND = Command(
    run,
    example="starspy coref test -testFile test.conll -model links",
    shown=("test_file", "model", "grammar", "max_length", "json", "thread"),
    hidden=QUIET,
    required=("test_file", "model"),
    defaults={"max_length": MOST_WORDS},
    helps=PARSING_HELPS,
)
