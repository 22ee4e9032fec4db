"""`starspy train` learns a model from a file of examples."""

from contextlib import suppress

from starspy.cli.flag_sets import TRAIN_AND_TEST
from starspy.cli.grammar import Command, Invocation
from starspy.cli.output import emit
from starspy.config.flags import Section
from starspy.config.schema import FLAGS, FOR_TEST, Options
from starspy.system.reporting import Console
from starspy.training.job import train

# StarSpace's scripts pass these to train as well as to test.
STARSPACE_TEST_FLAGS = ("test_file", "basedoc", "prediction_file", "k", "exclude_lhs")


class TrainConsole(Console):
    """A console that prints the flags that -autotune chose to standard output, where a script can capture them."""

    def tuned(self, flags: str) -> None:
        with suppress(BrokenPipeError):
            emit(flags + "\n")

    def warn_of_test_flags(self, options: Options) -> None:
        """Warn that any of StarSpace's test flags among the options will be ignored."""
        if given := [FLAGS[name].cli_name for name in STARSPACE_TEST_FLAGS if getattr(options, name)]:
            self.warn(f"train has no use for {' and '.join(given)}; give that to starspy test")


def run(call: Invocation) -> None:
    """Learn vectors from a file of examples. Writes MODEL and MODEL.tsv."""
    options, console = call.options, TrainConsole(call.options.verbose, call.options.debug)
    console.warn_of_test_flags(options)
    train(options.train_file or "", call.settings, options, console)


SHOWN = [name for name in TRAIN_AND_TEST if name not in FOR_TEST]
COMMAND = Command(
    run,
    example="starspy train -trainFile posts.txt -model tags -label '#' -preset strong",
    shown=tuple(sorted(SHOWN, key=lambda name: list(Section).index(FLAGS[name].section))),
    hidden=STARSPACE_TEST_FLAGS,
    required=("train_file", "model"),
)
