"""What a run has to say. The library says it to a Reporter; only `Console` prints."""

import os
import sys
import time
import warnings
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

from starspy.errors import StarspyWarning, counted

if TYPE_CHECKING:
    from tqdm import tqdm


class EpochRecord(TypedDict):
    """One epoch of a model's training history."""

    epoch: int
    loss: float
    examples: int
    validation_loss: NotRequired[float]


class Reporter:
    """Says nothing."""

    def note(self, message: str) -> None:
        """Something that a user should see."""

    def warn(self, message: str) -> None:
        """A sign that the result is not what the user meant."""
        self.note(message)

    def detail(self, message: str) -> None:
        """For -verbose."""

    def debug(self, message: str) -> None:
        """For -debug."""

    def read(self, lines: int, words: int, labels: int) -> None:
        """The text has been read, and has this many usable lines."""
        self.note(f"training on {counted(lines, 'line')}, {counted(words, 'word')} and {counted(labels, 'label')}")

    def tuned(self, flags: str) -> None:
        """-autotune has found these flags."""
        self.note(f"-autotune chose: {flags}")

    def start(self) -> None:
        """Training begins."""

    def progress(self, fraction: float, pairs: int, loss: float) -> None:
        """How far the whole run is, the pairs so far, and the mean loss of this epoch."""

    def epoch(self, record: EpochRecord, epochs: int) -> None:
        """An epoch is complete."""

    def stop(self) -> None:
        """Training has ended, for whatever reason."""


class Warner(Reporter):
    """Says nothing but for warnings, which it gives as Python's own."""

    def warn(self, message: str) -> None:
        frame, level = sys._getframe(), 1
        while frame.f_back and frame.f_globals.get("__name__", "").startswith("starspy."):
            frame, level = frame.f_back, level + 1  # The warning should name the caller's line, not one of ours.
        warnings.warn(message, StarspyWarning, stacklevel=level)


class Console(Reporter):
    """A reporter that prints to standard error.

    A terminal gets a progress bar and the last epoch's line. A log gets the lines of the first epoch, the last, and
    each that ends a tenth of the run. With -verbose or a validation file, both get a line for every epoch.
    """

    def __init__(self, verbose: bool = False, debug: bool = False) -> None:
        self._verbose, self._debug = verbose or debug, debug
        self._terminal = bool(sys.stderr and sys.stderr.isatty())
        self._bar: tqdm[Any] | None = None
        self._began = self._training_began = time.monotonic()
        self._first_epoch = True
        self._withheld_line = ""  # This is the latest epoch's line, unless that has been printed.

    def note(self, message: str) -> None:
        with suppress(OSError):  # a closed log is no reason to lose a run
            if self._bar is not None:
                self._bar.write(message, file=sys.stderr)
            elif sys.stderr:
                print(message, file=sys.stderr, flush=True)

    def detail(self, message: str) -> None:
        if self._verbose:
            self.note(f"[{time.monotonic() - self._began:.3f} s] {message}")

    def debug(self, message: str) -> None:
        if self._debug:
            self.detail(message)

    def start(self) -> None:
        self._training_began = time.monotonic()
        self._first_epoch, self._withheld_line = True, ""

    def progress(self, fraction: float, pairs: int, loss: float) -> None:
        if not self._terminal:
            return
        speed = pairs / max(time.monotonic() - self._training_began, 1e-9)
        figures = f"{speed:,.0f} examples/s, loss {loss:.4g}"
        if self._bar is None:
            from tqdm import tqdm  # slow to import

            layout = "{percentage:3.0f}%|{bar}| {remaining} left{postfix}"
            columns = os.get_terminal_size(sys.stderr.fileno()).columns or 80  # some terminals do not know their size
            self._bar = tqdm(total=1, initial=fraction, bar_format=layout, postfix=figures, ncols=columns - 1, nrows=20)
        self._bar.set_postfix_str(figures, refresh=False)
        self._bar.update(min(fraction, 0.9999) - self._bar.n)

    def epoch(self, record: EpochRecord, epochs: int) -> None:
        line = f"epoch {record['epoch']}/{epochs}: loss {record['loss']:.6g}"
        if "validation_loss" in record:
            line += f", validation loss {record['validation_loss']:.6g}"
        ends_a_tenth = 10 * record["epoch"] // epochs > 10 * (record["epoch"] - 1) // epochs
        milestone = not self._terminal and (self._first_epoch or ends_a_tenth)
        self._first_epoch, self._withheld_line = False, ""
        if milestone or self._verbose or "validation_loss" in record:
            self.note(line)
        else:
            self._withheld_line = line

    def stop(self) -> None:
        if self._bar is not None:
            self._bar.leave = False
            self._bar.close()
            self._bar = None
        if self._withheld_line:
            self.note(self._withheld_line)
