"""`starspy lm train` learns an n-gram language model."""

from starspy.cli.commands.lm._shared import TEXT
from starspy.cli.flag_sets import QUIET
from starspy.cli.grammar import Command, Invocation
from starspy.language.lm.job import train
from starspy.system.reporting import Console


def run(call: Invocation) -> None:
    """Count the n-grams of a text with a sentence on each line, and smooth the counts. Writes MODEL."""
    options = call.options
    train(options.train_file or "", call.settings, options, Console(options.verbose, options.debug))


COMMAND = Command(
    run,
    example="starspy lm train -trainFile sentences.txt -model english -order 5",
    shown=(
        *("train_file", "model", "order", "smoothing", "add_k", "weights", "validation_file", "min_count", "cache_dir"),
        *TEXT,
    ),
    hidden=QUIET,
    required=("train_file", "model"),
)
