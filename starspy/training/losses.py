"""This module describes each choice of -loss. The arithmetic is behind csrc/train/losses.pxd."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from starspy._native.hogwild import HINGE_LOSS, SOFTMAX_LOSS
from starspy._native.structs import LossConfig
from starspy.config.training import TrainingSettings


class Loss(NamedTuple):
    """This is what the rest of training needs to know of a loss."""

    native: Callable[[TrainingSettings], LossConfig] | None  # GloVe ranks nothing, and has a loop of its own.
    flags: tuple[str, ...]  # These have no effect under a loss that does not list them.
    defaults: Mapping[str, Any] = {}  # These replace the defaults of the flags.


def _hinge(settings: TrainingSettings) -> LossConfig:
    return LossConfig(
        kind=HINGE_LOSS,
        margin=settings.margin,
        max_violators=settings.max_neg_samples,
        violation_scale=1 / settings.neg_search_limit,
        inverse_temperature=1,
        projected=settings.step_rule == "projected",
    )


def _warp(settings: TrainingSettings) -> LossConfig:
    """WARP is the hinge, on the first negative within the margin."""
    return {**_hinge(settings), "max_violators": 1, "violation_scale": 1}


def _softmax(settings: TrainingSettings) -> LossConfig:
    return {**_hinge(settings), "kind": SOFTMAX_LOSS, "inverse_temperature": 1 / settings.temperature}


LOSSES = {
    "hinge": Loss(_hinge, ("margin", "max_neg_samples")),
    "softmax": Loss(_softmax, ()),
    "warp": Loss(_warp, ("margin",), {"neg_search_limit": 1000}),
    "glove": Loss(None, ("x_max",), {"ws": 10, "lr": 0.05, "epoch": 15, "init_rand_sd": 0.004}),
}


def native_loss(settings: TrainingSettings) -> LossConfig:
    """Return what the ranking loop needs of the chosen loss."""
    native = LOSSES[settings.loss].native
    assert native
    return native(settings)
