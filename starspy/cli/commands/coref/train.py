"""`starspy coref train` learns a coreference model."""

from starspy.cli.flag_sets import PARSING_HELPS, QUIET
from starspy.cli.grammar import Command, Invocation
from starspy.language.coref.jobs import Job
from starspy.language.coref.training import LEAST_EPOCHS, MIN_COUNT
from starspy.language.grammar.sentences import MOST_WORDS
from starspy.system.reporting import Console
from starspy.text.sources import Input


def run(call: Invocation) -> None:
    """Learn from a CoNLL-2012 file which earlier mention each pronoun, name and noun phrase means. Writes MODEL."""
    options = call.options
    Job(options, Console(options.verbose, options.debug)).train(Input(options.train_file or ""), call.settings)


COMMAND = Command(
    run,
    example="starspy coref train -trainFile train.conll -model links",
    shown=("train_file", "model", "grammar", "max_length", "epoch", "min_count", "seed", "thread"),
    hidden=QUIET,
    required=("train_file", "model"),
    defaults={"max_length": MOST_WORDS, "min_count": MIN_COUNT, "epoch": f"{LEAST_EPOCHS}, or more for a small file"},
    helps=PARSING_HELPS | {"min_count": "Leave out features that occur less often than this."},
)
