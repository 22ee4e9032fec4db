"""starspy's own model file: the arrays as they lie in memory, hash tables included, so that loading is a mapping."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from starspy.arrays import row_width
from starspy.config import SETTINGS, Settings
from starspy.errors import ModelError, SettingError
from starspy.formats import tensors
from starspy.model import Embeddings
from starspy.names import Names
from starspy.vocabulary import Buckets, Vocabulary


def contents_of(model: Embeddings) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    vocabulary = model.vocabulary
    facts = {"settings": vars(model.settings), "words": vocabulary.words, "history": model.history}
    arrays: dict[str, NDArray[Any]] = {"left": model.left}
    if model.right is not model.left:
        arrays["right"] = model.right
    arrays |= {"names": vocabulary.names.text, "name_starts": vocabulary.names.starts}
    arrays |= {"name_slots": vocabulary.slots, "counts": vocabulary.counts}
    if vocabulary.buckets:
        arrays |= {"buckets": vocabulary.buckets.numbers, "bucket_guide": vocabulary.buckets.guide}
    return facts, arrays


def serialise(model: Embeddings) -> Iterator[bytes | memoryview]:
    return tensors.serialise(*contents_of(model))


def read(contents: tensors.Contents, path: str) -> Embeddings:
    """Checks every size. The stored indices are checked as they are used."""
    try:
        if unknown := contents.facts["settings"].keys() - SETTINGS.keys():
            raise ModelError(f"{path} is from a newer starspy, which has the setting {min(unknown)}; upgrade")
        settings = Settings(**contents.facts["settings"])
        vocabulary = _vocabulary(contents, settings, path)
        shape = (vocabulary.rows, row_width(settings.dim))
        left = array_in(contents, "left", np.float32, *shape)
        right = left if settings.share_emb else array_in(contents, "right", np.float32, *shape)
        history = [dict(record) for record in contents.facts["history"]]
        if not all(isinstance(value, int | float) for record in history for value in record.values()):
            raise ValueError("its history is not numbers")
        return Embeddings(settings, vocabulary, left, right, history)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        reason = error if type(error) in (ValueError, SettingError) else "a part is missing"
        raise ModelError(f"{path} is damaged: {reason}") from error


def array_in(contents: tensors.Contents, name: str, dtype: DTypeLike, *shape: int) -> NDArray[Any]:
    """Without a shape, any vector will do."""
    array = contents.arrays[name]
    if array.dtype != dtype or array.shape != (shape or (array.size,)):
        raise ValueError(f"its array {name} has the wrong type or size")
    return array


def _vocabulary(contents: tensors.Contents, settings: Settings, path: str) -> Vocabulary:
    counts, words = array_in(contents, "counts", np.int64), contents.facts["words"]
    names = Names(array_in(contents, "names", np.uint8), array_in(contents, "name_starts", np.int64, len(counts) + 1))
    slots = array_in(contents, "name_slots", np.int32)
    if len(slots).bit_count() != 1 or type(words) is not int or not 0 <= words <= len(counts) or not len(counts):
        raise ValueError("its dictionary has the wrong size")
    buckets = None
    if settings.ngrams > 1:
        numbers = array_in(contents, "buckets", np.int32)
        groups = (settings.bucket >> Buckets.shift(len(numbers), settings.bucket)) + 1
        buckets = Buckets(numbers, array_in(contents, "bucket_guide", np.int32, groups + 1))
    return Vocabulary(names, counts, words, slots, buckets, path)
