"""This stub gives the types of csrc/ranking/single.pyx, which documents them."""

from collections.abc import Callable

from starspy._native.structs import LineRules
from starspy.model.calibration import Calibration
from starspy.model.embeddings import Embeddings
from starspy.model.sparse import SparseTerm
from starspy.retrieval.candidates import Candidates
from starspy.system.arrays import Floats

class SingleEmbedder:
    def __init__(
        self,
        model: Embeddings,
        matrix: Floats,
        rules: LineRules,
        spaces: bytes,
        prefix: bytes,
        uses_labels: bool,
        prepare: Callable[[bytes], bytes],
    ) -> None: ...
    def embed(self, text: str) -> Floats | None: ...

class SinglePredictor:
    def __init__(
        self,
        embedder: SingleEmbedder,
        labels: Candidates,
        names: tuple[str, ...],
        term: SparseTerm | None,
        calibration: Calibration | None,
    ) -> None: ...
    def predict(self, text: str, k: int, prob: bool) -> list[tuple[str, float]] | None: ...
