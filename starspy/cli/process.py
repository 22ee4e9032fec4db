"""This module starts and ends a command's process, and turns its errors and signals into an exit status."""

import gc
import os
import signal
import sys
import warnings
from contextlib import suppress
from importlib import import_module
from types import FrameType
from typing import NoReturn

from starspy._native.traps import exit_on_bus_error
from starspy.errors import SettingError, StarspyError

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
OVERWRITTEN = b"starspy: a model, index or cache was overwritten while in use; replace such a file with mv, not cp\n"

_stopped_by = signal.SIGINT.value


def run_program(module: str) -> NoReturn:
    """Import the named module, call its `main` with the command line's words, and end the process."""
    # Nothing here uses BLAS, whose idle threads would spin on our cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000)  # Imports leave no garbage, so collecting during them only costs time.
    exit_on_bus_error(OVERWRITTEN)
    warnings.formatwarning = lambda message, *_, **__: f"{message}\n"  # A line of our source is no help to a user.
    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)
    try:
        status = _run(module)
    except KeyboardInterrupt:
        # A shell leaves its loop or script only if the command has died of the signal.
        signal.signal(_stopped_by, signal.SIG_DFL)
        signal.raise_signal(_stopped_by)
        status = 128 + _stopped_by  # The first process of a container cannot die of its own signal.
    # All output is flushed. Tearing the interpreter down takes longer than many a query, and threads may be reading.
    os._exit(status)


def _run(module: str) -> int:
    """Run the module's `main`, and return the exit status: 2 for a wrong flag, and 1 for any other failure."""
    try:
        import_module(module).main(sys.argv[1:])
    except StarspyError as error:
        return _fail(str(error), 2 if isinstance(error, SettingError) else 1)
    except MemoryError:
        return _fail("out of memory; for a smaller model, lower -dim or -bucket, or raise -minCount", 1)
    except BrokenPipeError:
        pass  # The reader has left because it has all that it wants.
    return 0


def _fail(message: str, status: int) -> int:
    """Print the message as one line, and return the status."""
    with suppress(OSError):
        print("starspy: " + message.replace("\n", "\\n").replace("\r", "\\r"), file=sys.stderr, flush=True)
    return status


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Raise `KeyboardInterrupt` for the first signal to stop, and ignore those that follow."""
    global _stopped_by
    _stopped_by = number
    # `timeout` and job schedulers signal twice; that must not cut the checkpoint short. Ctrl-\ still kills.
    for each in STOP_SIGNALS:
        signal.signal(each, signal.SIG_IGN)
    raise KeyboardInterrupt
