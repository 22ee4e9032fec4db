"""The library tells a `Reporter` of its progress and its doubts, and only a `Console` prints them."""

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
    """A model's training history has one of these for each epoch."""

    epoch: int
    loss: float
    examples: int
    validation_loss: NotRequired[float]


class Reporter:
    """A reporter that ignores every event. Subclasses override those that they show."""

    def note(self, message: str) -> None:
        """Report something that the user should see."""

    def warn(self, message: str) -> None:
        """Report a sign that the result is not what the user meant."""
        self.note(message)

    def detail(self, message: str) -> None:
        """Report something that only -verbose shows."""

    def debug(self, message: str) -> None:
        """Report something that only -debug shows."""

    def read(self, lines: int, words: int, labels: int) -> None:
        """Report that the text has been read, with its counts of usable lines, words and labels."""
        self.note(f"training on {counted(lines, 'line')}, {counted(words, 'word')} and {counted(labels, 'label')}")

    def tuned(self, flags: str) -> None:
        """Report the flags that -autotune has chosen."""
        self.note(f"-autotune chose: {flags}")

    def start(self) -> None:
        """Report that training begins."""

    def progress(self, fraction: float, pairs: int, loss: float) -> None:
        """Report the fraction of the run that is done, the pairs trained so far, and the mean loss of this epoch."""

    def epoch(self, record: EpochRecord, epochs: int) -> None:
        """Report that one of the run's `epochs` is complete."""

    def stop(self) -> None:
        """Report that training has ended, for whatever reason."""


class Warner(Reporter):
    """A reporter that gives warnings through Python's `warnings`, and ignores all else."""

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
        with suppress(OSError):  # A closed log is no reason to lose a run.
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
            from tqdm import tqdm  # It is slow to import, and only a terminal needs it.

            layout = "{percentage:3.0f}%|{bar}| {remaining} left{postfix}"
            columns = os.get_terminal_size(sys.stderr.fileno()).columns or 80  # Some terminals do not know their size.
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
