"""Opening a model in any format. The contents tell which it is, not the name."""

import mmap
import os
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from starspy.compression import compression_of
from starspy.config import SETTINGS, Typed
from starspy.errors import InputError, ModelError, explained
from starspy.foreign import foreign_model
from starspy.formats import native, tensors
from starspy.inputs import BLOCK_SIZE, open_input
from starspy.model import Embeddings


class Loaded(NamedTuple):
    model: Embeddings
    format: str
    stored: Collection[str]  # the settings that the file holds
    contents: tensors.Contents | None = None


def map_file(path: str) -> tensors.Data:
    with explained(ModelError, f"cannot read {path or repr(path)}"):
        if os.path.isfile(path) and os.path.getsize(path):
            with open(path, "rb") as file:
                data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            if tensors.looks_like(data) or not compression_of(data[:10]):
                return data
    try:
        with open_input(path) as stream:
            return b"".join(iter(lambda: stream.read(BLOCK_SIZE), b""))
    except InputError as error:
        raise ModelError(str(error)) from error


def open_tensors(path: str, fact: str) -> tensors.Contents | None:
    """A checkpoint, an index or a cache; or None, if the file lacks the fact that marks its kind."""
    data = map_file(path)
    contents = tensors.parse(data, path) if tensors.looks_like(data) else None
    return contents if contents and fact in contents.facts else None


def open_model(path: str, typed: Typed) -> Loaded:
    """`typed` supplies the settings that a foreign file lacks."""
    data = map_file(path)
    if not len(data):
        raise ModelError(f"{path} is empty, not a model")
    if tensors.looks_like(data):
        contents = tensors.parse(data, path)
        return Loaded(native.read(contents, path), "starspy", SETTINGS, contents)
    from starspy.formats import starspace, vectors

    if starspace.looks_like(data):
        return Loaded(starspace.read(data, path, typed), "starspace", starspace.STORED)
    try:
        return Loaded(vectors.read(data, path, typed), "vectors", vectors.STORED)
    except ModelError as error:
        if kind := foreign_model(data[:4096]):
            raise ModelError(f"{path} is {kind}") from error
        if any(ending in path.lower()[-8:] for ending in (".tsv", ".vec")):
            raise
        detail = "" if b"\0" in data[:4096] else f" (as vectors: {error})"
        raise ModelError(
            f"{path} is damaged, or no model: starspy reads its own, StarSpace's, and .tsv or .vec text{detail}"
        ) from error


def load_model(path: str, typed: Typed) -> Embeddings:
    """For tests and queries: a typed mode or file format wins over the file's."""
    return as_typed(open_model(path, typed).model, typed)


def as_typed(model: Embeddings, typed: Typed) -> Embeddings:
    wins = {name: typed[name] for name in ("train_mode", "file_format") if name in typed}
    return replace(model, settings=replace(model.settings, **wins)) if wins else model
