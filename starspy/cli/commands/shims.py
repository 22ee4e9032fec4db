"""`starspy shims` writes shell scripts that bear the names of StarSpace's programs."""

import os
import shlex
import sys

from starspy.cli.grammar import Argument, Command, Invocation
from starspy.errors import OutputError, explained
from starspy.system.outputs import replacing
from starspy.system.reporting import Console

PROGRAMS = ("starspace", "embed_doc", "query_nn", "query_predict", "print_ngrams")
HEADING = b"#!/bin/sh\n# Written by `starspy shims`.\n"


def run(call: Invocation) -> None:
    """Write StarSpace's five programs, as thin layers over starspy, for tools that call them by name."""
    [folder] = call.arguments
    paths = [os.path.join(folder, name) for name in PROGRAMS]
    with explained(OutputError, f"cannot write to {folder}"):
        os.makedirs(folder, exist_ok=True)
        for path in filter(os.path.exists, paths):
            with open(path, "rb") as file:
                if file.read(len(HEADING)) != HEADING:
                    raise OutputError(f"{path} exists and is no shim; remove it, or choose another folder")
        with replacing(*paths) as outputs:
            for name, output in zip(PROGRAMS, outputs, strict=True):
                # Without -P, a folder named starspy or numpy in the working directory would be imported.
                line = f'exec {shlex.quote(sys.executable)} -P -m starspy.cli.programs {name} "$@"\n'
                output.write(HEADING + os.fsencode(line))
                os.fchmod(output.descriptor, 0o755)
    Console().note(f"wrote {', '.join(PROGRAMS)} to {folder}")


COMMAND = Command(run, example="starspy shims ~/.local/bin", arguments=(Argument("DIR", "The folder to write to."),))
