from starspy.cli.arguments import Argument, Command, Invocation
from starspy.cli.flag_sets import ANYWHERE, FOREIGN, MODEL
from starspy.formats.loading import load_model
from starspy.formats.saving import export
from starspy.machine import thread_count
from starspy.reporting import Console


def run(call: Invocation) -> None:
    """Write a model for another program: StarSpace, gensim, NumPy or TensorBoard's projector."""
    path, target = call.arguments
    model = load_model(path, call.settings)
    written = export(model, target, call.options.format, thread_count(call.options.thread))
    Console().note(f"saved {' and '.join(written)}")


COMMAND = Command(
    run,
    example="starspy export tags tags.vec -format vec",
    arguments=(MODEL, Argument("OUT", "The file to write; for the projector, a folder.")),
    shown=("format", *FOREIGN, "thread"),
    ignored=ANYWHERE,
)
