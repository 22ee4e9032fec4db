"""The Python interface. Keywords are the flags in snake_case; docs/flags.md lists them."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice, pairwise
from typing import Any, TypeVar, overload

import numpy as np

from starspy.config.flags import Section
from starspy.config.run import Source
from starspy.config.schema import FOR_TEST, FOREIGN, OPTIONS, SETTINGS, Options, Settings, split
from starspy.errors import InputError, SettingError
from starspy.evaluation.metrics import Metrics, evaluate
from starspy.evaluation.plot import plot
from starspy.formats import loading, saving
from starspy.formats.overrides import check_overrides, with_overrides
from starspy.formats.text_limits import writing_warning
from starspy.model.embeddings import Embeddings
from starspy.retrieval.candidates import Candidates, Documents, answers_for, neighbours_for
from starspy.retrieval.index import build_index
from starspy.retrieval.queries import QueryEncoder
from starspy.retrieval.search import Search, lines_per_block
from starspy.system.arrays import Floats, starts_of
from starspy.system.machine import thread_count
from starspy.system.outputs import check_outputs
from starspy.system.reporting import Console, EpochRecord, Reporter, Warner
from starspy.system.threads import ordered_map
from starspy.text.sources import Block, Input
from starspy.training import job

Path = str | os.PathLike[str]
Match = tuple[str, float]
SEARCH_KEYWORDS = ("k", "exclude_lhs", "threshold", "index", "effort", "thread")
FOR_QUERIES = {name for name, flag in OPTIONS.items() if flag.section == Section.QUERY}
TEST_KEYWORDS = {*FOR_TEST, *FOREIGN, "compress_file", "num_gz_file", "thread", "verbose", "debug"} - {
    "test_file",
    "json",
}
SHORT_TEXT = 1 << 16  # bytes that are answered too soon to be worth a thread
Result = TypeVar("Result")


def train(source: Source, **keywords: Any) -> "Model":
    """Learn from a file, or from an iterable of lines.

    With `model=PATH` it also saves, as the command does. With `verbose=True` it shows its progress.
    """
    settings, options = split(keywords)
    _refuse_unused(keywords.keys() & (FOR_TEST | FOR_QUERIES | {"train_file"}), "train")
    if keywords.get("tsv") and options.model is None:
        raise SettingError("tsv needs model, the file to save to")
    return Model(job.train(source, settings, options, _reporter(options)))


def load(path: Path, **keywords: Any) -> "Model":
    """Open a model from starspy or StarSpace, a .tsv or a .vec. Keywords supply the settings that the file lacks."""
    settings, _ = split(keywords)
    _refuse_unused(keywords.keys() - settings.keys(), "load")
    return Model(loading.load_model(_path(path), settings, Warner()))


class Model:
    """A trained model. It never changes, so threads can share it.

    A query takes many texts and gives a result for each, or takes one string and gives just its result.
    """

    def __init__(self, embeddings: Embeddings) -> None:
        self._model = embeddings
        self._kept: dict[str, Candidates] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._model,)  # The rest is caches.

    def __repr__(self) -> str:
        vocabulary = self._model.vocabulary
        return f"<starspy.Model: {vocabulary.words} words, {vocabulary.labels} labels, dim {self.settings.dim}>"

    @property
    def settings(self) -> Settings:
        return self._model.settings

    @property
    def history(self) -> list[EpochRecord]:
        return [record.copy() for record in self._model.history]

    @cached_property
    def vocabulary(self) -> Sequence[str]:
        """The words, then the labels, in the order of the rows."""
        return tuple(self._model.vocabulary.all_names().as_strings())

    @property
    def words(self) -> Sequence[str]:
        return self.vocabulary[: self._model.vocabulary.words]

    @property
    def labels(self) -> Sequence[str]:
        return self.vocabulary[self._model.vocabulary.words :]

    @property
    def left(self) -> Floats:
        """A read-only view of the input side's matrix, with a row for each entry of `vocabulary`."""
        return self._view(self._model.left)

    @property
    def right(self) -> Floats:
        """The same for the label side."""
        return self._view(self._model.right)

    def _view(self, matrix: Floats) -> Floats:
        view = matrix[: self._model.vocabulary.entries, : self.settings.dim]
        view.flags.writeable = False
        return view

    def embed(self, texts: str | Iterable[str], side: str = "lhs", thread: int | None = None) -> Floats:
        """A vector for each text: zero, if it has no known token."""
        options, dim = Options(side=side, thread=thread), self.settings.dim
        encoder = QueryEncoder(self._model, "rhs" if options.side == "rhs" else "lhs")
        blocks = _answer(encoder.vectors, texts, lines_per_block(self.settings), options)
        vectors: Floats = np.concatenate([np.empty((0, dim), np.float32), *blocks])
        return vectors[0] if isinstance(texts, str) else vectors

    def documents(self, basedoc: Source) -> Documents:
        """Embed documents once, to pass as `basedoc` to many calls of `predict`."""
        return Documents(self._model, Input(basedoc, name="the given basedoc"), thread_count(None))

    @overload
    def predict(self, texts: str, k: int = ..., **keywords: Any) -> list[Match]: ...
    @overload
    def predict(self, texts: Iterable[str], k: int = ..., **keywords: Any) -> list[list[Match]]: ...
    def predict(self, texts: str | Iterable[str], k: int = 5, **keywords: Any) -> list[Match] | list[list[Match]]:
        """The k best labels, or documents.

        Takes `basedoc`, `exclude_lhs`, `prob`, `temperature`, `threshold`, `index`, `effort` and `thread`.
        """
        basedoc = keywords.pop("basedoc", None)
        options = _options({"k": k, **keywords}, "prob", "temperature", *SEARCH_KEYWORDS)
        if "temperature" in keywords and not options.prob:
            raise SettingError("temperature only changes probabilities, so it needs prob=True")
        encoder = QueryEncoder(with_overrides(self._model, keywords), "input")
        if basedoc is None:
            candidates = self._keep("answers", lambda: answers_for(self._model, None, 1))
        else:
            candidates = basedoc if isinstance(basedoc, Documents) else self.documents(basedoc)
            if candidates.model is not self._model:
                raise SettingError("these documents were embedded by another model")
        return self._search(Search(candidates, options, encoder), texts)

    @overload
    def nearest(self, texts: str, k: int = ..., **keywords: Any) -> list[Match]: ...
    @overload
    def nearest(self, texts: Iterable[str], k: int = ..., **keywords: Any) -> list[list[Match]]: ...
    def nearest(self, texts: str | Iterable[str], k: int = 5, **keywords: Any) -> list[Match] | list[list[Match]]:
        """The k nearest words and labels. Takes `among`, `exclude_lhs`, `threshold`, `index`, `effort` and `thread`."""
        options = _options({"k": k, **keywords}, "among", *SEARCH_KEYWORDS)
        candidates = self._keep(options.among, lambda: neighbours_for(self._model, options.among))
        return self._search(Search(candidates, options, QueryEncoder(self._model, "lhs")), texts)

    def _keep(self, key: str, make: Callable[[], Candidates]) -> Candidates:
        if key not in self._kept:
            self._kept[key] = make()
        return self._kept[key]

    def _search(self, search: Search, texts: str | Iterable[str]) -> list[Match] | list[list[Match]]:
        def answer(block: Block) -> list[list[Match]]:
            matches = search(block)
            names = search.candidates.names_of(matches.indices).as_strings()
            return matches.by_line(list(zip(names, matches.scores.tolist(), strict=True)))

        results = list(chain.from_iterable(_answer(answer, texts, search.lines_per_block, search.options)))
        return results[0] if isinstance(texts, str) else results

    def test(self, source: Source, **keywords: Any) -> Metrics:
        """The figures of `starspy test -json true`, on a file or an iterable of lines. Takes that command's flags."""
        settings, options = split(keywords)
        _refuse_unused(keywords.keys() - TEST_KEYWORDS, "test")
        check_overrides(self._model, SETTINGS, settings, SETTINGS)
        model = with_overrides(self._model, settings)
        return evaluate(model, Input(source, options.parts), options, _reporter(options))

    def save(self, path: Path, tsv: bool = False) -> None:
        check_outputs(saving.model_paths(_path(path), tsv), [])
        saving.save_model(self._model, _path(path), tsv, thread_count(None))
        if tsv and (warning := writing_warning(self._model, f"{_path(path)}.tsv")):
            Warner().warn(warning)

    def export(self, path: Path, format: str | None = None) -> None:
        """Write "starspace", "tsv", "vec", "npz" or "projector"."""
        saving.export(self._model, _path(path), OPTIONS["format"].checked(format), thread_count(None), Warner())

    def quantize(self, path: Path, max_size: float | None = None) -> None:
        """Save with a byte for each number, in at most `max_size` MB."""
        saving.save_quantized(self._model, _path(path), OPTIONS["max_size"].checked(max_size))

    def index(self, path: Path, basedoc: Source | None = None) -> None:
        """Build an approximate index, whose path the queries take as `index`."""
        build_index(self._model, _path(path), Options(basedoc=basedoc), Reporter())

    def plot(self, path: Path) -> None:
        plot(self._model, _path(path), Warner())


def _path(path: Path) -> str:
    if not isinstance(path, str | os.PathLike):
        raise SettingError(f"expected the path of a file, not {type(path).__name__}")
    return os.fspath(path)


def _reporter(options: Options) -> Reporter:
    return Console(debug=options.debug) if options.verbose or options.debug else Warner()


def _refuse_unused(names: set[str], call: str) -> None:
    if names:
        raise SettingError(f"{call} has no use for {min(names)}")


def _options(keywords: dict[str, Any], *allowed: str) -> Options:
    options = split(keywords)[1]
    if unused := keywords.keys() - set(allowed):
        cure = "give it to starspy.load" if min(unused) in SETTINGS else f"it takes {', '.join(allowed)}"
        raise SettingError(f"this query has no use for {min(unused)}; {cure}")
    return options


def _answer(
    function: Callable[[Block], Result], texts: str | Iterable[str], most_lines: int, options: Options
) -> Iterator[Result]:
    if isinstance(texts, os.PathLike):
        raise InputError("a query takes texts, not a path; pass the open file")
    blocks = Input([texts] if isinstance(texts, str) else texts).blocks(most_lines)
    first = list(islice(blocks, 2))
    if len(first) == 1 and len(first[0].text) < SHORT_TEXT:
        return map(function, first)
    return ordered_map(function, chain(first, blocks), thread_count(options.thread))
