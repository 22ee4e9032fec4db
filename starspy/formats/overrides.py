"""Settings that are typed for a model that has been trained already."""

from collections.abc import Collection
from dataclasses import replace

from starspy.config.flags import as_flags
from starspy.config.schema import Overrides
from starspy.errors import SettingError
from starspy.model.embeddings import Embeddings

# These say how to ask, and change no row's meaning, so they win over the model's own.
OVERRIDING = ("train_mode", "file_format", "temperature")


def with_overrides(model: Embeddings, overrides: Overrides) -> Embeddings:
    wins = {name: overrides[name] for name in OVERRIDING if name in overrides}
    return replace(model, settings=replace(model.settings, **wins)) if wins else model


def check_overrides(model: Embeddings, stored: Collection[str], overrides: Overrides, useful: Collection[str]) -> None:
    """Refuse each typed setting that would be ignored. One that repeats what the file has `stored` is no such."""
    own, path = vars(model.settings), model.vocabulary.origin
    for name, value in overrides.items():
        same = own[name] == (value or 1 if name == "ngrams" else value)
        if same and name in stored:
            continue
        if name not in useful:
            raise SettingError(f"{as_flags({name: value})} would have no effect here; leave it out")
        if not same and name not in OVERRIDING:
            has = as_flags({name: own[name]}) or "none"
            raise SettingError(f"{as_flags({name: value})} contradicts {path}, which has {has}; leave it out")
