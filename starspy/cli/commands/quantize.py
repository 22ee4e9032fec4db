"""`starspy quantize` writes a smaller copy of a model."""

import os

from starspy.cli.flag_sets import MODEL, SETTINGS_AND_COMMON
from starspy.cli.grammar import Argument, Command, Invocation
from starspy.cli.models import open_for_command
from starspy.config.schema import MAY_BE_MISSING
from starspy.formats.saving import save_quantized
from starspy.system.reporting import Console


def run(call: Invocation) -> None:
    """Write a smaller model: a byte for each number and, with -maxSize, only the most useful words."""
    path, target = call.arguments
    model = open_for_command(path, call)
    kept = save_quantized(model, target, call.options.max_size).vocabulary.rows
    Console().note(
        f"saved {target}: {kept:,} of {model.vocabulary.rows:,} rows in {os.path.getsize(target) / 1e6:.3g} MB"
    )


COMMAND = Command(
    run,
    example="starspy quantize tags tags.small -maxSize 2",
    arguments=(MODEL, Argument("OUT", "The file to write.")),
    shown=("max_size", *MAY_BE_MISSING),
    hidden=SETTINGS_AND_COMMON,
)
