"""This stub gives the types of csrc/sparse/classifier.pyx, which documents them."""

from starspy.system.arrays import Floats, Indices
from starspy.text.corpus import Bags

def learn(
    features: Bags,
    answers: Bags,
    postings: Bags,
    step_scales: Floats,
    lines: Indices,
    labels: int,
    first_rate: float,
    last_rate: float,
    dropout: float,
    seed: int,
) -> None: ...
