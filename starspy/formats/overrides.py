"""This module applies the settings that the user gives for a trained model, or refuses them."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from starspy.config.flags import as_flags
from starspy.config.schema import Overrides, Settings
from starspy.errors import SettingError
from starspy.model.embeddings import Embeddings
from starspy.model.encoders import encoder_for
from starspy.system.machine import Runtime

# These say how to ask, and change no row's meaning, so they win over the model's own.
OVERRIDING = ("train_mode", "file_format", "temperature")


def with_overrides(model: Embeddings, overrides: Overrides) -> Embeddings:
    """Return the model with those of the settings that may replace its own."""
    wins = {name: overrides[name] for name in OVERRIDING if name in overrides}
    return replace(model, settings=replace(model.settings, **wins)) if wins else model


def with_runtime(model: Embeddings, runtime: Runtime) -> Embeddings:
    """Return the model with its network, if it has one, on that device and those threads."""
    check_device(model.settings, runtime)
    return replace(model, runtime=runtime) if model.encoder.is_network else model


def check_device(settings: Settings, runtime: Runtime) -> None:
    """Raise a SettingError for a GPU that is missing, or that the model could not use."""
    if runtime.device != "cpu":
        if not encoder_for(settings).is_network:
            raise SettingError("-device cuda is for neural networks; the bag and conv encoders run on the CPU")
        from starspy.neural.devices import device_of

        device_of(runtime)


def check_overrides(
    model: Embeddings, stored: Collection[str], overrides: Overrides, applicable: Collection[str]
) -> None:
    """Refuse a setting that would be ignored, unless it repeats a value that the file has `stored`."""
    for name, value in overrides.items():
        if name not in applicable and not (name in stored and _agrees(model, name, value)):
            raise SettingError(f"{as_flags({name: value})} would have no effect here; leave it out")
        if name not in OVERRIDING:
            check_agreement(model, name, value)


def check_agreement(model: Embeddings, name: str, value: Any) -> None:
    """Raise a SettingError unless the model has that value for that setting."""
    if not _agrees(model, name, value):
        own = as_flags({name: getattr(model.settings, name)}) or "none"
        raise SettingError(
            f"{as_flags({name: value})} contradicts {model.vocabulary.origin}, which has {own}; leave it out"
        )


def _agrees(model: Embeddings, name: str, value: Any) -> bool:
    return bool(getattr(model.settings, name) == (value or 1 if name == "ngrams" else value))  # 0 means no n-grams.
