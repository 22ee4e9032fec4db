from starspy.system.arrays import Doubles, Ids, Indices
from starspy.training.backends.hot_rows import HotRows
from starspy.training.parameters import Parameters
from starspy.training.worker_config import WorkerConfig

NEXT_CHUNK: int
END_CHUNK: int
ABANDON: int
CONTROL_SIZE: int
LOSS: int
PAIRS: int
CHUNKS: int
VISIT_WORDS: int

class HogwildWorker:
    def __init__(self, plan: WorkerConfig) -> None: ...
    def attach(self, parameters: Parameters) -> None: ...
    def keep_copies(self, hot_rows: HotRows, first_copy: int, left_rows: int) -> None: ...
    def run(self, control: Indices, tally: Doubles, first_epoch: int) -> None: ...
    def survey(self, usage: Ids, chunk: int) -> tuple[int, int]: ...
