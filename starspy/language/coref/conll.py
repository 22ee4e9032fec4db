"""This module reads and writes CoNLL-2012's files, which have a line for each word and a blank one after a sentence."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

from starspy.errors import InputError
from starspy.language.coref.documents import Cluster, Sentence
from starspy.language.lines import written_lines
from starspy.language.trees import Tree, TreeReader, escaped
from starspy.text.lines import Block

BEGIN = re.compile(r"\s*#\s*begin document\s*(.*)")
END = re.compile(r"\s*#\s*end document")
WORD, TAG, PARSE, SPEAKER = 3, 4, 5, 9  # These are the columns that are read, beside the last.
FEWEST_COLUMNS = 7
MARK = re.compile(r"\(([^()|\s]+)\)|\(([^()|\s]+)|([^()|\s]+)\)")  # A mention is whole, opens or closes.
MARKS = re.compile(r"[-_]|(?:\|?(?:\([^()|\s]++\)?|[^()|\s]++\)))+")

type Where = Callable[[], str]


class Document(NamedTuple):
    """This is one document or part of a file."""

    name: str  # This is what follows "#begin document".
    sentences: list[Sentence]
    clusters: list[Cluster]
    lines: list[str]  # These are as they were written, with any comments and blank lines around the document.
    word_lines: list[int]

    def text(self) -> str:
        """Return the document's lines, with its clusters in its last column."""
        opening, whole, closing = (defaultdict[int, list[str]](list) for _ in range(3))
        for start, end, number in sorted((s, -e, n) for n, cluster in enumerate(self.clusters) for s, e in cluster):
            if start == (last := -end - 1):
                whole[start].append(f"({number})")
            else:
                opening[start].append(f"({number}")
                closing[last].insert(0, f"{number})")
        lines = self.lines.copy()
        for word, at in enumerate(self.word_lines):
            line, marks = lines[at].rstrip(), "|".join(opening[word] + whole[word] + closing[word])
            lines[at] = line.removesuffix(line.split()[-1]) + (marks or "-")
        return "\n".join([*lines, ""])


def looks_like(blocks: Iterator[Block]) -> tuple[bool, Iterator[Block]]:
    """Return whether a text opens a document after any comments and blank lines, and all its blocks again."""
    taken = []
    for block in blocks:
        taken.append(block)
        for line in written_lines(block):
            if BEGIN.match(line) or (line.strip() and not line.startswith("#")):
                return bool(BEGIN.match(line)), chain(taken, blocks)
    return False, iter(taken)


def read_documents(blocks: Iterable[Block], name: str, has_trees: bool, has_clusters: bool) -> Iterator[Document]:
    """Yield a text's documents. Their parses and their last column are read only if they are said to have them."""
    reader: _Reader | None = None
    between: list[str] = []
    done: Document | None = None
    for block in blocks:
        for number, line in enumerate(written_lines(block)):
            if begin := BEGIN.match(line):
                if reader:
                    raise reader.unfinished()
                if done:
                    yield done._replace(lines=done.lines + between)
                    between = []
                reader = _Reader(begin[1].strip(), [*between, line], partial(block.where, number), has_trees)
                between = []
            elif reader and END.match(line):
                done, reader = reader.finish(line), None
            elif reader:
                reader.read(line, partial(block.where, number), has_clusters)
            elif line.strip() and not line.startswith("#"):
                raise InputError(
                    f"{block.where(number)}: this is outside any document; in CoNLL-2012, each lies between the lines "
                    "#begin document and #end document"
                )
            else:
                between.append(line)
    if reader:
        raise reader.unfinished()
    if not done:
        raise InputError(f"{name} has no document")
    yield done._replace(lines=done.lines + between)


class _Reader:
    """A reader gathers the lines of one document."""

    def __init__(self, name: str, lines: list[str], start: Where, has_trees: bool) -> None:
        self._document, self._start, self._has_trees = Document(name, [], [], lines, []), start, has_trees
        self._rows: list[list[str]] = []  # These are the columns of the sentence in hand.
        self._row_start = start
        self._open = defaultdict[str, list[tuple[int, Where]]](list)
        self._cluster_of: dict[tuple[int, int], str] = {}

    def read(self, line: str, where: Where, has_clusters: bool) -> None:
        """Take a line from inside the document."""
        document, rows = self._document, self._rows
        document.lines.append(line)
        if not (columns := line.split()):
            self._end_sentence()
            return
        if line[0] == "#":
            return
        if len(fields := line.strip().split("\t")) >= FEWEST_COLUMNS:  # Between tabs, a word may have a space.
            columns = [field.strip() for field in fields]
        if len(columns) < FEWEST_COLUMNS or (rows and len(columns) != len(rows[0])):
            raise InputError(
                f"{where()}: has {len(columns)} columns, and not {len(rows[0]) if rows else 'those of CoNLL-2012'}: "
                "the fourth to sixth are a word, its tag and its part of the parse, and the last marks the mentions"
            )
        if has_clusters and columns[-1] != "-":
            self._mark(columns[-1], len(document.word_lines), where)
        if not rows:
            self._row_start = where
        rows.append(columns)
        document.word_lines.append(len(document.lines) - 1)

    def finish(self, line: str) -> Document:
        """Take the document's last line, and return it whole."""
        self._end_sentence()
        self._document.lines.append(line)
        for cluster, starts in self._open.items():
            if starts:
                raise InputError(f"{starts[0][1]()}: the mention ({cluster} that opens here is never closed")
        clusters = defaultdict[str, Cluster](list)
        for span, cluster in sorted(self._cluster_of.items()):
            clusters[cluster].append(span)
        return self._document._replace(clusters=list(clusters.values()))

    def unfinished(self) -> InputError:
        return InputError(f"{self._start()}: the document that begins here lacks its line #end document")

    def _mark(self, marks: str, word: int, where: Where) -> None:
        """Open and close mentions. A mention that is in several clusters counts for the first."""
        if not MARKS.fullmatch(marks):
            raise InputError(f"{where()}: the last column has {marks[:40]!r}, and not - or marks such as (3|(4) or 3)")
        for whole, opens, closes in MARK.findall(marks):
            if opens:
                self._open[opens].append((word, where))
            elif whole or self._open[closes]:
                self._cluster_of.setdefault((word if whole else self._open[closes].pop()[0], word + 1), whole or closes)
            else:
                raise InputError(f"{where()}: {closes}) closes a mention that was never opened")

    def _end_sentence(self) -> None:
        if rows := self._rows:
            speaker = rows[0][SPEAKER] if len(rows[0]) > SPEAKER + 1 else ""
            tree = self._tree() if self._has_trees else None
            self._document.sentences.append(Sentence([row[WORD] for row in rows], tree, speaker))
            self._rows = []

    def _tree(self) -> Tree:
        """Join the sentence's parse bits, in each of which a star stands for the word."""
        rows, where = self._rows, self._row_start
        if "(" not in rows[0][PARSE]:
            raise InputError(f"{where()}: the sentence has no parse in its sixth column; give -grammar to parse it")
        text, reader = "".join([row[PARSE].replace("*", f"({escaped(row[TAG])} *)") for row in rows]), TreeReader()
        trees = list(reader.read(text, where)) if text.count("(") == text.count(")") else []
        if len(trees) != 1 or reader.labels or trees[0].words != ["*"] * len(rows):
            raise InputError(f"{where()}: the parse of the sentence that starts here is not one tree of its words")
        return trees[0]
