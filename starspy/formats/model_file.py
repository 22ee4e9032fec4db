"""starspy's own model file stores the arrays as they lie in memory, hash tables included, so loading only maps it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from starspy.config.schema import SETTINGS, Settings
from starspy.errors import ModelError, SettingError
from starspy.formats import container, sparse_term
from starspy.model.calibration import Calibration
from starspy.model.embeddings import Embeddings, TrainingSummary
from starspy.model.encoders import STATIC, encoder_for
from starspy.model.rows import QuantizedRows, Rows
from starspy.system.arrays import Floats, row_width
from starspy.system.reporting import EpochRecord
from starspy.text.corpus import Bags, Corpus
from starspy.text.names import Names
from starspy.text.vocabulary import Buckets, Vocabulary

Parts = dict[str, NDArray[Any]]


def contents_of(model: Embeddings) -> tuple[dict[str, Any], Parts]:
    """Return the metadata and the named arrays that represent a model in a file."""
    metadata: dict[str, Any] = {
        "settings": vars(model.settings),
        "words": model.vocabulary.words,
        "history": model.history,
    }
    arrays: Parts = dict(model.named_parameters())
    if model.right_only is not None and model.right is not model.left:
        arrays["right_only"] = model.right_only.view(np.uint8)
    if summary := model.summary:
        metadata["summary"] = {"lines": summary.lines, "epochs": summary.epochs}
        sample = summary.sample.arrays() if summary.sample else {}
        arrays |= {f"sample.{name}": array for name, array in sample.items()}
    if model.sparse:
        metadata["sparse"], sparse_arrays = sparse_term.contents_of(model.sparse)
        arrays |= sparse_arrays
    if model.calibration:
        metadata["calibration"] = model.calibration._asdict()
    if model.run:
        metadata["saved_by"] = model.run
    return metadata, arrays | vocabulary_arrays(model.vocabulary)


def vocabulary_arrays(vocabulary: Vocabulary, prefix: str = "") -> Parts:
    """Return the named arrays of a vocabulary, including those of its n-gram buckets and subword pieces."""
    arrays: Parts = {"names": vocabulary.names.text, "name_starts": vocabulary.names.starts}
    arrays |= {"name_slots": vocabulary.slots, "counts": vocabulary.counts}
    if vocabulary.buckets:
        arrays |= {"buckets": vocabulary.buckets.numbers, "bucket_guide": vocabulary.buckets.guide}
    if vocabulary.pieces:
        arrays |= vocabulary_arrays(vocabulary.pieces, "piece_")
    if vocabulary.splitter:
        arrays["tokenizer"] = np.frombuffer(vocabulary.splitter.definition, np.uint8)
    return {prefix + name: array for name, array in arrays.items()}


def kind_of(settings: Settings) -> str:
    """Return the kind of file that a model with these settings has."""
    return "seq2seq" if settings.architecture else "embeddings"


def serialise(model: Embeddings) -> Iterator[bytes | memoryview]:
    """Yield the bytes of the model's file."""
    return container.serialise(kind_of(model.settings), *contents_of(model))


def checksum(model: Embeddings) -> str:
    """Return the checksum stored in the model's file, or else the one that saving it would store."""
    return model.checksum or container.checksum_of(contents_of(model)[1])


def read(contents: container.Contents, path: str) -> Embeddings:
    """Return the model in an open file. Sizes are checked here, and stored indices are checked when they are used."""
    try:
        if contents.kind not in ("embeddings", "seq2seq", "checkpoint"):
            raise ModelError(f"{path} is no model of embeddings, but {container.KINDS[contents.kind]}")
        if unknown := contents.metadata["settings"].keys() - SETTINGS.keys():
            raise ModelError(f"{path} is from a newer starspy, which has the setting {min(unknown)}; upgrade")
        for name, value in contents.metadata["settings"].items():
            if SETTINGS[name].choices and isinstance(value, str) and value not in SETTINGS[name].choices:
                raise ModelError(f"{path} is from a newer starspy, which has the {name} {value}; upgrade")
        settings = Settings(**contents.metadata["settings"])
        vocabulary = read_vocabulary(contents, settings, path)
        left = _matrix(contents, "left", vocabulary.rows, settings.dim)
        right = left if settings.share_emb else _matrix(contents, "right", vocabulary.rows, settings.dim)
        history = [cast(EpochRecord, dict(record)) for record in contents.metadata["history"]]
        if not all(isinstance(value, int | float) for record in history for value in record.values()):
            raise ValueError("its history is not numbers")
        right_only = (
            contents.array("right_only", np.uint8, vocabulary.entries) if "right_only" in contents.arrays else None
        )
        return Embeddings(
            settings,
            vocabulary,
            left,
            right,
            _encoder_parameters(contents, settings, vocabulary),
            history,
            checksum=contents.checksum,
            right_only=None if right_only is None else right_only != 0,
            summary=_summary(contents) if "summary" in contents.metadata else None,
            sparse=sparse_term.read(contents) if "sparse" in contents.metadata else None,
            calibration=Calibration.from_json(stored) if (stored := contents.metadata.get("calibration")) else None,
            run=dict(contents.metadata.get("saved_by", {})) or None,
            check_file=contents.check_unchanged,
            verify_file=partial(contents.verify, path),
        )
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
        reason = error if type(error) in (ValueError, SettingError) else "a part is missing"
        raise ModelError(f"{path} is damaged: {reason}") from error


def _encoder_parameters(contents: container.Contents, settings: Settings, vocabulary: Vocabulary) -> dict[str, Floats]:
    encoder = encoder_for(settings)
    if encoder.is_network:  # Only PyTorch knows its shapes, so those are checked when the network is built.
        return {name: array for name, array in contents.arrays.items() if name.startswith("encoder.")}
    rows = {name: shape.rows for name, shape in encoder.parameter_shapes().items()}
    rows |= {STATIC: vocabulary.rows} if settings.channels > 1 else {}
    return {name: _matrix(contents, name, count, settings.dim)[:] for name, count in rows.items()}


def _summary(contents: container.Contents) -> TrainingSummary:
    lines, epochs = contents.metadata["summary"]["lines"], contents.metadata["summary"]["epochs"]
    if not (0 < lines < 2**62 and 0 <= epochs < 2**32):
        raise ValueError("its count of lines or epochs is wrong")
    sample = read_corpus(contents, "sample.") if "sample.ids" in contents.arrays else None
    return TrainingSummary(int(lines), float(epochs), sample)


def read_corpus(contents: container.Contents, prefix: str = "") -> Corpus:
    """Return the corpus whose arrays are stored under names with this prefix."""
    ids, starts = contents.array(f"{prefix}ids", np.int32), contents.array(f"{prefix}starts", np.int64)
    line_starts = contents.array(f"{prefix}line_starts", np.int64)
    weights, line_weights = (
        contents.array(prefix + name, np.float32, size) if prefix + name in contents.arrays else None
        for name, size in [("weights", len(ids)), ("line_weights", len(line_starts) - 1)]
    )
    negatives = read_corpus(contents, "negatives.") if not prefix and "negatives.ids" in contents.arrays else None
    return Corpus(Bags(ids, weights, starts), line_starts, line_weights, negatives)


def _matrix(contents: container.Contents, name: str, rows: int, dim: int) -> Rows:
    """Return a stored matrix, which may be quantized."""
    if f"{name}_scales" not in contents.arrays:
        return contents.array(name, np.float32, rows, row_width(dim))
    levels, scales = contents.array(name, np.int8, rows, dim), contents.array(f"{name}_scales", np.float32, rows)
    if not -1e36 < scales.min() <= scales.max() < 1e36:
        raise ValueError("its scales are not finite")
    return QuantizedRows(levels, scales)


def read_vocabulary(contents: container.Contents, settings: Settings, path: str) -> Vocabulary:
    """Return the stored vocabulary, with the n-gram buckets and subword pieces that the settings call for."""
    vocabulary = _read_entries(contents, "", contents.metadata["words"], path)
    if "tokenizer" in contents.arrays:
        from starspy.text.splitter import Splitter

        return replace(vocabulary, splitter=Splitter(contents.array("tokenizer", np.uint8).tobytes(), settings))
    if settings.ngrams > 1:
        numbers, guide = contents.array("buckets", np.int32), partial(contents.array, "bucket_guide", np.int32)
        vocabulary = replace(vocabulary, buckets=Buckets.of(numbers, settings.bucket, guide))
    return replace(vocabulary, pieces=_read_entries(contents, "piece_", 0, path)) if settings.subwords else vocabulary


def _read_entries(contents: container.Contents, prefix: str, words: int, path: str) -> Vocabulary:
    """Return the stored names and counts as a vocabulary, and rebuild its hash table if the file has none."""
    text, counts = contents.array(f"{prefix}names", np.uint8), contents.array(f"{prefix}counts", np.int64)
    if f"{prefix}name_slots" in contents.arrays:
        names = Names(text, contents.array(f"{prefix}name_starts", np.int64))
        vocabulary = Vocabulary(names, counts, words, contents.array(f"{prefix}name_slots", np.int32))
    else:  # A small quantized model leaves out the hash table to save space.
        vocabulary = Vocabulary.of(Names.from_lines(text.tobytes()), counts, words)
    entries, slots = vocabulary.entries, len(vocabulary.slots)
    if slots.bit_count() != 1 or type(words) is not int or not 0 <= words <= entries or not 0 < entries == len(counts):
        raise ValueError("its dictionary has the wrong size")
    return replace(vocabulary, origin=path)
