from starspy.cli.flag_sets import ANYWHERE, MODEL
from starspy.cli.grammar import Argument, Command, Invocation
from starspy.cli.models import load
from starspy.config.flags import as_flags
from starspy.config.schema import FOREIGN, Settings
from starspy.formats.saving import export
from starspy.system.machine import thread_count
from starspy.system.reporting import Console


def run(call: Invocation) -> None:
    """Write a model for another program: StarSpace, gensim, NumPy or TensorBoard's projector."""
    path, target = call.arguments
    model = load(path, call)
    written = export(model, target, call.options.format, thread_count(call.options.thread), Console())
    Console().note(f"saved {' and '.join(written)}")
    if call.options.format == "starspace" and model.settings.label != Settings.label:
        Console().note(f"that format does not store -label: give {as_flags({'label': model.settings.label})} again")


COMMAND = Command(
    run,
    example="starspy export tags tags.vec -format vec",
    arguments=(MODEL, Argument("OUT", "The file to write; for the projector, a folder.")),
    shown=("format", *FOREIGN, "thread"),
    ignored=ANYWHERE,
)
