"""This module saves a language model, and maps a saved one. Its tables are stored as they are used."""

import numpy as np

from starspy._native.ngrams import BACKOFF
from starspy.config.flags import as_flags
from starspy.config.schema import Overrides
from starspy.errors import ModelError, SettingError
from starspy.formats import container
from starspy.formats.mapping import map_file
from starspy.formats.model_file import read_vocabulary, vocabulary_arrays
from starspy.language.lm.model import Marks, Model, Table
from starspy.language.lm.sentences import TEXT_FLAGS, text_settings
from starspy.system.compression import compressed_as_named
from starspy.system.outputs import replacing


def save(model: Model, path: str) -> None:
    """Write the model atomically."""
    arrays = vocabulary_arrays(model.vocabulary) | {f"ngrams.{n}": it.rows for n, it in enumerate(model.tables, 1)}
    metadata = {
        "settings": {name: getattr(model.settings, name) for name in TEXT_FLAGS},
        "words": model.vocabulary.words,
        "segments": [table.segments for table in model.tables],
        "history": model.history,
    }
    with replacing(path) as [output]:
        container.write(output, "lm", metadata, arrays)


def export(model: Model, path: str, threads: int) -> None:
    """Write the model atomically, as ARPA."""
    from starspy.language.lm import arpa

    with replacing(path) as [output]:
        output.write_durably(compressed_as_named(arpa.serialise(model, threads), path))


def open_model(path: str, overrides: Overrides, verify: bool = False) -> Model:
    """Open a saved model or an ARPA file. That does not say how text is to be read, so `overrides` can."""
    if not container.looks_like(data := map_file(path)):
        from starspy.language.lm import arpa

        return arpa.read(data, path, text_settings(overrides))
    model = read(contents := container.parse(data, path), path)
    for name, value in overrides.items():
        if value != (own := getattr(model.settings, name)):
            raise SettingError(f"{path} was trained with {as_flags({name: own})}, which cannot be changed")
    if verify:
        contents.verify(path)
    return model


def read(contents: container.Contents, path: str) -> Model:
    """Return the model in an open file. No search follows a stored index, so only sizes need checks."""
    if contents.kind != "lm":
        raise ModelError(f"{path} is no language model, but {container.KINDS[contents.kind]}")
    try:
        metadata, tables = contents.metadata, []
        settings = text_settings(metadata["settings"])
        vocabulary = read_vocabulary(contents, settings, path)
        for n, segments in enumerate(metadata["segments"], 1):
            size = len(contents.arrays[f"ngrams.{n}"]) if n > 1 else vocabulary.entries
            columns = BACKOFF + (n == 1 or n < len(metadata["segments"]))
            tables.append(Table(contents.array(f"ngrams.{n}", np.int32, size, columns), segments))
        if min(marks := Marks.of(vocabulary)) < 0 or vocabulary.labels or not tables:
            raise ValueError("its vocabulary is incomplete")
        if not all(type(table.segments) is int and 0 < table.segments <= len(table.rows) for table in tables):
            raise ValueError("a table has the wrong shape")
        return Model(settings, vocabulary, marks, tables, dict(metadata["history"]), contents.check_unchanged)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise ModelError(f"{path} is damaged: {error}") from error


def describe(model: Model) -> dict[str, object]:
    """Return what `starspy info` says of a model."""
    sizes = {"order": len(model.tables), "words": model.vocabulary.words - len(model.marks)}
    settings = {name: getattr(model.settings, name) for name in TEXT_FLAGS}
    return sizes | {"ngrams": [table.size for table in model.tables]} | settings | model.history
