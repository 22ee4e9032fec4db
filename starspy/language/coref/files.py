"""This module saves a coreference model, and opens a saved one."""

import numpy as np

from starspy.config.schema import Settings
from starspy.errors import ModelError
from starspy.formats import container
from starspy.formats.mapping import map_file
from starspy.formats.model_file import read_vocabulary, vocabulary_arrays
from starspy.language.coref.ranker import DIM, Ranker
from starspy.system.arrays import new_matrix
from starspy.system.outputs import replacing


def save(ranker: Ranker, path: str) -> None:
    """Write the model atomically."""
    arrays = vocabulary_arrays(ranker.vocabulary) | {"left": ranker.left, "right": ranker.right}
    with replacing(path) as [output]:
        container.write(output, "coref", {"words": ranker.vocabulary.words, "history": ranker.history}, arrays)


def open_ranker(path: str) -> Ranker:
    if not container.looks_like(data := map_file(path)):
        raise ModelError(f"{path} is no coreference model, which starspy coref train writes")
    return read(container.parse(data[:], path), path)  # A copy is safe from a file that is overwritten.


def read(contents: container.Contents, path: str) -> Ranker:
    """Return the model in an open file."""
    if contents.kind != "coref":
        raise ModelError(f"{path} is no coreference model, but {container.KINDS[contents.kind]}")
    contents.verify(path)
    try:
        vocabulary = read_vocabulary(contents, Settings(), path)
        left, right = (new_matrix(vocabulary.rows, DIM) for _ in range(2))
        left[:], right[:] = (contents.array(side, np.float32, vocabulary.rows, DIM) for side in ("left", "right"))
        return Ranker(vocabulary, left, right, dict(contents.metadata["history"]))
    except (KeyError, TypeError, ValueError) as error:
        raise ModelError(f"{path} is damaged: {error}") from error


def describe(ranker: Ranker) -> dict[str, int]:
    """Return what `starspy info` says of a model."""
    return {"features": ranker.vocabulary.words, "dim": DIM} | ranker.history
