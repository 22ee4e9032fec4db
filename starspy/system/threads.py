"""Native calls release the GIL, so threads can run them in parallel.

The threads are daemons, so that Ctrl-C ends a program at once, even during a long call or a wait for input.
"""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from functools import partial
from queue import SimpleQueue
from typing import NoReturn

from starspy.errors import StarspyError


class Task[Result]:
    """A call whose result, or error, another thread can wait for."""

    def __init__(self, call: Callable[[], Result]) -> None:
        self._call = call
        self._error: BaseException | None = None
        self.done = threading.Event()

    def run(self) -> None:
        """Run the call on this thread, and keep its result or its error."""
        try:
            self._value = self._call()
        except BaseException as error:
            self._error = error
        del self._call
        self.done.set()

    def start(self) -> Task[Result]:
        """Run the call on a thread of its own."""
        try:
            threading.Thread(target=self.run, daemon=True).start()
        except RuntimeError as error:
            raise StarspyError(
                "cannot start a thread: the limit on processes or memory is reached; raise it, or lower -thread"
            ) from error
        return self

    def result(self) -> Result:
        """Wait for the call to end, and return its result or raise its error."""
        self.done.wait()
        if self._error:
            raise self._error
        return self._value


def ordered_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], threads: int, may_wait: bool = False
) -> Iterator[Result]:
    """Yield the function's result for each item, in order, while threads work a few items ahead.

    The caller's thread takes the items, since they may be tied to it, as a database cursor is. With `may_wait`,
    another thread does, so that a result is delivered even while the next item is awaited.
    """
    queue: SimpleQueue[Task[Result] | None] = SimpleQueue()
    stopped = threading.Event()

    def work() -> None:
        while (task := queue.get()) and not stopped.is_set():
            task.run()

    def submit_all() -> Iterator[Task[Result]]:
        try:
            for number, item in enumerate(items):
                if number < threads and not stopped.is_set():  # A short input starts few threads.
                    Task(work).start()
                queue.put(task := Task(partial(function, item)))
                yield task
        except Exception as error:  # The results before it are still delivered.
            (failure := Task[Result](partial(_raise, error))).run()
            yield failure

    try:
        with closing((_ahead_on_thread if may_wait else _ahead)(submit_all(), 2 * threads - 1)) as tasks:
            for task in tasks:
                yield task.result()
    finally:
        stopped.set()
        for _ in range(threads):
            queue.put(None)


def _raise(error: Exception) -> NoReturn:
    raise error


def _ahead[Item](items: Iterator[Item], count: int) -> Generator[Item]:
    """Yield the items, with up to `count` of them taken but not yet dealt with."""
    taken: deque[Item] = deque()
    for item in items:
        taken.append(item)
        if len(taken) == count:
            yield taken.popleft()
    while taken:
        yield taken.popleft()


def _ahead_on_thread[Item](items: Iterator[Item], count: int) -> Generator[Item]:
    """Yield the items as `_ahead` does, but take them on another thread, so that each is yielded at once."""
    taken: SimpleQueue[Item | None] = SimpleQueue()
    room, stopped = threading.Semaphore(count), threading.Event()

    def take() -> None:
        try:
            while room.acquire() and not stopped.is_set() and (item := next(items, None)):
                taken.put(item)
        finally:
            taken.put(None)

    taker = Task(take).start()
    try:
        while item := taken.get():
            yield item
            room.release()
        taker.result()
    finally:
        stopped.set()
        room.release()


def slices(count: int, size: int) -> list[slice]:
    """Return the consecutive slices, of at most `size` items each, that cover `count` items."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def for_each[Item, Result](function: Callable[[Item], Result], items: list[Item], threads: int) -> list[Result]:
    """Return the function's result for each item, in order, using threads only if there are several items."""
    return list(ordered_map(function, items, threads) if min(threads, len(items)) > 1 else map(function, items))
