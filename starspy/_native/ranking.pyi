from starspy.arrays import Doubles, Floats, Ids, Indices

def rank(
    queries: Floats,
    candidates: Floats,
    scales: Floats | None,
    dim: int,
    k: int,
    hidden: tuple[Indices, Indices] | None,
    targets: Floats | None,
    gain: float,
) -> tuple[Indices, Floats, Ids, Doubles]: ...
def score_pairs(queries: Floats, owners: Indices, vectors: Floats, dim: int) -> Floats: ...
