"""Native code takes its settings in these structs. Cython fills each from a dict, by the names of its fields."""

from typing import TypedDict


class LineRules(TypedDict):
    """These rules say how the tokens of a line become bags."""

    ngrams: int
    buckets: int
    documents: bool
    first_is_input: bool  # A line's first document is its input.
    needs_input: bool
    min_labels: int
    keep_all: bool  # Unusable lines are kept, and so are unknown labels, as empty bags.


class EncoderConfig(TypedDict):
    """These settings say how a bag of rows becomes a vector."""

    kind: int  # one of the constants of `embedding`
    dim: int
    cosine: bool
    power: float  # Under dot products, a sum is divided by the bag's size to this power.
    filters: int  # of each width
    channels: int
    relu: bool
    operator_: int  # one of `embedding.OPERATORS`


class ExampleConfig(TypedDict):
    """These settings say which pairs a line gives."""

    mode: int
    word_pairs: bool
    context_radius: int  # the number of context words on each side
    word_weight: float
    normalises_weights: bool
    left_is_negative: bool  # The label on a pair's left side is one of its negatives.


class BatchConfig(TypedDict):
    """These settings say how pairs are batched, and how their negatives are drawn."""

    pairs: int
    draws: int
    own_negatives: int  # the most that one pair brings
    in_batch_negatives: bool
    documents: bool
    entries: int  # The rows from here on are pieces and n-grams.
    left_dropout: float
    right_dropout: float


class LossConfig(TypedDict):
    """These settings say which loss training minimises."""

    kind: int  # one of the constants of `hogwild`
    margin: float
    max_violators: int  # 0 is no limit
    violation_scale: float  # The reported hinge loss is the sum of the violations times this.
    inverse_temperature: float
    projected: bool


class Schedule(TypedDict):
    """The schedule says how a run is cut into chunks, and how its learning rate falls."""

    seed: int
    chunk_size: int
    chunks: int  # in an epoch
    epochs: int
    first_rate: float
    last_rate: float
