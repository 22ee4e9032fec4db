"""A web worker asks about one text at a time. This module sets up the native calls for that, where they suit."""

from functools import partial

import numpy as np

from starspy._native.single import SingleEmbedder, SinglePredictor
from starspy.config.modes import Mode
from starspy.config.schema import Options, with_event_defaults
from starspy.model.embeddings import Embeddings
from starspy.model.rows import QuantizedRows
from starspy.model.sparse import Kind
from starspy.retrieval.candidates import Entries
from starspy.text.assembly import line_rules
from starspy.text.spaces import separator_table
from starspy.text.tokeniser import label_prefix, prepared

MOST_NGRAMS = 8
MOST_UNPACKED = 1 << 22  # A quantized model of more numbers stays packed.
MOST_RANKED = 1 << 19  # More numbers take so long that the call's own cost is small, and others need the GIL.


def single_embedder(model: Embeddings) -> SingleEmbedder | None:
    """Return what embeds one text as an input, or None if the model reads its texts in an unusual way."""
    settings, vocabulary, right_only = model.settings, model.vocabulary, model.right_only
    if (
        not model.encoder.sums_rows
        or (settings.use_weight or settings.normalize_text or settings.subwords or settings.neg_label)
        or settings.ngrams > MOST_NGRAMS
        or (settings.bare_labels and not vocabulary.words)
        or (right_only is not None and right_only[: vocabulary.words].any())
        or (isinstance(model.left, QuantizedRows) and model.left.levels.size > MOST_UNPACKED)
    ):
        return None
    uses_labels = settings.train_mode != Mode.INPUT_TO_LABEL and right_only is None
    uses_labels &= not (model.sparse and model.sparse.kind == Kind.LABELS)
    rules, spaces = line_rules(settings, keep_all=True), separator_table(settings.kept_spaces)
    prefix, prepare = label_prefix(settings), partial(prepared, settings=settings)
    return SingleEmbedder(model, model.left[:], rules, spaces, prefix, uses_labels, prepare)


def single_predictor(model: Embeddings, embedder: SingleEmbedder | None) -> SinglePredictor | None:
    """Return what ranks the model's labels for one text, or None if they are many, or are items or documents."""
    settings, term, count = model.settings, model.sparse, model.vocabulary.labels
    if (
        not (embedder and 0 < count * settings.dim <= MOST_RANKED)
        or settings.documents
        or (term and term.kind != Kind.LABELS)
        or with_event_defaults(Options(), settings).exclude_lhs
    ):
        return None
    labels = Entries(model, "right", "labels")
    names = tuple(labels.names_of(np.arange(count)).as_strings())
    return SinglePredictor(embedder, labels, names, term, model.calibration)
