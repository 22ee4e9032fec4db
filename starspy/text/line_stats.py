"""Lines that cannot be used are counted, so that a message can say why and what would probably help."""

import re

import numpy as np

from starspy._native.assembly import BLANK, FEW_LABELS, NO_INPUT, NO_WORDS, USABLE
from starspy.config.modes import Mode
from starspy.config.text import TextSettings
from starspy.errors import InputError, counted
from starspy.system.arrays import Bytes, Mask
from starspy.text import misreading
from starspy.text.lines import Block
from starspy.text.names import decode

SAMPLE_SIZE = 1 << 16


class LineCount:
    """A count of lines, and where the first of them is."""

    def __init__(self) -> None:
        self.count = 0
        self._first: tuple[Block, int] | None = None

    @property
    def first(self) -> str:
        """The place of the first counted line, for a message, or "" if there is none."""
        return self._first[0].where(self._first[1]) if self._first else ""

    def add(self, block: Block, lines: Mask) -> None:
        """Count the lines of the block for which `lines` is true."""
        if count := int(np.count_nonzero(lines)):
            self._first = self._first or (block._replace(text=b""), int(lines.argmax()))
            self.count += count

    def absorb(self, other: LineCount) -> None:
        """Add the count from another part of the same input, and keep the earlier of the two first lines."""
        self.count += other.count
        firsts = [first for first in (self._first, other._first) if first]
        self._first = min(firsts, key=lambda it: (it[0].origin, it[0].offset, it[0].first_line), default=None)


class LineStats:
    """How many lines of one input have each line status, with a sample of the text for diagnoses."""

    def __init__(self, name: str, settings: TextSettings) -> None:
        self.name, self._settings = name, settings
        self.usable = self.lines = 0
        self._unusable = {FEW_LABELS: LineCount(), NO_INPUT: LineCount()}
        self._sample, self.unit = "", "line"
        self._empty_rows, self._first_empty = 0, LineCount()

    def add(self, block: Block, statuses: Bytes) -> None:
        """Count a block's lines by their statuses."""
        self.usable += int(np.count_nonzero(statuses == USABLE))
        self.lines += int(np.count_nonzero(statuses != BLANK))
        self._unusable[FEW_LABELS].add(block, statuses == FEW_LABELS)
        self._unusable[NO_INPUT].add(block, (statuses == NO_INPUT) | (statuses == NO_WORDS))
        if block.rows:
            self.unit, self._empty_rows = block.unit, self._empty_rows + block.rows.skipped
            self._first_empty.add(block, statuses == BLANK)
        if len(self._sample) < SAMPLE_SIZE:
            self._sample += decode(block.text[:SAMPLE_SIZE]).replace("\ufeff", "")

    def absorb(self, other: LineStats) -> None:
        """Add the statistics of another part of the same input."""
        self.usable += other.usable
        self.lines += other.lines
        self._sample += other._sample
        self._empty_rows += other._empty_rows
        self._first_empty.absorb(other._first_empty)
        for status, lines in self._unusable.items():
            lines.absorb(other._unusable[status])

    def require_lines(self) -> None:
        """Raise an InputError if the input has only blank lines, or none."""
        if self._empty_rows and not self.lines:
            raise InputError(f"every row of {self.name} has an empty cell in one of the named columns")
        if not self.lines:
            raise InputError(f"{self.name} is empty; it should hold one example a line")

    def require_labels(self, answered: bool = True) -> None:
        """Raise an InputError if a test input lacks labels, or seems to have failed because they are misread.

        `answered` is whether the model knew both the input and the answer of any line.
        """
        self.require_lines()
        if self._unusable[FEW_LABELS].count == self.lines:
            self._refuse()
        if not (answered and self.usable) and (stuck := self._stuck_labels()):
            raise InputError(f"no line has both a known input and a known answer; {stuck}")

    def require_usable(self) -> None:
        """Raise an InputError unless training can use at least one line."""
        self.require_lines()
        if not self.usable:
            self._refuse()

    def _refuse(self) -> None:
        """Raise an InputError that names the most common reason why lines are unusable."""
        status = max(self._unusable, key=lambda status: self._unusable[status].count)
        first, reason = self._unusable[status].first, self._reason(status)
        if self.unit == "line" and (advice := misreading.unnamed_columns(self.name)):
            raise InputError(advice)
        advice = self._stuck_labels() or self._advice(status)
        raise InputError(f"{first}: {reason}, and no other {self.unit} is usable; {advice}")

    def notes(self) -> list[str]:
        """Return a message for each reason why lines were skipped."""
        return self.empty_cell_notes() + [
            f"skipped {lines.count:,} of {counted(self.lines, self.unit)}: "
            + f"{self._reason(status)} (first: {lines.first})"
            + (f"; {self._advice(status)}" if self._needs_advice(status) else "")
            for status, lines in self._unusable.items()
            if lines.count
        ]

    def empty_cell_notes(self) -> list[str]:
        """Return a message on the rows of a table that were left out for an empty cell, if there were any."""
        first = f" (first: {self._first_empty.first})" if self._first_empty.count else ""
        return [f"skipped {counted(self._empty_rows, 'row')} with an empty cell{first}"] if self._empty_rows else []

    def suggestions(self) -> list[str]:
        """Return a note for each flag that would probably suit this text better, if a model is trained on it."""
        return list(filter(None, [misreading.raw_text(self._sample, self.name, self._settings)]))

    def warnings(self) -> list[str]:
        """Return a message for each sign that the text is misread."""
        signs: tuple[misreading.Sign, ...] = (misreading.weights, misreading.stuck_labels, misreading.unsplit_text)
        signs = signs if self.unit == "line" else (misreading.joined_labels, misreading.unsplit_text)
        return [warning for sign in signs if (warning := sign(self._sample, self.name, self._settings))]

    def _needs_advice(self, status: int) -> bool:
        """Return whether most lines have this status, or a flag may be why some have it."""
        settings = self._settings
        words = status == NO_INPUT or settings.documents or settings.train_mode == Mode.CONTEXT_TO_WORD
        pruned = (settings.min_count if words else settings.min_count_label) > 1
        return (pruned or 2 * self._unusable[status].count > self.lines) and not self._stuck_labels()

    def _stuck_labels(self) -> str | None:
        return misreading.stuck_labels(self._sample, self.name, self._settings) if self.unit == "line" else None

    def _reason(self, status: int) -> str:
        """Return what a line with this status lacks."""
        settings = self._settings
        if status == NO_INPUT or settings.train_mode == Mode.CONTEXT_TO_WORD:
            return (
                "no known word in the first document" if settings.documents and status == NO_INPUT else "no known word"
            )
        if self.unit != "line":
            if settings.documents:
                return "too little text for one part to predict another"
            needed = "no known label" if settings.train_mode == Mode.INPUT_TO_LABEL else "fewer than two known labels"
            return "fewer than two known items" if self.unit == "user" else needed
        if settings.train_mode == Mode.INPUT_TO_LABEL:
            return "no document after the input" if settings.documents else "no label"
        kind = "documents" if settings.documents else "labels"
        return f"fewer than the two {kind} that mode {settings.train_mode} needs"

    def _advice(self, status: int) -> str:
        """Return the advice most likely to help lines with this status, judging by the settings and the sample."""
        settings, sample = self._settings, self._sample
        if self.unit != "line":
            return self._table_advice()
        labelled = any(token.startswith(settings.label) for token in sample.split())
        tabs = re.search(r"\S *\t\s*\S", sample.replace("\n", "\0").replace("\r", "\0").replace("\t\0", "\0"))
        if not settings.label:
            if settings.train_mode in (Mode.INPUT_TO_LABEL, Mode.CONTEXT_TO_WORD) and not settings.documents:
                return "-label '' makes every token a label, so use -trainMode 1, or give the labels' prefix"
            if settings.min_count_label > 1:
                return "try a lower -minCountLabel"
            if not settings.documents:
                return "put spaces between a line's labels"
        if status == NO_INPUT or settings.train_mode == Mode.CONTEXT_TO_WORD:
            if unsplit := misreading.unsplit_text(sample, self.name, settings):
                return unsplit
            if settings.min_count > 1:
                return "try a lower -minCount"
            return "a line needs words beside its labels; for lines of labels alone, use -trainMode 1"
        if settings.documents:
            if tabs:
                return "try a lower -minCount" if settings.min_count > 1 else "put a tab between a line's documents"
            return "labelDoc needs tabs between a line's documents; for words and labels, use -fileFormat fastText"
        if labelled:
            if settings.min_count_label > 1:
                return "try a lower -minCountLabel"
            if settings.train_mode != Mode.INPUT_TO_LABEL:
                return "for words with one label a line, use -trainMode 0"
            return "its labels must be ones that training saw"
        hints = [f"no token starts with {settings.label}"]
        if prefix := re.search(r"(?<!\S)(#|__label__)\w", sample):
            hints.append(f"if labels look like {prefix[1]}this, use -label '{prefix[1]}'")
        if tabs:
            hints.append("if tabs separate documents, use -fileFormat labelDoc")
        if 2 * len(re.findall(r"[,;]\S[^,;\r\n]*[\r\n]", sample)) > len(sample.splitlines()):
            hints.append("if this is CSV, give -table csv -textColumn NAME -labelColumn NAME")
        if len(hints) == 1:
            hints.append("give the labels' prefix with -label or, for plain text, use -trainMode 5")
        return "; ".join(hints)

    def _table_advice(self) -> str:
        settings = self._settings
        if settings.min_count > 1 or settings.min_count_label > 1:
            return "try a lower -minCount or -minCountLabel"
        if self.unit == "user":
            return "a user's items predict one another, so the table needs several rows for a user, also in a test"
        return "are these the right columns? Several labels in one cell need -labelSep"
