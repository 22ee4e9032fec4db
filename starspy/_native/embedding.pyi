"""This stub gives the types of csrc/encoders/embedding.pyx, which documents them."""

from starspy._native.structs import EncoderConfig
from starspy.system.arrays import Floats, Indices
from starspy.text.corpus import Bags

BAG_ENCODER: int
CONVOLUTION_ENCODER: int
RELATION_ENCODER: int
OPERATORS: dict[str, int]

def embed(config: EncoderConfig, parameters: list[Floats], matrix: Floats, bags: Bags, out: Floats) -> None: ...
def normalised_weights(weights: Floats, starts: Indices) -> Floats: ...
