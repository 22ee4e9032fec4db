"""This module writes a batch of rows as lines in the model's format. It takes the cells column by column."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache

from starspy.config.modes import Mode
from starspy.config.text import WEIGHT_MARK, TextSettings
from starspy.text.labels import label_token

Cells = Sequence[str]
BLOCK_ROWS = 2048
_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*\'"""
_LIST = rf"[\[({{]\s*(?:(?:{_QUOTED})[\s,]*)*[\])}}]"
_NUMBER_LIST = r"\[\s*-?\d+(?:[\s,]+-?\d+)*\s*\]"
SENTENCE_ENDS = (". ", "? ", "! ", "\u3002", "\uff1f", "\uff01")
PART_WORDS = 10  # A text of one sentence is cut into parts of at most this many words.
END = "\0"  # It separates the cells while they are one string, which is far quicker to edit than many.


class LineWriter:
    """A writer turns cells into lines, so that no cell can be taken for a label, a weight or a separator."""

    def __init__(self, settings: TextSettings, label_sep: str | None, text_has_labels: bool = False) -> None:
        self._settings, self._label_sep = settings, label_sep
        self._marks = [WEIGHT_MARK, *([settings.label] if len(settings.label) > 1 and not text_has_labels else [])]
        self._marks += [settings.neg_label] if settings.neg_label and not text_has_labels else []
        self.label_tokens = lru_cache(1 << 16)(self._label_tokens)

    def queries(self, texts: list[Cells], labels: Cells | None) -> list[str]:
        """Return a line for each row, with all its texts or, if it has none, its labels."""
        return self._joined(texts, " ") if texts else list(map(self.label_tokens, labels or ()))

    def pairs(self, texts: list[Cells], labels: Cells | None) -> list[str]:
        """Return a line for each row, with a tab before its label or else before its last text."""
        lefts = self._joined(texts if labels is not None else texts[:-1], " ")
        rights = map(self.label_tokens, labels) if labels is not None else self._joined(texts[-1:], " ")
        return list(map("\t".join, zip(lefts, rights, strict=True)))

    def examples(self, texts: list[Cells], labels: Cells | None) -> list[str]:
        """Return a line for each row to learn from. It is "" if the row lacks its text or its labels."""
        if not texts:
            return self.queries(texts, labels)
        settings = self._settings
        if labels is not None:
            tokens = map(self._label_documents if settings.documents else self.label_tokens, labels)
            pairs = zip(self._joined(texts, " "), tokens, strict=True)
            return [f"{text}\t{label}" if label and text and not text.isspace() else "" for text, label in pairs]
        if settings.documents and (len(texts) == 1 or settings.train_mode == Mode.LABEL_TO_OTHERS):
            return list(map(_with_two_parts, self._joined(texts, "\t", sentences=True)))
        return [line if line.strip() else "" for line in self._joined(texts, "\t")]

    def with_negatives(self, lines: list[str], cells: Cells) -> list[str]:
        """Return the examples, each with the wrong labels or documents in its cell."""
        settings = self._settings
        separator, tokens = ("\t", self._label_documents) if settings.documents else (" ", self.label_tokens)
        found = (filter(None, tokens(cell).split(separator)) for cell in cells)
        marked = ("".join([f"\t{settings.neg_label}{each}" for each in negatives]) for negatives in found)
        return [line and line + negatives for line, negatives in zip(lines, marked, strict=True)]

    def _joined(self, texts: list[Cells], separator: str, sentences: bool = False) -> list[str]:
        columns = [self._cleaned(cells, sentences) for cells in texts]
        return columns[0] if len(columns) == 1 else list(map(separator.join, zip(*columns, strict=True)))

    def _cleaned(self, cells: Cells, sentences: bool) -> list[str]:
        """Return the cells without tabs and line ends or, with `sentences`, with a tab after each sentence."""
        text = END.join(cells)
        if text.count(END) >= len(cells):
            text = END.join([cell.replace(END, " ") for cell in cells])
        text = text.replace("\t", " ").replace("\r", " ").replace("\n", "\t" if sentences else " ")
        for mark in self._marks:
            text = text.replace(mark, f"{mark[0]} {mark[1:]}") if mark[0] in text else text
        for end in SENTENCE_ENDS if sentences else ():
            text = text.replace(end, f"{end}\t")
        return text.split(END)

    def _label_tokens(self, cell: str) -> str:
        labels = labels_in(cell, self._label_sep)
        return " ".join(filter(None, dict.fromkeys([label_token(label, self._settings) for label in labels])))

    def _label_documents(self, cell: str) -> str:
        return "\t".join(self._cleaned(labels_in(cell, self._label_sep), False)).strip()


def labels_in(cell: str, separator: str | None) -> list[str]:
    """Return a cell's labels. It may list them as JSON or Python does, which is how pandas saves a list in CSV."""
    if cell.startswith("[") and re.fullmatch(_NUMBER_LIST, cell):
        return re.findall(r"-?\d+", cell)
    if cell.lstrip().startswith(("[", "(", "{")) and re.fullmatch(_LIST, cell.strip()):
        from ast import literal_eval  # It is slow to import, and few tables need it.

        try:
            items = re.findall(_QUOTED, cell)
            return [json.loads(item) if item[0] == '"' else literal_eval(item) for item in items]
        except ValueError, SyntaxError:
            return [cell]
    return cell.split(separator) if separator else [cell]


def _with_two_parts(line: str) -> str:
    """Cut a text of one sentence into parts, since training needs one part of a text to find the others."""
    if "\t" in (line := line.strip()):
        return line
    words = line.split()
    words = list(line) if len(words) == 1 and not line.isascii() else words
    size = max(min(PART_WORDS, (len(words) + 1) // 2), 1)
    return "\t".join([" ".join(words[start : start + size]) for start in range(0, len(words), size)])
