"""This stub gives the types of csrc/ranking/ranking.pyx, which documents them."""

from typing import TypedDict

from starspy.model.calibration import Calibration
from starspy.model.rows import Rows
from starspy.system.arrays import Bits, Doubles, Floats, Ids, Indices
from starspy.text.corpus import Bags

LEAST_DOUBT: float

class _Ranked(TypedDict):
    indices: Indices
    scores: Floats
    rivals: Ids
    log_totals: Doubles

def rank(
    queries: Floats,
    candidates: Rows,
    scales: Floats | None,
    dim: int,
    k: int,
    excluded: Bits | None,
    targets: Floats | None,
    inverse_temperature: float,
    features: Bags | None,
    postings: Bags | None,
    all_scores: Floats | None = None,
) -> _Ranked: ...
def exclude(excluded: Bits, spans: Indices, groups: Indices, group_starts: Indices, members: Indices) -> None: ...
def add_sparse_terms(scores: Floats, features: Bags, postings: Bags, query_ids: Indices, indices: Indices) -> None: ...
def score_pairs(queries: Floats, query_ids: Indices, vectors: Floats, dim: int) -> Floats: ...
def probabilities(
    calibration: Calibration, scores: Floats, ranks: Indices, leaders: Floats, log_totals: Doubles
) -> Floats: ...
