from contextlib import suppress

from starspy.cli.arguments import Command, Invocation
from starspy.cli.flag_sets import TRAIN_AND_TEST
from starspy.cli.process import emit
from starspy.config import FLAGS, GROUPS, TEST, Typed
from starspy.flags import as_flags
from starspy.reporting import Console
from starspy.training.session import train


class Log(Console):
    def tuned(self, settings: Typed) -> None:
        with suppress(BrokenPipeError):
            emit(as_flags(settings) + "\n")


def run(call: Invocation) -> None:
    """Learn vectors from a file of examples. Writes MODEL and MODEL.tsv."""
    options = call.options
    train(options.train_file or "", call.settings, options, Log(options.verbose, options.debug))


FOR_TEST = ("test_file", "basedoc", "prediction_file")
SHOWN = [name for name in TRAIN_AND_TEST if FLAGS[name].group != TEST and name not in FOR_TEST]
COMMAND = Command(
    run,
    example="starspy train -trainFile posts.txt -model tags -label '#' -preset strong",
    shown=tuple(sorted(SHOWN, key=lambda name: GROUPS.index(FLAGS[name].group))),
    ignored=TRAIN_AND_TEST,
    required=("train_file", "model"),
)
