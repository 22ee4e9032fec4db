"""An encoder turns the rows of a left side into one vector. A right side gets the bag encoder, unless it is a text
and the encoder is a network.

To add one, subclass `Encoder`, list it in `ENCODERS`, and add its name to -encoder in starspy/config/model.py. Its
forward and backward passes go behind the interface in csrc/encoders/encoder.pxd or, for a network, in starspy/neural/.
"""

import math
from collections.abc import Mapping
from functools import cache, partial
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np

from starspy._native import embedding
from starspy._native.structs import EncoderConfig
from starspy.config.model import ModelSettings
from starspy.config.schema import Settings
from starspy.model.rows import QuantizedRows, Rows
from starspy.system.arrays import Floats, new_matrix, row_width, rows_per_block
from starspy.system.threads import slices
from starspy.text.corpus import Bags

PROJECTION = "encoder.projection"
STATIC = "static"  # Under -channels 2, this frozen matrix has a second row for each entry.


class ParameterShape(NamedTuple):
    """This describes one of an encoder's own matrices, whose rows are as long as all others."""

    rows: int
    deviation: float  # of the noise that it starts as
    tensor: tuple[int, ...] | None = None  # A network's weights have this shape, and run on from row to row.


class Encoder:
    """This is the base of all encoders, and states what they can change."""

    kind: ClassVar[int]  # The extension `embedding` exports a constant for each native kind.
    description: ClassVar[str]
    sums_rows: ClassVar[bool] = False  # A word's row then lies in the same space as the vectors of texts.
    reads_order: ClassVar[bool] = False  # The left side must then be one text, without n-grams or pieces.
    is_network: ClassVar[bool] = False  # It runs on PyTorch, and reads the texts of both sides.
    flags: ClassVar[tuple[str, ...]] = ()  # These have no meaning for an encoder that does not list them.
    shape_settings: ClassVar[tuple[str, ...]] = ()  # Trained parameters lose their meaning if one of these changes.
    least_tokens: ClassVar[int] = 1  # A query with fewer known tokens gets no answer.
    defaults: ClassVar[Mapping[str, Any]] = {}  # These replace the defaults of the flags.

    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        self.native = EncoderConfig(
            kind=self.kind,
            dim=settings.dim,
            cosine=settings.cosine,
            power=settings.p,
            filters=settings.conv_filters,
            channels=settings.channels,
            relu=settings.activation == "relu",
            operator_=embedding.OPERATORS.get(settings.operator or "", 0),
        )

    def parameter_shapes(self) -> dict[str, ParameterShape]:
        """Return the encoder's own parameters by name, in the order in which native code takes them."""
        return {}

    @property
    def parameter_rows(self) -> int:
        """Return the total rows of those parameters, which also estimates the cost of a word."""
        return sum(shape.rows for shape in self.parameter_shapes().values())

    @property
    def spare_rows(self) -> int:
        """Return how many rows past the end of a parameter native code may read, though it does not use them."""
        return 0

    def forward(self, matrix: Rows, parameters: Mapping[str, Floats], bags: Bags) -> Floats:
        """Return a padded vector for each bag, whose ids are rows of `matrix`."""
        vectors = new_matrix(len(bags), self.settings.dim)
        bags = bags.normalised() if self.settings.normalize_weights else bags
        embed = partial(embedding.embed, self.native, self._native_parameters(parameters))
        if not isinstance(matrix, QuantizedRows) and STATIC not in parameters:
            embed(matrix, bags, vectors)
            return vectors
        # Each token gets unpacked rows of its own, for so few bags at a time that those rows stay in the cache.
        for part in slices(len(bags), rows_per_block(self.settings.dim) * len(bags) // (len(bags.ids) + 1) + 1):
            some = bags.part(part)
            channels = [matrix[some.ids], *([parameters[STATIC][some.ids]] if STATIC in parameters else [])]
            rows = np.hstack(channels).reshape(-1, vectors.shape[1]) if len(channels) > 1 else channels[0]
            weights = None if some.weights is None else np.repeat(some.weights, len(channels))
            embed(rows, Bags(np.arange(len(rows), dtype=np.int32), weights, some.starts * len(channels)), vectors[part])
        return vectors

    def _native_parameters(self, parameters: Mapping[str, Floats]) -> list[Floats]:
        return [parameters[name] for name in self.parameter_shapes()]


class BagEncoder(Encoder):
    """The bag encoder sums a bag's rows, and has no parameters of its own."""

    kind = embedding.BAG_ENCODER
    description = "the bag encoder"
    sums_rows = True


class ConvolutionEncoder(Encoder):
    """As in #TagSpace and TextCNN, filters run over windows of words, and a linear map combines their maxima."""

    kind = embedding.CONVOLUTION_ENCODER
    description = "the convolutional network"
    reads_order = True
    shape_settings = ("encoder", "conv_width", "conv_filters", "activation", "channels")
    flags = (*shape_settings[1:], "dropout_hidden")
    defaults: ClassVar[Mapping[str, Any]] = {
        "similarity": "dot",
        "loss": "softmax",
        "batch_size": 32,
        "lr": 0.02,
        "init_rand_sd": 0.03,
        "norm": 10.0,
        "margin": 0.3,
        "dropout_hidden": 0.2,
        "epoch": 10,
    }

    def parameter_shapes(self) -> dict[str, ParameterShape]:
        """Return a bank of filters for each width, and the output map. Each starts out keeping its input's size."""
        settings, filters = self.settings, self.settings.conv_filters
        banks = {
            f"encoder.filters.{number}": ParameterShape(width * filters, 1 / math.sqrt(width * settings.dim))
            for number, width in enumerate(settings.channels * words for words in settings.widths)
        }
        return banks | {"encoder.output": ParameterShape(len(banks) * filters, 1 / math.sqrt(len(banks) * filters))}

    @property
    def spare_rows(self) -> int:
        return 3 * self.settings.channels * max(self.settings.widths)  # Filters are read four at a time.

    def _native_parameters(self, parameters: Mapping[str, Floats]) -> list[Floats]:
        """Return the matrices, followed in memory by spare rows if native code would read past their ends."""
        matrices = super()._native_parameters(parameters)
        if self.settings.conv_filters % 4 == 0:
            return matrices
        return [np.pad(matrix, ((0, self.spare_rows), (0, 0)))[: len(matrix)] for matrix in matrices]


class RelationEncoder(Encoder):
    """This encoder applies a relation's operator to an entity. Each direction of a relation is a row, like a word."""

    kind = embedding.RELATION_ENCODER
    description = "the relations' operator"
    shape_settings = ("operator",)
    least_tokens = 2


class NetworkEncoder(Encoder):
    """This describes a network of starspy/neural/, which is imported only when its weights are needed."""

    kind = embedding.BAG_ENCODER  # If the network is frozen, the native loop sums the rows of its projection.
    description = "the neural network"
    reads_order = is_network = True
    shape_settings: ClassVar[tuple[str, ...]] = ("encoder", "layers", "heads")
    flags: ClassVar[tuple[str, ...]] = ("layers", "dropout_hidden", "row_lr", "warmup")
    defaults: ClassVar[Mapping[str, Any]] = {
        "dim": 192,
        "loss": "softmax",
        "temperature": 0.1,
        "batch_size": 32,
        "lr": 0.002,
        "init_rand_sd": 0.03,
        "norm": 1000.0,
        "margin": 0.3,
        "dropout_hidden": 0.3,
    }

    def parameter_shapes(self) -> dict[str, ParameterShape]:
        return _network_shapes(self._shape())

    def first_weights(self) -> dict[str, Floats]:
        """Return random weights to start from."""
        from starspy.neural.networks import new_network, weights_of

        return weights_of(new_network(cast(Settings, self.settings)))

    def _shape(self) -> tuple[tuple[str, Any], ...]:
        names = ("dim", "encoder", "layers", "heads", "network", "architecture", "attention", "copy")
        return tuple((name, getattr(self.settings, name)) for name in names)


@cache
def _network_shapes(shape: tuple[tuple[str, Any], ...]) -> dict[str, ParameterShape]:
    settings = Settings(**dict(shape))
    weights, width = NetworkEncoder(settings).first_weights(), row_width(settings.dim)
    return {name: ParameterShape(-(-weight.size // width), 0, weight.shape) for name, weight in weights.items()}


class TransformerEncoder(NetworkEncoder):
    """Self-attention reads all positions at once."""

    flags = (*NetworkEncoder.flags, "heads")
    defaults: ClassVar[Mapping[str, Any]] = {
        **NetworkEncoder.defaults,
        "dim": 128,
        "layers": 2,
        "lr": 0.0005,
        "row_lr": 0.01,
        "dropout_hidden": 0.15,
    }


class PretrainedEncoder(NetworkEncoder):
    """An encoder from Hugging Face brings its own shape, tokeniser and dropout."""

    shape_settings = ("encoder",)
    flags = ("pretrained", "row_lr", "warmup")
    defaults: ClassVar[Mapping[str, Any]] = {**NetworkEncoder.defaults, "lr": 1e-4, "dropout_hidden": 0.0}


ENCODERS: dict[str, type[Encoder]] = {
    "bag": BagEncoder,
    "conv": ConvolutionEncoder,
    "lstm": NetworkEncoder,
    "gru": NetworkEncoder,
    "transformer": TransformerEncoder,
    "pretrained": PretrainedEncoder,
}


def encoder_for(settings: ModelSettings) -> Encoder:
    """Return the encoder of the left side."""
    return (RelationEncoder if settings.operator else ENCODERS[settings.architecture or settings.encoder])(settings)
