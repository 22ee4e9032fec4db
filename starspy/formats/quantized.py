"""A quantized model file has one byte for each number of a row, and may have fewer rows. `model_file` reads it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from starspy._native import rows
from starspy.errors import ModelError
from starspy.formats import container, model_file
from starspy.model.embeddings import Embeddings
from starspy.model.encoders import STATIC
from starspy.model.sparse import FeatureTable, SparseTerm
from starspy.system.arrays import Floats, Indices, Mask, new_matrix, rows_per_block
from starspy.system.threads import slices
from starspy.text.corpus import Bags
from starspy.text.vocabulary import Vocabulary

MOST_REBUILT = 250_000  # The hash table of this many names takes about a hundredth of a second to build.


def serialise(model: Embeddings) -> Iterator[bytes | memoryview]:
    """Yield the bytes of a quantized file. It leaves out the arrays that a reader can rebuild at once."""
    metadata, arrays = model_file.contents_of(_without_sample(model))
    for name in arrays.keys() & {"left", "right", STATIC}:
        arrays[name], arrays[f"{name}_scales"] = _quantize(arrays[name], model.settings.dim)
    if model.sparse and model.sparse.lists is not None:
        arrays["sparse.weights"], arrays["sparse.weights_scales"] = _quantize_postings(model.sparse.lists)
    rebuilt = ("name_starts", "name_slots") if model.vocabulary.entries <= MOST_REBUILT else ()
    kept = {name: array for name, array in sorted(arrays.items()) if not name.endswith(rebuilt)}
    return container.serialise("embeddings", metadata, kept)


def _without_sample(model: Embeddings) -> Embeddings:
    return replace(model, summary=model.summary._replace(sample=None)) if model.summary else model


def _quantize(matrix: Floats, dim: int) -> tuple[np.ndarray, Floats]:
    """Return the matrix as int8 values, and for each row the scale that restores it."""
    levels, scales = np.empty((len(matrix), dim), np.int8), np.empty(len(matrix), np.float32)
    for part in slices(len(matrix), rows_per_block(dim)):
        scales[part] = np.abs(matrix[part]).max(axis=1) / 127
        levels[part] = np.rint(matrix[part, :dim] / np.maximum(scales[part, None], 1e-37))
    return levels, scales


def _largest_weights(lists: Bags) -> Floats:
    """Return the size of the largest weight in each bag."""
    assert lists.weights is not None
    largest, filled = np.zeros(len(lists), np.float32), lists.sizes > 0
    largest[filled] = np.maximum.reduceat(np.abs(lists.weights), lists.starts[:-1][filled]) if filled.any() else 0
    return largest


def _quantize_postings(lists: Bags) -> tuple[np.ndarray, Floats]:
    """Return the weights as int8 values, and for each bag the scale that restores them."""
    assert lists.weights is not None
    scales = _largest_weights(lists) / np.float32(127)
    return np.rint(lists.weights / np.repeat(np.maximum(scales, 1e-37), lists.sizes)).astype(np.int8), scales


def _pruned_term(term: SparseTerm, most_bytes: int) -> SparseTerm:
    """Keep the features that add most to all scores together, within about that many bytes."""
    lists, importance = term.lists, np.sqrt(np.maximum(term.frequencies, 1))
    order = np.argsort(-(importance if lists is None else importance * _largest_weights(lists)), kind="stable")
    costs = np.cumsum(np.full(len(order), 16) if lists is None else 28 + 5 * lists.sizes[order])
    kept = np.sort(order[: max(int(np.searchsorted(costs, most_bytes)), 1)])
    table, lists = FeatureTable.of(term.table.keys[kept]), None if lists is None else lists.take(kept)
    return replace(term, table=table, frequencies=term.frequencies[kept], lists=lists)


def pruned(model: Embeddings, most_bytes: int) -> Embeddings:
    """Drop the least important words and n-grams until the quantized file fits. All labels and pieces are kept.

    A sparse term gets up to half of the room.
    """
    if model.vocabulary.splitter:
        raise ModelError("a pretrained encoder needs all of its words; leave out -maxSize")
    model = replace(model, sparse=model.sparse and _pruned_term(model.sparse, most_bytes // 2))
    vocabulary = model.vocabulary
    optional = np.r_[: vocabulary.words, vocabulary.zero_row + 1 : vocabulary.rows]
    optional = optional[np.argsort(-_importance(model)[optional], kind="stable")]
    sizes = np.full(
        vocabulary.rows, (model.settings.dim + 4) * (model.settings.channels + (not model.settings.share_emb)) + 8
    )
    sizes[: vocabulary.entries] += np.diff(vocabulary.names.starts) + (not model.settings.share_emb)
    costs = np.cumsum(sizes[optional])

    def keeping(count: int) -> tuple[Embeddings, int]:
        """Return the model with only the `count` most important optional rows, and the size of its file."""
        kept = np.ones(vocabulary.rows, bool)
        kept[optional[count:]] = False
        smaller = _only(model, kept)
        return smaller, sum(map(len, serialise(smaller)))

    count = min(int(np.searchsorted(costs, most_bytes)) + 1, len(optional))
    smaller, size = keeping(count)
    while size > most_bytes and count > 1:  # The estimate leaves out the labels and the header.
        count = max(min(int(np.searchsorted(costs, costs[count - 1] - (size - most_bytes))), count - 1), 1)
        smaller, size = keeping(count)
    if size > most_bytes:
        raise ModelError(f"the model's labels and other fixed parts alone take {size / 1e6:.3g} MB; raise -maxSize")
    return smaller


def _importance(model: Embeddings) -> Floats:
    """Estimate how much each row adds to all bags together, from its norm and, for a word, its frequency."""
    vocabulary, dim = model.vocabulary, model.settings.dim
    importance: Floats = np.sqrt(rows.squared_lengths(model.left[:], dim) + rows.squared_lengths(model.right[:], dim))
    importance[: vocabulary.entries] *= np.sqrt(np.maximum(vocabulary.counts, 1))
    return importance


def _only(model: Embeddings, kept: Mask) -> Embeddings:
    """Return a model with only the rows for which `kept` is true."""
    old, indices = model.vocabulary, np.flatnonzero(kept)
    entries: Indices = indices[indices < old.entries]
    vocabulary = Vocabulary.of(old.names_of(entries), old.counts[entries], len(entries) - old.labels)
    if old.buckets:
        vocabulary = vocabulary.with_buckets(old.buckets.numbers[kept[old.zero_row + 1 :]], model.settings.bucket)
    left = np.take(model.left[:], indices, 0, new_matrix(len(indices), model.settings.dim))
    right = left if model.right is model.left else model.right[indices]
    right_only = None if model.right_only is None else model.right_only[entries]
    vocabulary = replace(vocabulary, pieces=old.pieces)
    own = {name: matrix[indices] if name == STATIC else matrix for name, matrix in model.encoder_parameters.items()}
    return replace(
        _without_sample(model),
        encoder_parameters=own,
        vocabulary=vocabulary,
        left=left,
        right=right,
        right_only=right_only,
        checksum=None,
    )
