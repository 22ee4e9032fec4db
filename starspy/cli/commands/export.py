"""`starspy export` writes a model in another program's format."""

from starspy.cli.flag_sets import MODEL, SETTINGS_AND_COMMON
from starspy.cli.grammar import Argument, Command, Invocation
from starspy.cli.models import open_for_command
from starspy.config.flags import as_flags
from starspy.config.schema import MAY_BE_MISSING, Settings
from starspy.formats.saving import export
from starspy.system.machine import thread_count
from starspy.system.reporting import Console


def run(call: Invocation) -> None:
    """Write a model for another program: StarSpace, gensim, NumPy or TensorBoard's projector."""
    path, target = call.arguments
    model = open_for_command(path, call)
    written = export(model, target, call.options.format, thread_count(call.options.thread), Console())
    Console().note(f"saved {' and '.join(written)}")
    if call.options.format == "starspace" and model.settings.label != Settings.label:
        Console().note(f"that format does not store -label: give {as_flags({'label': model.settings.label})} again")


COMMAND = Command(
    run,
    example="starspy export tags tags.vec -format vec",
    arguments=(MODEL, Argument("OUT", "The file to write; for the projector, a folder.")),
    shown=("format", *MAY_BE_MISSING, "thread"),
    hidden=SETTINGS_AND_COMMON,
)
