"""This module reads and writes text vectors: StarSpace's .tsv, and word2vec's .vec, which adds a header line."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from starspy._native import lookup, parsing, printing
from starspy._native.scanning import count_lines
from starspy.config.schema import IMPORTED_DEFAULTS, SETTINGS, Overrides, Settings
from starspy.errors import ModelError, counted
from starspy.formats.container import Data
from starspy.model.embeddings import Embeddings
from starspy.system.arrays import Floats, new_matrix, rows_per_block
from starspy.system.threads import ordered_map, slices
from starspy.text.lines import BYTE_ORDER_MARK
from starspy.text.names import Names, decode
from starspy.text.sources import ZERO_BYTES
from starspy.text.spaces import spaces_in
from starspy.text.tokeniser import clean, compose, label_prefix
from starspy.text.vocabulary import Vocabulary

STORED = ("dim",)
_SPACE = rb"(?:[ \t]|\xc2\xa0)"
_HEADER = rb"(?:\xef\xbb\xbf)?(?:%s|\s)*(\d{1,18})%s+(\d{1,9})%s*[\r\n]" % (_SPACE, _SPACE, _SPACE)
# Such a line has a blank name or is indented, so it does not tell the dimension.
_UNCLEAR_LINES = re.compile(rb"(?:(?:\xef\xbb\xbf|\xc2\xa0|\r)*+(?: [^\n]*+)?\n){0,16}")


def read(data: Data, path: str, overrides: Overrides) -> Embeddings:
    """Return the model in a file of vectors. The file gives the dimension, and `overrides` gives all other settings."""
    if (zero := data.find(b"\0", 0)) >= 0:
        raise ModelError(f"{_where(data, path, zero)}: {ZERO_BYTES}")
    header = None if ".tsv" in path.lower()[-8:] else re.match(_HEADER, data)
    offset = header.end() if header else 0
    try:
        dim = int(header[2]) if header else _dimension(data)
        if not 0 < dim <= (SETTINGS["dim"].most or 0):
            raise ModelError(
                f"{path} holds no vectors of a usable length; each line should be a name and numbers, "
                "with tabs or spaces between them"
            )
        text, matrix = _read_rows(data, offset, dim)
    except parsing.RowError as error:
        at, numbers = error.args
        if numbers < 0:
            value = decode(re.split(rb"[ \t\r\n]", data[at : at + 40])[0])
            raise ModelError(
                f"{_where(data, path, at)}: {value!r} is not a finite decimal number like -0.5, and a name is one token"
            ) from None
        raise ModelError(
            f"{_where(data, path, at)}: {counted(numbers, 'number')} where {dim} are expected; "
            "the file is ragged or cut off, so write it again"
        ) from None
    if not len(matrix) or (header and int(header[1]) != len(matrix)):
        promised = f", but its header says {int(header[1]):,}" if header else ""
        raise ModelError(f"{path} has {counted(len(matrix), 'vector')}{promised}; is it cut off?")
    if len(matrix) > 2 and all(re.fullmatch(rb"|-?\d\.\d{3,}(e-\d+)?", name) for name in text.split(b"\n", 9)[:-1]):
        raise ModelError(f"{path} has numbers but no names; each line should start with one")
    return _model_of(
        _without_byte_order_marks(text), matrix, Settings(**{**overrides, **IMPORTED_DEFAULTS, "dim": dim}), path
    )


def _where(data: Data, path: str, offset: int) -> str:
    """Name the file and the line of a byte offset, for an error message."""
    return f"{path}, line {count_lines(memoryview(data)[:offset]) + 1}"


def _dimension(data: Data) -> int:
    """Infer the dimension from the first line that clearly starts with a name."""
    unclear = _UNCLEAR_LINES.match(data)
    return (unclear and _width_at(data, unclear.end())) or _width_at(data, 0)


def _width_at(data: Data, offset: int) -> int:
    """Count the numbers on the line at `offset`, by parsing it into a row that has room for none."""
    try:
        parsing.read_named_rows(data, offset, np.empty((1, 0), np.float32))
    except parsing.RowError as error:
        if error.args[1] < 0:
            raise
        return int(error.args[1])
    return 0


def _read_rows(data: Data, offset: int, dim: int) -> tuple[bytes, Floats]:
    """Return the names, each followed by a line feed, and the matrix of their vectors."""
    room = min(count_lines(data), len(data) // (2 * dim)) + 1
    matrix, texts, rows = new_matrix(room, dim), [], 0
    for part in slices(room, rows_per_block(dim)):
        offset, count, text = parsing.read_named_rows(data, offset, matrix[part, :dim])
        texts.append(text)
        rows += count
    return b"".join(texts), matrix[:rows]


def _without_byte_order_marks(text: bytes) -> bytes:
    """Remove byte-order marks that an editor put before names, unless that leaves a blank or a duplicate name."""
    if BYTE_ORDER_MARK not in text:
        return text
    names = text.split(b"\n")
    taken = set(names)
    for index, name in enumerate(names):
        if (rest := name.removeprefix(BYTE_ORDER_MARK)) not in taken and decode(rest).strip():
            names[index] = rest
    return b"\n".join(names)


def _model_of(text: bytes, matrix: Floats, settings: Settings, path: str) -> Embeddings:
    """Build a model from names and vectors. It infers the text rules, and moves the labels after the words."""
    written = text
    if _from_starspace(text, settings):
        settings = replace(settings, text_rules="starspace")
    else:
        text = compose(text)
    settings = replace(settings, kept_spaces=spaces_in(*{written, text}))  # Composing changes U+2000 and U+2001.
    names = Names.from_lines(text)
    is_label = lookup.start_with(names, label_prefix(settings))
    if (is_label[:-1] > is_label[1:]).any():
        order = np.argsort(is_label, kind="stable")
        names, matrix = names.take(order), np.take(matrix, order, 0, new_matrix(len(order), settings.dim))
    words = len(names) - int(is_label.sum())
    vocabulary = replace(Vocabulary.of(names, np.zeros(len(names), np.int64), words), origin=path)
    if settings.ngrams > 1:
        vocabulary = vocabulary.with_buckets(np.empty(0, np.int32), settings.bucket)
        padding = np.zeros((1, matrix.shape[1]), np.float32)
        matrix = np.concatenate([matrix, padding], out=new_matrix(len(matrix) + 1, settings.dim))
    return Embeddings(settings, vocabulary, matrix, matrix)


def _from_starspace(text: bytes, settings: Settings) -> bool:
    """Return whether the names need StarSpace's text rules, because starspy's would merge or change some."""
    if settings.normalize_text and not settings.label:  # starspy would clean no token, and StarSpace every one.
        return clean(text, replace(settings, text_rules="starspace")) == text
    if text.isascii():
        return False
    composed = compose(text)
    merged = composed != text and len(set(composed.split(b"\n"))) < len(set(text.split(b"\n")))
    return merged or (settings.normalize_text and text == text.lower() and clean(text, settings) != composed)


def serialise_tsv(model: Embeddings, threads: int) -> Iterator[bytes | memoryview]:
    """Yield a line for each entry, with tabs between its name and its numbers."""
    return _lines(model, b"\t", threads)


def serialise_vec(model: Embeddings, threads: int) -> Iterator[bytes | memoryview]:
    """Yield word2vec's header, and then a line for each entry with spaces between its fields."""
    yield b"%d %d\n" % (model.vocabulary.entries, model.settings.dim)
    yield from _lines(model, b" ", threads)


def serialise_numbers(model: Embeddings, threads: int) -> Iterator[bytes | memoryview]:
    """Yield each entry's numbers without its name, as the TensorBoard projector reads them."""
    return _lines(model, b"\t", threads, named=False)


def _lines(model: Embeddings, separator: bytes, threads: int, named: bool = True) -> Iterator[memoryview]:
    vocabulary, dim = model.vocabulary, model.settings.dim

    def text_of(part: slice) -> memoryview:
        names = vocabulary.names_of(np.arange(part.start, part.stop)) if named else None
        return printing.print_rows(model.trained_rows(part)[:, :dim], separator * named, separator, b"\n", names)

    return ordered_map(text_of, slices(vocabulary.entries, max(1, rows_per_block(dim) // 4)), threads)
