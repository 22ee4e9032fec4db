"""This module warns of what a model loses in a file that has only one row for each name."""

import os
from contextlib import suppress

import numpy as np

from starspy.config.flags import as_flags
from starspy.config.modes import Mode
from starspy.config.schema import Settings
from starspy.errors import StarspyError
from starspy.formats import container, model_file, starspace
from starspy.formats.mapping import map_file
from starspy.model.embeddings import Embeddings
from starspy.model.encoders import encoder_for
from starspy.system.arrays import rows_per_block
from starspy.system.threads import slices


def missing_parts(settings: Settings, has_sparse_term: bool, both_sides: bool = False) -> str:
    """Name the parts of a model that such a file lacks. With `both_sides`, the file has both matrices."""
    one_row_each = settings.share_emb or (
        settings.train_mode == Mode.INPUT_TO_LABEL and not settings.documents and not settings.train_word
    )
    encoder = encoder_for(settings)
    parts = {
        "the n-gram rows": settings.ngrams > 1,
        "the subword pieces, which give unseen words a vector": settings.subwords,
        encoder.description: not encoder.sums_rows,
        "the sparse term": has_sparse_term,
        "the second matrix of -shareEmb false": not (one_row_each or both_sides),
    }
    return " and ".join(name for name, present in parts.items() if present)


def writing_warning(model: Embeddings, path: str, both_sides: bool = False) -> str | None:
    """Return a warning if the exported file will not answer as the model does."""
    missing = missing_parts(model.settings, bool(model.sparse), both_sides)
    return f"{path} lacks {missing}, so it will not answer as the model does" if missing else None


def opening_warning(vectors: Embeddings, path: str) -> str | None:
    """Return a warning if X.tsv or X.vec differs from a model X beside it, which the user probably meant."""
    stem, ending = os.path.splitext(path)
    if ending.lower() in (".tsv", ".vec") and os.path.isfile(stem):
        with suppress(StarspyError):
            if difference := _difference(vectors, stem):
                return f"{path} {difference}; open {stem} for that model's answers"
    return None


def _difference(vectors: Embeddings, path: str) -> str | None:
    """Describe how the vectors differ from the model at `path`, or return None if no difference is found."""
    data, model = map_file(path, unpack=False), None
    if container.looks_like(data):
        settings = (model := model_file.read(container.parse(data, path), path)).settings
    elif starspace.looks_like(data):  # Its matrix is text, and would take long to read.
        settings = starspace.read_settings(data, path, vars(vectors.settings))
    else:
        return None
    if missing := missing_parts(settings, bool(model and model.sparse)):
        return f"lacks {missing} of the model {path}"
    if model and (settings.label == vectors.settings.label) and not _same_rows(vectors, model):
        return f"holds other rows than the model {path}, so it is from another run"
    decisive = ["similarity", "tokenizer", "use_weight", "normalize_text", "file_format"]
    decisive += [] if model and not model.vocabulary.labels else ["label"]
    decisive += [] if settings.cosine else ["p", "normalize_weights"]
    own, given = vars(settings), vars(vectors.settings)
    if lacking := {name: own[name] for name in decisive if own[name] != given[name]}:
        return f"is read without {as_flags(lacking)}, with which the model {path} was trained"
    return None


def _same_rows(vectors: Embeddings, model: Embeddings) -> bool:
    """Return whether the vectors equal the model's trained rows, up to the rounding of printed numbers."""
    if vectors.settings.dim != model.settings.dim or vectors.vocabulary.entries != model.vocabulary.entries:
        return False
    parts = slices(model.vocabulary.entries, rows_per_block(model.settings.dim))
    return all(np.allclose(vectors.left[part], model.trained_rows(part), rtol=1e-4, atol=1e-30) for part in parts)
