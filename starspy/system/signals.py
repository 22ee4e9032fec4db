"""Signals such as Ctrl-C can be deferred, for code that must not be cut short."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any


@contextmanager
def deferred_interrupts() -> Iterator[list[BaseException]]:
    """Collect what signal handlers raise, such as KeyboardInterrupt, and raise the first when the block ends.

    The block can watch the list, to end early.
    """
    raised: list[BaseException] = []
    handlers: dict[int, Callable[[int, FrameType | None], Any]] = {}

    def defer(number: int, frame: FrameType | None) -> None:
        try:
            handlers[number](number, frame)
        except BaseException as error:
            raised.append(error)

    try:
        if threading.current_thread() is threading.main_thread():  # Handlers run only on the main thread.
            for number in signal.valid_signals():
                if callable(handler := signal.getsignal(number)):
                    handlers[number] = handler
                    signal.signal(number, defer)
        yield raised
    finally:
        for deferred, handler in handlers.items():
            if signal.getsignal(deferred) is defer:  # A handler may have replaced itself.
                signal.signal(deferred, handler)
        if raised:
            raise raised[0]
