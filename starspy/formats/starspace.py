"""This module reads and writes StarSpace's model file: a binary header and dictionary, then the matrices as text."""

import struct
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from starspy._native import parsing, printing
from starspy.config.schema import IMPORTED_DEFAULTS, Overrides, Settings
from starspy.errors import ModelError, SettingError
from starspy.formats.container import Data
from starspy.model.embeddings import Embeddings
from starspy.model.rows import Rows
from starspy.system.arrays import Floats, new_matrix, rows_per_block
from starspy.system.threads import ordered_map, slices
from starspy.text.names import Names, decode
from starspy.text.spaces import OTHER_SPACES, spaces_in
from starspy.text.vocabulary import Vocabulary

MAGIC = b"STARSPACE-2018-2\0"
HEAD = struct.Struct("<9i??c")
HEAD_NAMES = (
    *("dim", "epoch", "min_count", "min_count_label", "max_neg_samples", "neg_search_limit", "ngrams", "bucket"),
    *("train_mode", "share_emb", "use_weight"),
)
TAIL = struct.Struct("<4iq")  # It holds the batch size and the numbers of entries, words, labels and tokens.
STORED = (*HEAD_NAMES, "weight_sep", "file_format", "similarity", "batch_size")


def looks_like(data: Data) -> bool:
    """Return whether the data starts like a model of any version of StarSpace."""
    return data[:10] == MAGIC[:10]


def read(data: Data, path: str, overrides: Overrides) -> Embeddings:
    """Return the model in a StarSpace file. The settings that the file lacks come from `overrides`."""
    if len(data) >= len(MAGIC) and data[: len(MAGIC)] != MAGIC:
        raise ModelError(f"{path} is from another version of StarSpace than {decode(MAGIC[:-1])}; use its .tsv")
    settings = Settings(**{**overrides, **IMPORTED_DEFAULTS})
    try:
        stored, offset = _read_settings(data)
        stored["batch_size"], entries, words, labels, _ = TAIL.unpack_from(data, offset)
        settings = replace(settings, **stored, text_rules="starspace")
        buckets = settings.bucket if settings.ngrams > 1 else 0
        least_size = 10 * entries + 2 * (entries + buckets) * settings.dim
        if min(words, labels) < 0 or not 0 < entries == words + labels or least_size > len(data):
            raise ValueError("it is too short for its dictionary and matrix")
        offset, text, counts, kinds = parsing.read_dictionary(data, offset + TAIL.size, entries)
        names = Names.from_lines(text)
        if len(names) != entries or not np.array_equal(kinds, np.arange(entries) >= words):
            raise ValueError("its dictionary is out of order")
        # StarSpace splits only at spaces and tabs. A no-break space splits here too, unless a name has one.
        settings = replace(settings, kept_spaces=spaces_in(OTHER_SPACES.replace("\xa0", "").encode(), text))
        vocabulary = replace(Vocabulary.of(names, counts, words), origin=path)
        if buckets:
            vocabulary = vocabulary.with_buckets(np.arange(buckets, dtype=np.int32), buckets)
        left, offset = _read_matrix(data, offset, vocabulary, settings.dim)
        right = left if settings.share_emb else _read_matrix(data, offset, vocabulary, settings.dim)[0]
    except parsing.RowError as error:
        raise ModelError(f"{path} is cut off or damaged at byte {error.args[0]:,}, or holds NaN") from None
    except (ValueError, struct.error) as error:
        reason = error if type(error) in (ValueError, SettingError) else "its header is incomplete"
        raise ModelError(f"{path} is cut off or damaged: {reason}") from error
    return Embeddings(settings, vocabulary, left, right)


def read_settings(data: Data, path: str, overrides: Overrides) -> Settings:
    """Return the settings in the header, without reading the dictionary or the matrices."""
    try:
        return Settings(**{**overrides, **_read_settings(data)[0]})
    except struct.error as error:
        raise ModelError(f"{path} is cut off") from error


def _read_settings(data: Data) -> tuple[dict[str, Any], int]:
    """Return the settings at the start of the header, and the offset that follows them."""
    *values, separator = HEAD.unpack_from(data, len(MAGIC))
    stored = dict(zip(HEAD_NAMES, values, strict=True), weight_sep=decode(separator))
    offset = len(MAGIC) + HEAD.size
    for name in ("file_format", "similarity"):
        length = min(struct.unpack_from("<Q", data, offset)[0], 20)
        stored[name] = decode(data[offset + 8 : offset + 8 + length])
        offset += 8 + length
    return stored, offset


def _read_matrix(data: Data, offset: int, vocabulary: Vocabulary, dim: int) -> tuple[Floats, int]:
    """Return the matrix whose text starts at `offset`, and the offset that follows it."""
    opening = b"[%d,%d](" % (vocabulary.rows - bool(vocabulary.buckets), dim)
    if data[offset : offset + len(opening)] != opening:
        raise ValueError("a matrix is missing or has the wrong size")
    offset += len(opening)
    matrix = new_matrix(vocabulary.rows, dim)
    # The file has no zero row between the entries and the n-grams, so that row is skipped.
    for rows in (matrix[: vocabulary.entries], matrix[vocabulary.entries + 1 :]):
        for part in slices(len(rows), rows_per_block(dim)):
            offset = parsing.read_bracketed_rows(data, offset, rows[part, :dim])
    if data[offset - 1 : offset] != b")":
        raise ValueError("a matrix has too many rows")
    return matrix, offset


def check_expressible(model: Embeddings) -> None:
    """Raise if StarSpace could not load this model, or would compute other answers from it."""
    settings, reason = model.settings, None
    unicode_rules = settings.text_rules == "unicode"
    if not model.encoder.sums_rows or settings.subwords:
        reason = f"it has no place for {'subword pieces' if settings.subwords else model.encoder.description}"
    elif not settings.cosine and settings.p != Settings.p:
        reason = f"it does not store -p, and this model's {settings.p:g} is not the default"
    elif not settings.cosine and settings.normalize_weights:
        reason = "it has no -normalizeWeights"
    elif settings.tokenizer != "whitespace":
        reason = "StarSpace splits text only at white space, and this model has -tokenizer words"
    elif unicode_rules and settings.normalize_text:
        reason = "it does not store -normalizeText, and StarSpace lower-cases in another way"
    elif unicode_rules and settings.ngrams > 1 and settings.use_weight:
        reason = "StarSpace hashes a token's weight into its n-grams"
    elif max(settings.epoch, model.vocabulary.entries + settings.bucket * (settings.ngrams > 1)) >= 2**31:
        reason = "it has room for 2^31 rows, and needs one for every -bucket"
    if reason:
        raise ModelError(f"StarSpace's format cannot hold this model: {reason}; -format tsv keeps the rows")


def serialise(model: Embeddings, threads: int) -> Iterator[bytes | memoryview]:
    """Yield the bytes of a model file that StarSpace can load."""
    settings, vocabulary = model.settings, model.vocabulary
    yield MAGIC + HEAD.pack(*(getattr(settings, name) for name in HEAD_NAMES), settings.weight_sep.encode())
    for text in (settings.file_format, settings.similarity):
        yield struct.pack("<Q", len(text)) + text.encode()
    sizes = vocabulary.entries, vocabulary.words, vocabulary.labels, int(vocabulary.counts.sum())
    yield TAIL.pack(settings.batch_size, *sizes)
    entries = enumerate(zip(vocabulary.all_names().as_bytes(), vocabulary.counts.tolist(), strict=True))
    yield b"".join([name + struct.pack("<xq?", count, row >= vocabulary.words) for row, (name, count) in entries])
    for matrix in [model.left] if settings.share_emb else [model.left, model.right]:
        yield from _serialise_matrix(model, matrix, threads)


def _serialise_matrix(model: Embeddings, matrix: Rows, threads: int) -> Iterator[bytes | memoryview]:
    """Yield a matrix as text. StarSpace needs a row for every n-gram bucket, so unused ones get zeros."""
    vocabulary, settings = model.vocabulary, model.settings
    total = vocabulary.entries + (settings.bucket if vocabulary.buckets else 0)

    def text_of(part: slice) -> memoryview:
        rows = np.arange(part.start, part.stop, dtype=np.int32)
        rows = np.where(rows < vocabulary.entries, rows, ~(rows - vocabulary.entries))
        vocabulary.place_ngrams(rows)
        return printing.print_rows(matrix[rows][:, : settings.dim], b",(", b",", b")")[part.start == 0 :]

    yield b"[%d,%d](" % (total, settings.dim)
    yield from ordered_map(text_of, slices(total, rows_per_block(settings.dim)), threads)
    yield b")"
