"""Python can give texts and their labels apart, as scikit-learn takes them. They are read as a table of two columns."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any

from starspy.config.text import TextSettings
from starspy.errors import InputError
from starspy.text.lines import Block, Rows
from starspy.text.names import encode
from starspy.text.sources import Input, as_python, check_sequence, check_text
from starspy.text.tables.cells import BLOCK_ROWS, LineWriter

COLUMNS = {"text_column": "text", "label_column": "label"}
_ENDED = object()


@dataclass(frozen=True)
class Labelled:
    """These are texts, and for each a label or a collection of labels."""

    texts: Iterable[str]
    labels: Iterable[object]

    @property
    def columns(self) -> list[str]:
        return list(COLUMNS.values())


class LabelledInput(Input):
    """Texts with their labels, as lines."""

    is_table = True

    def __init__(self, source: Labelled, settings: TextSettings, label_sep: str | None, name: str) -> None:
        for part, called in ((source.texts, name), (source.labels, "labels")):
            if isinstance(part, str) or not isinstance(part, Iterable):
                raise InputError(f"with labels, {called} must be a sequence with an item for each text")
            check_sequence(part, called)
        super().__init__((), name=name)
        self._source, self._writer = source, LineWriter(settings, label_sep)

    def _read(self, most_lines: int) -> Iterator[Block]:
        rows, done = zip_longest(as_python(self._source.texts), as_python(self._source.labels), fillvalue=_ENDED), 0
        while batch := list(islice(rows, min(most_lines, BLOCK_ROWS))):
            if any(cell is _ENDED for cell in batch[-1]):
                raise InputError("the texts and the labels differ in number")
            texts = [blank_if_missing(text) for text, _ in batch]
            try:
                lines = self._writer.examples([texts], [_cell(labels) for _, labels in batch])
                text = encode("\n".join([*lines, ""]))
            except TypeError, UnicodeEncodeError:
                for index, each in enumerate(texts, done):
                    check_text(each, index, self.name)
                raise
            yield Block(text, len(lines), self.name, done + 1, rows=Rows("row", skipped=lines.count("")))
            done += len(batch)


def _cell(labels: object) -> str:
    """Return a label, or a collection of them, as a table's cell would hold it."""
    if isinstance(labels, str):
        return labels
    if isinstance(labels, bytes):
        return labels.decode("utf-8", "surrogateescape")
    if isinstance(labels, Iterable):
        cells = list(map(_cell, labels))
        return json.dumps(sorted(cells) if isinstance(labels, set | frozenset) else cells)
    return "" if _is_missing(labels) else str(labels).removesuffix(".0")


def blank_if_missing(text: Any) -> Any:
    """Return "" for an empty cell, and anything else as it is. The string "nan" is a text."""
    return text if isinstance(text, str) or not _is_missing(text) else ""


def _is_missing(value: object) -> bool:
    """Return whether the value is one of those with which Python, NumPy and pandas mark an empty cell."""
    return value is None or str(value) in ("nan", "<NA>", "NaT")
