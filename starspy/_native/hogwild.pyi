"""This stub gives the types of csrc/train/hogwild.pyx, which documents them."""

from starspy._native.structs import BatchConfig, EncoderConfig, ExampleConfig, LossConfig, Schedule
from starspy.system.arrays import Bytes, Doubles, Floats, Ids, Indices
from starspy.text.corpus import Bags, Corpus
from starspy.training.backends.hot_rows import HotRows
from starspy.training.negatives import NegativeTable
from starspy.training.parameters import Parameters
from starspy.training.shuffle import ShuffleOrder

NEXT_CHUNK: int
END_CHUNK: int
ABANDON: int
CONTROL_SIZE: int
LOSS: int
PAIRS: int
CHUNKS: int
ITEM_WORDS: int
HINGE_LOSS: int
SOFTMAX_LOSS: int

class HogwildWorker:
    def __init__(
        self,
        *,
        corpus: Corpus,
        order: ShuffleOrder,
        held_out: Bytes | None,
        label_negatives: NegativeTable,
        word_negatives: NegativeTable,
        keep_probabilities: Floats | None,
        word_pieces: Bags | None,
        schedule: Schedule,
        examples: ExampleConfig,
        batch: BatchConfig,
        right_offset: int,
    ) -> None: ...
    def attach(
        self,
        parameters: Parameters,
        *,
        encoder_rows: list[slice],
        encoder: EncoderConfig,
        loss: LossConfig,
        max_norm: float,
        dropout: float,
        penalty: float,
        static_offset: int,
    ) -> None: ...
    def use_network(self, network: object) -> None: ...
    def keep_copies(self, hot_rows: HotRows, first_copy: int, left_rows: int) -> None: ...
    def fetch_copies(self) -> None: ...
    def merge_copies(self) -> None: ...
    def run(self, control: Indices, totals: Doubles, first_epoch: int) -> None: ...
    def count_uses(self, row_uses: Ids, chunk: int) -> tuple[int, int]: ...
