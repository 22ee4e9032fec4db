"""The keywords of each public call, with their types. A keyword is a flag's name in snake_case.

`starspy.config` declares each flag's default, limits and meaning. A type checker cannot read those declarations, so the
types are repeated here, and tests/api/test_keywords.py says which line to add when the two differ. At run time, a call
refuses every keyword that its class here lacks.
"""

import os
from collections.abc import Sequence
from typing import Literal, TypedDict

from starspy.config.modes import Mode
from starspy.config.run import Source
from starspy.retrieval.candidates import Documents

StrPath = str | os.PathLike[str]
Device = Literal["cpu", "cuda"]
TableFormat = Literal["csv", "tsv", "jsonl", "parquet"]
Side = Literal["lhs", "rhs"]
ExportFormat = Literal["starspace", "tsv", "vec", "npz", "projector"]


class ForeignKeywords(TypedDict, total=False):
    """The settings that queries need, and that another program's model file may lack."""

    file_format: Literal["fastText", "labelDoc", "triples"]
    label: str
    tokenizer: Literal["whitespace", "words"]
    use_weight: bool
    weight_sep: str
    normalize_text: bool
    normalize_weights: bool
    similarity: Literal["cosine", "dot"]
    p: float
    train_mode: Mode | int


class SettingKeywords(ForeignKeywords, total=False):
    """All settings that a model keeps. These are the keywords of `starspy.load`."""

    neg_label: str | None

    # Vocabulary
    min_count: int
    min_count_label: int
    ngrams: int
    bucket: int
    subwords: int

    # Model
    dim: int
    share_emb: bool
    encoder: Literal["bag", "conv", "lstm", "gru", "transformer", "pretrained"]
    sparse: bool
    init_rand_sd: float
    norm: float
    keep_sample: bool
    calibrate: bool

    # Convolution
    conv_width: str | int | list[int] | tuple[int, ...]
    conv_filters: int
    activation: Literal["tanh", "relu"]
    channels: int

    # Networks
    pretrained: StrPath | None
    layers: int
    heads: int
    dropout_hidden: float
    row_lr: float
    warmup: float

    # Graphs
    operator: Literal["translation", "diagonal", "complex"] | None
    penalty: float
    self_negative: bool

    # Examples
    ws: int
    train_word: bool
    word_weight: float
    dropout_lhs: float
    dropout_rhs: float
    subsample: float

    # Loss
    loss: Literal["hinge", "softmax", "warp", "glove"]
    x_max: float
    margin: float
    neg_search_limit: int
    max_neg_samples: int
    batch_size: int
    temperature: float
    step_rule: Literal["starspace", "projected"]
    neg_power: float | None
    batch_negatives: bool

    # Schedule
    lr: float
    term_lr: float
    epoch: int
    adagrad: bool
    max_train_time: float
    validation_patience: int
    update: bool | None
    freeze: Literal["words", "labels", "known", "encoder"] | None
    seed: int


class TableKeywords(TypedDict, total=False):
    """Which columns of a DataFrame or of a table's file are read. A model remembers those that it was trained on."""

    text_column: str | Sequence[str] | None
    label_column: str | None
    label_sep: str | None
    negative_column: str | None
    user_column: str | None
    item_column: str | None
    time_column: str | None
    head_column: str | None
    relation_column: str | None
    tail_column: str | None
    id_column: str | Sequence[str] | None
    table: TableFormat | None
    encoding: str | None


class RunKeywords(TableKeywords, total=False):
    """How `starspy.train` and `Model.test` read their text, use the machine and report."""

    compress_file: Literal["gzip", "none", ""]
    num_gz_file: int
    thread: int | None
    verbose: bool
    debug: bool


class TrainKeywords(SettingKeywords, RunKeywords, total=False):
    """The keywords of `starspy.train`."""

    # Files
    model: StrPath | None
    validation_file: Source | None
    init_model: StrPath | None
    tsv: bool | None

    # Tuning
    preset: Literal["none", "strong"] | None
    autotune: float | None

    # Schedule
    save_every_epoch: bool
    save_temp_model: bool
    resume: bool

    # Scale
    cache_dir: StrPath | None
    ray: str | None
    workers: int
    rounds: int | None
    device: Device


class TestKeywords(ForeignKeywords, RunKeywords, total=False):
    """The keywords of `Model.test`."""

    basedoc: Source | None
    prediction_file: StrPath | None
    k: int | None
    exclude_lhs: bool | None
    hold_out: Literal["random", "last"] | None
    filter_file: StrPath | Sequence[Source]
    per_label: bool


class SearchKeywords(TableKeywords, total=False):
    """The keywords that `Model.predict` and `Model.nearest` share."""

    exclude_lhs: bool | None
    threshold: float | None
    index: StrPath | None
    effort: int
    thread: int | None


class PredictKeywords(SearchKeywords, total=False):
    """The keywords of `Model.predict`."""

    basedoc: Source | Documents | None
    temperature: float
    prob: bool


class NearestKeywords(SearchKeywords, total=False):
    """The keywords of `Model.nearest`."""

    among: Literal["all", "words", "labels"]


class ScoreKeywords(TableKeywords, total=False):
    """The keywords of `Model.score`."""

    prob: bool
    temperature: float
    thread: int | None
