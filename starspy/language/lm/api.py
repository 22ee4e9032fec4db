"""The calls that learn, open and use a language model."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import Literal, TypedDict, Unpack, overload

from starspy.api.arguments import check_keywords, check_path, query_options, reporter_for
from starspy.api.batching import map_blocks, open_queries
from starspy.api.keywords import StrPath, TableFormat
from starspy.config.run import Source
from starspy.config.schema import Options
from starspy.language.lines import open_text
from starspy.language.lm import files
from starspy.language.lm.model import Model
from starspy.language.lm.scoring import BLOCK_LINES, LineScore, Scores, evaluate, next_words, score_lines
from starspy.system.machine import thread_count
from starspy.system.outputs import check_outputs
from starspy.text.lines import Block

Suggestions = list[tuple[str, float]]


class QueryKeywords(TypedDict, total=False):
    """The keywords of a language model's queries."""

    text_column: str | Sequence[str] | None
    table: TableFormat | None
    encoding: str | None
    thread: int | None


class TextKeywords(TypedDict, total=False):
    """How a text is cut into words."""

    tokenizer: Literal["whitespace", "words"]
    normalize_text: bool


class TrainKeywords(QueryKeywords, TextKeywords, total=False):
    """The keywords of `starspy.language.lm.train`."""

    model: StrPath | None
    order: int
    smoothing: Literal["none", "add", "interpolated", "kneser-ney"]
    add_k: float | None
    weights: str | Sequence[float] | None
    validation_file: Source | None
    min_count: int
    cache_dir: StrPath | None
    verbose: bool


class LanguageModel:
    """An n-gram model of sentences. Its calls take one string, many, or a table."""

    def __init__(self, model: Model, path: str | None = None) -> None:
        self._model, self._paths = model, [path] if path else []

    @property
    def order(self) -> int:
        """The number of words in its longest n-grams."""
        return len(self._model.tables)

    @overload
    def score(self, sentences: str, **keywords: Unpack[QueryKeywords]) -> LineScore: ...  # type: ignore[overload-overlap]
    @overload
    def score(self, sentences: Source, **keywords: Unpack[QueryKeywords]) -> list[LineScore]: ...
    def score(self, sentences: Source, **keywords: Unpack[QueryKeywords]) -> LineScore | list[LineScore]:
        """Return each sentence's `log10` probability, its `perplexity`, and its number of `unknown` words."""

        def answer(block: Block) -> list[LineScore]:
            return list(map(LineScore, *(each.tolist() for each in score_lines(self._model, block)), strict=True))

        return self._answers(answer, sentences, query_options(keywords, QueryKeywords))

    @overload
    def next(self, starts: str, k: int = 5, **keywords: Unpack[QueryKeywords]) -> Suggestions: ...  # type: ignore[overload-overlap]
    @overload
    def next(self, starts: Source, k: int = 5, **keywords: Unpack[QueryKeywords]) -> list[Suggestions]: ...
    def next(self, starts: Source, k: int = 5, **keywords: Unpack[QueryKeywords]) -> Suggestions | list[Suggestions]:
        """Return the `k` likeliest words after each start of a sentence, with their probabilities. "</s>" ends it."""
        options = query_options(keywords, QueryKeywords, k=k)
        return self._answers(partial(next_words, self._model, k=k), starts, options)

    def test(self, text: Source, **keywords: Unpack[QueryKeywords]) -> Scores:
        """Return "perplexity", "perplexity_known" and the counts behind them, for a file, its lines or a table."""
        options = query_options(keywords, QueryKeywords)
        source = open_text(text, self._model.settings, options)
        return evaluate(self._model, source, thread_count(options.thread))

    def save(self, path: StrPath) -> None:
        """Write the model to a file that `load` maps."""
        check_outputs([path := check_path(path)], [])
        files.save(self._model, path)

    def export(self, path: StrPath) -> None:
        """Write the model as ARPA text, which other programs read."""
        check_outputs([path := check_path(path)], self._paths)
        files.export(self._model, path, thread_count(None))

    def _answers[Item](
        self, answer: Callable[[Block], list[Item]], texts: Source, options: Options
    ) -> Item | list[Item]:
        source = open_queries(texts, self._model.settings, options)[0]
        answers = list(chain.from_iterable(map_blocks(answer, source, BLOCK_LINES, options.thread)))
        return answers[0] if isinstance(texts, str) else answers


def train(text: Source, **keywords: Unpack[TrainKeywords]) -> LanguageModel:
    """Learn from a file with a sentence on each line, from such lines themselves, or from a column of a table.

    The keywords are the flags of `starspy lm train`, in snake_case. With `model=PATH` the model is saved too.
    """
    from starspy.language.lm import job

    settings, options = check_keywords("train", keywords, TrainKeywords)
    return LanguageModel(job.train(text, settings, options, reporter_for(options)))


def load(path: StrPath, **keywords: Unpack[TextKeywords]) -> LanguageModel:
    """Open a saved model, or an ARPA file. For that, the keywords say how a text is cut into words."""
    path = check_path(path)
    return LanguageModel(files.open_model(path, check_keywords("load", keywords, TextKeywords)[0]), path)
