"""Threads over native calls, which release the GIL."""

import threading
from collections.abc import Callable, Iterable, Iterator
from queue import SimpleQueue
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Task(Generic[Result]):
    """A call whose result, or error, another thread can wait for."""

    def __init__(self, call: Callable[[], Result]) -> None:
        self._call = call
        self._error: BaseException | None = None
        self.done = threading.Event()

    def run(self) -> None:
        try:
            self._value = self._call()
        except BaseException as error:
            self._error = error
        del self._call
        self.done.set()

    def start(self) -> "Task[Result]":
        threading.Thread(target=self.run, daemon=True).start()
        return self

    def result(self) -> Result:
        self.done.wait()
        if self._error:
            raise self._error
        return self._value


def ordered_map(function: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    """Like `map`, a few items ahead.

    The threads fetch the items too, so a result is delivered even while the next item is awaited.
    """
    if threads == 1:
        yield from map(function, items)
        return
    remaining = iter(items)
    tasks: SimpleQueue[Task[Result] | BaseException | None] = SimpleQueue()
    room, fetching, stopped = threading.Semaphore(2 * threads), threading.Lock(), threading.Event()

    def fetch() -> Task[Result] | None:
        with fetching:
            room.acquire()
            try:
                if not stopped.is_set():
                    item = next(remaining)
                    tasks.put(task := Task(lambda: function(item)))
                    return task
            except BaseException as error:
                tasks.put(None if isinstance(error, StopIteration) else error)
                stopped.set()
            room.release()
            return None

    def work(helpers: int) -> None:
        while task := fetch():
            if helpers:  # one by one, so that a short input starts few threads
                threading.Thread(target=work, args=[helpers - 1], daemon=True).start()
                helpers = 0
            task.run()

    threading.Thread(target=work, args=[threads - 1], daemon=True).start()
    try:
        while task := tasks.get():
            if isinstance(task, BaseException):
                raise task
            yield task.result()
            room.release()
    finally:
        stopped.set()
        room.release()


def slices(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def for_each(function: Callable[[Item], Result], items: list[Item], threads: int) -> list[Result]:
    return list(ordered_map(function, items, max(1, min(threads, len(items)))))
