"""The life of a command's process: its start, its signals, its errors and its exit status."""

import gc
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module
from types import FrameType
from typing import NoReturn

from starspy.errors import SettingError, StarspyError

_stopped_by = signal.SIGINT.value


def run_program(module: str) -> NoReturn:
    """Call `main` of that module, with the arguments."""
    # Nothing here uses BLAS, whose idle threads would spin on our cores; nor is there garbage in an import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000)
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)
    try:
        status = _run(module)
    except KeyboardInterrupt:
        status = 128 + _stopped_by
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
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt


def emit(data: bytes | memoryview | str) -> None:
    """Write to standard output, at once, whatever the locale."""
    rest = memoryview(data.encode("utf-8", "surrogateescape") if isinstance(data, str) else data)
    try:
        while len(rest):
            rest = rest[os.write(1, rest) :]
    except BrokenPipeError:
        raise
    except OSError as error:
        raise StarspyError(f"cannot write to standard output: {error.strerror}") from error
