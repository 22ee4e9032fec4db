"""`starspy lm export` converts a language model to ARPA, or from it."""

from starspy.cli.commands.lm._shared import MODEL
from starspy.cli.flag_sets import QUIET
from starspy.cli.grammar import Argument, Command, Invocation
from starspy.language.lm import files
from starspy.system.machine import thread_count
from starspy.system.outputs import check_outputs


def run(call: Invocation) -> None:
    """Write a model as ARPA text, which other programs read. With -arpa false, write one that opens at once."""
    (path, output), options = call.arguments, call.options
    check_outputs([output], [path])
    model = files.open_model(path, call.settings, verify=True)
    if options.arpa:
        files.export(model, output, thread_count(options.thread))
    else:
        files.save(model, output)


COMMAND = Command(
    run,
    example="starspy lm export english english.arpa",
    arguments=(MODEL, Argument("OUT", "The file to write.")),
    shown=("arpa", "tokenizer", "normalize_text", "thread"),
    hidden=QUIET,
)
