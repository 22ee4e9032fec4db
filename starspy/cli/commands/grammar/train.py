"""`starspy grammar train` learns a grammar from a treebank."""

from starspy.cli.flag_sets import QUIET
from starspy.cli.grammar import Command, Invocation
from starspy.errors import counted
from starspy.language.grammar.api import learn_and_save
from starspy.system.reporting import Console


def run(call: Invocation) -> None:
    """Learn a probabilistic context-free grammar from bracketed trees, on one line or several. Writes MODEL."""
    grammar = learn_and_save(call.options.train_file or "", call.options)
    rules, trees = counted(len(grammar.rules), "rule"), counted(grammar.history["trees"], "tree")
    Console().note(f"saved {call.options.model}: {rules} from {trees}")


COMMAND = Command(
    run,
    example="starspy grammar train -trainFile trees.txt -model english",
    shown=("train_file", "model", "ancestors", "siblings"),
    hidden=("thread", *QUIET),
    required=("train_file", "model"),
)
