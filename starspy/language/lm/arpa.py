"""ARPA is the text format that language models share. Its lines are a log10 probability, an n-gram and a backoff."""

import math
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from starspy._native import printing
from starspy._native.ngrams import ABSENT, BACKOFF, CONTEXT, LOG, WORD
from starspy.config.schema import Settings
from starspy.errors import ModelError
from starspy.formats.container import Data
from starspy.language.lm.counting import count_order, unigram_table
from starspy.language.lm.model import MARKS, Found, Marks, Model, Table
from starspy.language.lm.workspace import PART_ROWS, Workspace
from starspy.system.arrays import Bytes, Floats, Ids
from starspy.system.machine import thread_count
from starspy.system.threads import ordered_map, slices
from starspy.text.lines import whole_lines
from starspy.text.names import Names, decode
from starspy.text.tokeniser import compose
from starspy.text.vocabulary import Vocabulary

NEVER = -99  # By convention, this stands for the log of 0.
UNLISTED = -100  # As in KenLM, this is the log probability of an unknown word in a file that has no <unk>.
READ_SIZE = 1 << 20
HEADING = re.compile(rb"\\(?:(\d+)-grams:|end\\)[ \t]*(?:\r|\n|\Z)")


def serialise(model: Model, threads: int) -> Iterator[bytes | memoryview]:
    """Yield the text of the model."""
    yield b"\\data\\\n" + b"".join(b"ngram %d=%d\n" % (n, table.size) for n, table in enumerate(model.tables, 1))
    for n, table in enumerate(model.tables, 1):
        yield b"\n\\%d-grams:\n" % n
        yield from ordered_map(partial(_lines, model, n), slices(len(table.rows), PART_ROWS), threads)
    yield b"\n\\end\\\n"


def _lines(model: Model, n: int, part: slice) -> memoryview:
    """Return the lines of some rows of an order."""
    rows = model.tables[n - 1].rows[part]
    rows = rows[rows[:, CONTEXT] != 0]
    numbers = np.maximum(rows.view(np.float32)[:, LOG : BACKOFF + (n < len(model.tables))], NEVER)
    words = np.empty((len(rows), n), np.int64)
    for at in reversed(range(n)):
        words[:, at] = rows[:, WORD]
        rows = model.tables[at - 1].rows[rows[:, CONTEXT] - 1] if at else rows
    printed = bytes(printing.print_rows(numbers.reshape(-1, 1), b"", b" ", b"\n"))
    pool = Names.from_lines(model.vocabulary.names_of(words.ravel()).text.tobytes() + printed)
    of_words, of_numbers = np.arange(words.size).reshape(words.shape), np.arange(numbers.size).reshape(numbers.shape)
    fields = np.hstack([words.size + of_numbers[:, :1], of_words, words.size + of_numbers[:, 1:]])
    lines = pool.take(fields.ravel())
    separators = b"\t" + b" " * (n - 1) + b"\t" * (numbers.shape[1] - 1) + b"\n"
    text: Bytes = lines.text
    text[lines.starts[1:].reshape(fields.shape) - 1] = np.frombuffer(separators, np.uint8)
    return text.data


class Entries(NamedTuple):
    """These are some lines of one order."""

    words: Names  # Each line has as many as its order.
    numbers: Floats  # Each line has a log probability and a backoff.


def read(data: Data, path: str, settings: Settings) -> Model:
    """Return the model that an ARPA text describes."""
    if (begin := data.find(b"\\data\\", 0, 1 << 16)) < 0:
        raise ModelError(f"{path} is neither a model from starspy lm train nor an ARPA file")
    headings = [it for it in HEADING.finditer(data, begin) if data[it.start() - 1] in b"\r\n"]
    sizes = list(map(int, re.findall(rb"ngram +\d+ *= *(\d+)", data[begin : headings[0].start() if headings else 0])))
    if not sizes or [it[1] for it in headings] != [*(b"%d" % n for n in range(1, len(sizes) + 1)), None]:
        raise ModelError(f"{path} is cut off or damaged: it lacks one of the sections that ARPA has")
    sections = [slice(first.end(), second.start()) for first, second in pairwise(headings)]
    vocabulary, unigrams = _unigrams(list(_entries(data, sections[0], 1, path)), sizes[0], path)
    tables, space = [unigrams], Workspace(thread_count(None), None)
    for n, (section, size) in enumerate(zip(sections[1:], sizes[1:], strict=True), 2):
        parts = [(_ids(it.words, n, vocabulary, path), it.numbers) for it in _entries(data, section, n, path)]
        words, numbers = map(np.concatenate, zip(*parts, strict=True))
        _check_size(len(words), size, n, path)
        tables.append(_table(tables, words, numbers, space, path))
    if len(tables) > 1:
        tables[-1] = tables[-1]._replace(rows=np.ascontiguousarray(tables[-1].rows[:, :BACKOFF]))
    return Model(settings, vocabulary, Marks.of(vocabulary), tables, {})


def _entries(data: Data, section: slice, n: int, path: str) -> Iterator[Entries]:
    """Yield a section's entries, a part at a time."""
    chunks = (data[at : min(at + READ_SIZE, section.stop)] for at in range(section.start, section.stop, READ_SIZE))
    for text in chain(whole_lines(chunks, path), [b""]):
        lines = list(filter(None, map(bytes.split, compose(text).splitlines())))
        numbers = np.array([_numbers(line, n, path) for line in lines], np.float32)
        numbers[numbers == NEVER] = -np.inf
        yield Entries(Names.of([word for line in lines for word in line[1 : n + 1]]), numbers.reshape(-1, 2))


def _numbers(fields: list[bytes], n: int, path: str) -> tuple[float, float]:
    """Return a line's log probability and its backoff, which may be left out."""
    try:
        log, backoff = float(fields[0]), float(fields[-1]) if len(fields) > n + 1 else 0
    except ValueError:
        log = backoff = math.nan
    if len(fields) - n not in (1, 2) or not log + backoff < math.inf:
        raise ModelError(f"{path} is damaged: {decode(b' '.join(fields))[:100]!r} is no line of a {n}-gram")
    return log, backoff


def _unigrams(parts: list[Entries], size: int, path: str) -> tuple[Vocabulary, Table]:
    words = [word for part in parts for word in part.words.as_bytes()]
    _check_size(len(words), size, 1, path)
    missing = [mark for mark in MARKS.as_bytes() if mark not in words]
    if missing not in ([], [b"<unk>"]):
        raise ModelError(f"{path} lacks {decode(missing[-1])}, so it is no model of sentences")
    table = unigram_table(len(words := words + missing))
    table.floats[:, LOG:] = np.vstack([*(part.numbers for part in parts), *[(UNLISTED, 0)] * len(missing)])
    vocabulary = Vocabulary.of(Names.of(words), np.zeros(len(words), np.int64), len(words), origin=path)
    table.floats[Marks.of(vocabulary).start, LOG] = -np.inf
    return vocabulary, table


def _ids(words: Names, n: int, vocabulary: Vocabulary, path: str) -> Ids:
    if (ids := vocabulary.find(words, b"\n")).min(initial=0) < 0:
        raise ModelError(f"{path} has {words.as_strings()[ids.argmin()]!r} among its {n}-grams, but not as a 1-gram")
    return ids.reshape(-1, n)


def _table(lower: list[Table], words: Ids, numbers: Floats, space: Workspace, path: str) -> Table:
    """Return the table of the next order."""
    columns, unused = np.ascontiguousarray(words.T), np.zeros(len(words), np.float32)
    contexts = columns[0]
    for table, column in zip(lower[1:], columns[1:-1], strict=True):
        contexts = table.look_up(Found(contexts, unused), column, unused.copy()).rows[1:]
    if (contexts == ABSENT).any():
        raise ModelError(f"{path} has a {len(columns)}-gram whose first words are no {len(columns) - 1}-gram")
    table, rows = count_order(contexts, columns[-1], contexts, ABSENT, space)
    table.floats[rows[1:], LOG:] = numbers
    return table


def _check_size(found: int, size: int, n: int, path: str) -> None:
    if found != size:
        raise ModelError(f"{path} is damaged: it has {found:,} {n}-grams, but announces {size:,}")
