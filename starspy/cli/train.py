from starspy.cli.arguments import Command, Invocation
from starspy.cli.flag_sets import TRAIN_AND_TEST
from starspy.config import FLAGS, TEST
from starspy.reporting import Console
from starspy.training.session import train


def run(call: Invocation) -> None:
    """Learn vectors from a file of examples. Writes MODEL and MODEL.tsv."""
    options = call.options
    train(options.train_file or "", call.settings, options, Console(options.verbose, options.debug))


FOR_TEST = ("test_file", "basedoc", "prediction_file")
GROUPS = ["Files", "Input", "Dictionary", "Model", "Examples", "Loss", "Schedule", "Other"]
SHOWN = [name for name in TRAIN_AND_TEST if FLAGS[name].group != TEST and name not in FOR_TEST]
COMMAND = Command(
    run,
    example="starspy train -trainFile posts.txt -model tags -label '#'",
    shown=tuple(sorted(SHOWN, key=lambda name: GROUPS.index(FLAGS[name].group))),
    ignored=TRAIN_AND_TEST,
    required=("train_file", "model"),
)
