from starspy.system.arrays import Bits, Doubles, Floats, Ids, Indices

def rank(
    queries: Floats,
    candidates: Floats,
    scales: Floats | None,
    dim: int,
    k: int,
    hidden: Bits | None,
    targets: Floats | None,
    gain: float,
) -> tuple[Indices, Floats, Ids, Doubles]: ...
def hide(hidden: Bits, spans: Indices, groups: Indices, group_starts: Indices, members: Indices) -> None: ...
def score_pairs(queries: Floats, query_ids: Indices, vectors: Floats, dim: int) -> Floats: ...
