"""The calls that learn, open and use a sequence to sequence model."""

from collections.abc import Sequence
from typing import Literal, TypedDict, Unpack, cast, overload

from starspy.api.arguments import check_keywords, check_path, pair_lines, query_options, reporter_for
from starspy.api.batching import open_queries
from starspy.api.keywords import Device, StrPath, TableFormat
from starspy.config.run import Source
from starspy.config.schema import Options, Settings
from starspy.formats.saving import save_model
from starspy.model.embeddings import Embeddings
from starspy.seq2seq import job
from starspy.seq2seq.generation import BLOCK_LINES, Generator, Scores, Target, evaluate, open_translator
from starspy.system.outputs import check_outputs
from starspy.system.reporting import EpochRecord, Warner
from starspy.text.inputs import Wanted, open_only_input
from starspy.text.sources import block_of

Pairs = Source | list[tuple[str, str]]


class ColumnKeywords(TypedDict, total=False):
    """Which columns of a table hold the source and the target."""

    text_column: str | Sequence[str] | None
    label_column: str | None
    id_column: str | None
    table: TableFormat | None
    encoding: str | None


class SearchKeywords(ColumnKeywords, total=False):
    """The keywords of `Seq2Seq.generate`, `Seq2Seq.best` and `Seq2Seq.test`."""

    beam: int
    length_penalty: float
    max_length: int | None
    thread: int | None


class TrainKeywords(ColumnKeywords, total=False):
    """The keywords of `starspy.seq2seq.train`."""

    model: StrPath | None
    validation_file: Source | None
    tokenizer: Literal["whitespace", "words"]
    subwords: int
    min_count: int
    dim: int
    layers: int
    heads: int
    dropout_hidden: float
    warmup: float
    architecture: Literal["lstm", "transformer"]
    attention: Literal["dot", "multiplicative", "additive"]
    copy: bool
    label_smoothing: float
    average: int
    batch_size: int
    lr: float
    term_lr: float
    epoch: int
    max_train_time: float
    validation_patience: int
    seed: int
    save_every_epoch: bool
    save_temp_model: bool
    resume: bool
    thread: int | None
    device: Device
    verbose: bool
    debug: bool


class Seq2Seq:
    """A trained model that writes a target for each source. Its calls take one string, many, or a table."""

    def __init__(self, model: Embeddings) -> None:
        self._model = model

    @property
    def settings(self) -> Settings:
        """The settings that the model was trained with."""
        return self._model.settings

    @property
    def history(self) -> list[EpochRecord]:
        """A dict for each epoch of training."""
        return [record.copy() for record in self._model.history]

    @overload
    def generate(self, sources: str, **keywords: Unpack[SearchKeywords]) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def generate(self, sources: Source, **keywords: Unpack[SearchKeywords]) -> list[str]: ...
    def generate(self, sources: Source, **keywords: Unpack[SearchKeywords]) -> str | list[str]:
        """Return the best target of each source, which is "" for a blank one. The keywords are the command's flags."""
        texts = [targets[0].text if targets else "" for targets in self._targets(sources, 1, keywords)]
        return texts[0] if isinstance(sources, str) else texts

    @overload
    def best(self, sources: str, k: int = 5, **keywords: Unpack[SearchKeywords]) -> list[Target]: ...  # type: ignore[overload-overlap]
    @overload
    def best(self, sources: Source, k: int = 5, **keywords: Unpack[SearchKeywords]) -> list[list[Target]]: ...
    def best(
        self, sources: Source, k: int = 5, **keywords: Unpack[SearchKeywords]
    ) -> list[Target] | list[list[Target]]:
        """Return the `k` best targets of each source, each with its text, score, tokens and alignment."""
        targets = self._targets(sources, k, keywords)
        return targets[0] if isinstance(sources, str) else targets

    def test(self, pairs: Pairs, **keywords: Unpack[SearchKeywords]) -> Scores:
        """Return "bleu", "perplexity", "exact" and "examples" for pairs in any form that `train` takes."""
        options = query_options(keywords, SearchKeywords)
        source = open_only_input(Wanted(_as_source(pairs), "examples"), self.settings, options)
        return evaluate(self._model, source, options, Warner())

    def save(self, path: StrPath) -> None:
        """Write the whole model to a file that `starspy.seq2seq.load` opens."""
        check_outputs([path := check_path(path)], [])
        save_model(self._model, path, False, 1)

    def _targets(self, sources: Source, k: int, keywords: SearchKeywords) -> list[list[Target]]:
        options = query_options(keywords, SearchKeywords, k=k)
        source, generator = open_queries(sources, self.settings, options)[0], Generator(self._model, options)
        blocks = [block_of(source)] if isinstance(source, str) else source.blocks(BLOCK_LINES)
        targets = [answer.targets for block in blocks for answer in generator(block)]
        for warning in generator.warnings():
            Warner().warn(warning)
        return targets


def train(pairs: Pairs, **keywords: Unpack[TrainKeywords]) -> Seq2Seq:
    """Learn from a file of `source<TAB>target` lines, such lines, a list of tuples, or two columns of a table.

    The keywords are the flags of `starspy seq2seq train`, in snake_case. With `model=PATH` the model is saved too.
    """
    settings, options = check_keywords("train", keywords, TrainKeywords)
    return Seq2Seq(job.train(_as_source(pairs), settings, options, reporter_for(options)))


def load(path: StrPath, device: Device = "cpu") -> Seq2Seq:
    """Open a saved model, to run on the CPU or, with "cuda", on a GPU."""
    return Seq2Seq(open_translator(check_path(path), Options(device=device)))


def _as_source(pairs: Pairs) -> Source:
    """Turn a list of tuples into lines."""
    is_tuples = isinstance(pairs, list) and any(isinstance(pair, tuple | list) for pair in pairs[:1])
    return pair_lines(cast(list[tuple[str, str]], pairs)) if is_tuples else cast(Source, pairs)
