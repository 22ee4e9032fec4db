"""A model's sparse term is stored as it lies in memory, under names that start with "sparse."."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from starspy.formats.container import Contents
from starspy.model.sparse import KEY_LIMIT, FeatureTable, Kind, SparseTerm
from starspy.text.corpus import Bags
from starspy.text.vocabulary import Buckets

NUMBERS = ("kind", "pairs", "letters", "lines", "mean_length", "weight")


def contents_of(term: SparseTerm) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """Return the metadata and the named arrays of a term."""
    arrays = {"features": term.table.keys, "guide": term.table.buckets.guide, "frequencies": term.frequencies}
    arrays |= {} if term.lists is None else vars(term.lists)
    return {name: getattr(term, name) for name in NUMBERS}, {f"sparse.{name}": it for name, it in arrays.items()}


def read(contents: Contents) -> SparseTerm:
    """Return the term in an open file, or raise a ValueError. The stored indices are checked when they are used."""
    stored, keys = contents.metadata["sparse"], contents.array("sparse.features", np.int32)
    kind, lines, lists = Kind(stored["kind"]), int(stored["lines"]), None
    table = FeatureTable(Buckets.of(keys, KEY_LIMIT, partial(contents.array, "sparse.guide", np.int32)))
    mean_length, weight = float(stored["mean_length"]), float(stored["weight"])
    if not (len(keys) and 0 <= lines < 2**62 and 1e-9 < mean_length < 1e30 and abs(weight) < 1e30):
        raise ValueError("the numbers of its sparse term are wrong")
    if kind != Kind.DOCUMENTS:
        ids, starts = contents.array("sparse.ids", np.int32), contents.array("sparse.starts", np.int64, len(keys) + 1)
        if "sparse.weights_scales" in contents.arrays:  # The weights are quantized, with a scale for each feature.
            if starts[0] != 0 or starts[-1] != len(ids) or (starts[1:] < starts[:-1]).any():
                raise ValueError("the postings of its sparse term are out of order")
            scales = np.repeat(contents.array("sparse.weights_scales", np.float32, len(keys)), np.diff(starts))
            weights = contents.array("sparse.weights", np.int8, len(ids)) * np.clip(np.nan_to_num(scales), 0, 1e30)
        else:
            weights = contents.array("sparse.weights", np.float32, len(ids))
        lists = Bags(ids, weights, starts)
    frequencies = contents.array("sparse.frequencies", np.int32, len(keys))
    return SparseTerm(
        kind, bool(stored["pairs"]), bool(stored["letters"]), table, frequencies, lines, lists, mean_length, weight
    )
