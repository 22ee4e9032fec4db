"""This module opens a model in any format, which it detects from the file's contents."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from starspy.config.schema import SETTINGS, Overrides
from starspy.errors import ModelError
from starspy.formats import container, model_file
from starspy.formats.mapping import map_file
from starspy.formats.overrides import check_overrides, with_overrides
from starspy.model.calibration import Calibration
from starspy.model.embeddings import Embeddings
from starspy.system.reporting import Reporter
from starspy.system.signatures import foreign_model


class LoadedModel(NamedTuple):
    """This is a model together with what is known about its file."""

    model: Embeddings
    format: str
    stored: Collection[str]  # The file holds these settings.
    contents: container.Contents | None = None


def open_model(path: str, overrides: Overrides, report: Reporter, any_kind: bool = False) -> LoadedModel:
    """Open a model of any format. `overrides` supplies the settings that another program's file lacks."""
    return read_model(map_file(path), path, overrides, report, any_kind)


def read_model(data: container.Data, path: str, overrides: Overrides, report: Reporter, any_kind: bool) -> LoadedModel:
    """Return the model in a file's bytes."""
    if not len(data):
        raise ModelError(f"{path} is empty, not a model")
    if container.looks_like(data):
        contents = container.parse(data, path)
        model = model_file.read(contents, path)
        if (kind := model_file.kind_of(model.settings)) != "embeddings" and not any_kind:
            raise ModelError(f"{path} is {container.KINDS[kind]}")
        return LoadedModel(model, "starspy", SETTINGS, contents)
    from starspy.formats import starspace, text_limits, vectors
    from starspy.formats.calibrations import with_saved_calibration

    if starspace.looks_like(data):
        model = with_saved_calibration(starspace.read(data, path, overrides), path, report)
        return LoadedModel(model, "starspace", starspace.STORED)
    try:
        model = vectors.read(data, path, overrides)
    except ModelError as error:
        if foreign := foreign_model(data[:4096]):
            raise ModelError(f"{path} is {foreign}") from error
        if any(ending in path.lower()[-8:] for ending in (".tsv", ".vec")):
            raise
        detail = "" if b"\0" in data[:4096] else f" (as vectors: {error})"
        raise ModelError(
            f"{path} is damaged, or no model: starspy reads its own, StarSpace's, and .tsv or .vec text{detail}"
        ) from error
    if warning := text_limits.opening_warning(model, path):
        report.warn(warning)
    return LoadedModel(with_saved_calibration(model, path, report), "vectors", vectors.STORED)


def load_model(path: str, overrides: Overrides, report: Reporter, applicable: Collection[str] = SETTINGS) -> Embeddings:
    """Open a model for queries. Each override is applied, or refused if it is not `applicable` or cannot be applied."""
    loaded = open_model(path, overrides, report)
    check_overrides(loaded.model, loaded.stored, overrides, applicable)
    model = with_overrides(loaded.model, overrides)
    if "temperature" in overrides:
        return replace(model, calibration=Calibration(1 / model.settings.temperature))
    return model
