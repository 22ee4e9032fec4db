"""The life of a command's process: its start, its signals, its errors and its exit status."""

import gc
import os
import signal
import sys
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
    """Call `main` of that module, with the arguments."""
    # Nothing here uses BLAS, whose idle threads would spin on our cores; nor is there garbage in an import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000)
    exit_on_bus_error(OVERWRITTEN)
    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)
    try:
        status = _run(module)
    except KeyboardInterrupt:
        # A shell leaves its loop or script only if the command has died of the signal.
        signal.signal(_stopped_by, signal.SIG_DFL)
        signal.raise_signal(_stopped_by)
        status = 128 + _stopped_by  # The first process of a container cannot die so.
    # All output is flushed. Tearing the interpreter down takes longer than many a query, and threads may be reading.
    os._exit(status)


def _run(module: str) -> int:
    try:
        import_module(module).main(sys.argv[1:])
    except StarspyError as error:
        return _fail(str(error), 2 if isinstance(error, SettingError) else 1)
    except MemoryError:
        return _fail("out of memory; for a smaller model, lower -dim or -bucket, or raise -minCount", 1)
    except BrokenPipeError:
        pass  # the reader has all that it wants
    return 0


def _fail(message: str, status: int) -> int:
    with suppress(OSError):
        print("starspy: " + message.replace("\n", "\\n").replace("\r", "\\r"), file=sys.stderr, flush=True)
    return status


def _interrupt(number: int, frame: FrameType | None) -> None:
    global _stopped_by
    _stopped_by = number
    # `timeout` and job schedulers signal twice; that must not cut the checkpoint short. Ctrl-\ still kills.
    for each in STOP_SIGNALS:
        signal.signal(each, signal.SIG_IGN)
    raise KeyboardInterrupt
