"""This module builds the network that a model's settings describe, and moves its weights to and from arrays."""

import json
from collections.abc import Mapping

import torch

from starspy.config.schema import Settings
from starspy.errors import ModelError
from starspy.neural.devices import device_of, run, seeded
from starspy.neural.encoders import AttentionEncoder
from starspy.neural.layers import Module
from starspy.neural.pretrained import Description, HuggingFaceEncoder
from starspy.neural.translator import Translator
from starspy.system.arrays import Floats
from starspy.system.machine import Runtime

PREFIX = "encoder."  # A model's file has this before the name of each weight.


def new_network(settings: Settings) -> Module:
    """Return the network with random weights, which depend only on the seed."""

    @seeded(settings.seed)
    def build() -> Module:
        if settings.architecture:
            return Translator(settings)
        if settings.encoder == "pretrained":
            return HuggingFaceEncoder(Description(**json.loads(settings.network)))
        return AttentionEncoder(settings)

    return run(build)


def weights_of(network: Module) -> dict[str, Floats]:
    """Return a network's weights under their names in a model's file."""
    return {PREFIX + name: weight.detach().numpy() for name, weight in network.named_parameters()}


def trained_network(settings: Settings, weights: Mapping[str, Floats], runtime: Runtime) -> Module:
    """Return the network with copies of these weights, ready to answer."""
    device = device_of(runtime)
    try:
        network = new_network(settings)
        for name, own in weights_of(network).items():
            own[:] = weights[name].reshape(own.shape)
    except (KeyError, TypeError, ValueError) as error:
        raise ModelError(f"the model's weights do not fit its network ({error}); is its file damaged?") from error
    return network.to(device, torch.float32).eval().requires_grad_(False)
