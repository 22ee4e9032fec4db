"""`starspy seq2seq train` learns a model from pairs of texts."""

from starspy.cli.grammar import Command, Invocation
from starspy.seq2seq.job import train
from starspy.seq2seq.settings import DEFAULTS, TRAINING_FLAGS
from starspy.system.reporting import Console


def run(call: Invocation) -> None:
    """Learn from lines of a source, a tab and a target, or from two columns of a table. Writes MODEL.

    Unless you give them, -layers and -dropoutHidden follow from the architecture, and -epoch from the text's size.
    """
    options = call.options
    train(options.train_file or "", call.settings, options, Console(options.verbose, options.debug))


COMMAND = Command(
    run,
    example="starspy seq2seq train -trainFile pairs.txt -model translator",
    shown=("train_file", "model", *TRAINING_FLAGS),
    required=("train_file", "model"),
    defaults={**DEFAULTS, **dict.fromkeys(["layers", "dropout_hidden", "epoch", "term_lr"])},
)
