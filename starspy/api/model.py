"""The trained model, as a Python program sees it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Literal, Unpack, cast, overload

import numpy as np

from starspy._native.single import SingleEmbedder, SinglePredictor
from starspy.api.arguments import check_keywords, check_path, pair_lines, query_options, reporter_for, with_labels
from starspy.api.batching import answers_of, map_blocks, open_queries
from starspy.api.docstrings import lists_keywords
from starspy.api.keywords import (
    ExportFormat,
    NearestKeywords,
    PredictKeywords,
    ScoreKeywords,
    Side,
    StrPath,
    TableKeywords,
    TestKeywords,
)
from starspy.api.results import Answers, ExplainedMatch, Match, Metrics
from starspy.config.run import Frame, Source
from starspy.config.schema import OPTIONS, SETTINGS, Options, Settings
from starspy.errors import SettingError
from starspy.evaluation.calibration import calibrate
from starspy.evaluation.metrics import evaluate
from starspy.evaluation.plot import plot
from starspy.formats import saving
from starspy.formats.overrides import check_overrides, with_overrides
from starspy.formats.text_limits import writing_warning
from starspy.model.calibration import Calibration
from starspy.model.embeddings import Embeddings
from starspy.model.rows import Rows
from starspy.retrieval.candidates import Candidates, Documents, answers_for, neighbours_for
from starspy.retrieval.index import build_index
from starspy.retrieval.pairs import PairScorer
from starspy.retrieval.queries import QueryEmbedder
from starspy.retrieval.search import Search, all_probabilities, calibration_for, lines_per_block
from starspy.retrieval.single import single_embedder, single_predictor
from starspy.system.arrays import Floats
from starspy.system.machine import thread_count
from starspy.system.outputs import check_outputs
from starspy.system.reporting import EpochRecord, Reporter, Warner
from starspy.text.inputs import Wanted, basedoc_of, open_only_input


class Model:
    """A trained model, from `starspy.train` or `starspy.load`. It never changes, so threads can share it.

    A query takes many texts and gives a result for each, or takes one string and gives just its result. A string is
    one text, whatever line ends it holds. Many texts in one call are faster than a call for each. They can be a
    table too: a DataFrame, or the `Path` of a file. For a table of events, each user gets a result.

    The methods' examples go on from this one.

    Example:
        >>> import starspy
        >>> posts = ["fresh bread from the oven #baking", "a bright moon in the sky #astronomy"] * 100
        >>> model = starspy.train(posts, label="#", preset="strong", dim=20, epoch=10)
        >>> model.labels, model.settings.dim, len(model.history)
        (('#baking', '#astronomy'), 20, 10)
    """

    def __init__(self, embeddings: Embeddings) -> None:
        self._model = embeddings
        self._candidates: dict[str, Candidates] = {}
        self._views: dict[int, Floats] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._model,)  # The other attributes are caches.

    def __repr__(self) -> str:
        vocabulary = self._model.vocabulary
        return f"<starspy.Model: {vocabulary.words} words, {vocabulary.labels} labels, dim {self.settings.dim}>"

    @property
    def settings(self) -> Settings:
        """The settings that the model was trained with, as attributes that are named like the keywords."""
        return self._model.settings

    @property
    def history(self) -> list[EpochRecord]:
        """A dict for each epoch of training, with its `epoch`, `loss`, `examples` and any `validation_loss`."""
        return [record.copy() for record in self._model.history]

    @cached_property
    def vocabulary(self) -> Sequence[str]:
        """The words, then the labels, in the order of the matrices' rows."""
        self._model.check_unchanged()
        return tuple(self._model.names_of().as_strings())

    @property
    def words(self) -> Sequence[str]:
        """The words of the vocabulary, in the order of their rows."""
        return self.vocabulary[: self._model.vocabulary.words]

    @property
    def labels(self) -> Sequence[str]:
        """The labels of the vocabulary, in the order of their rows. Those of a table have no prefix."""
        return self.vocabulary[self._model.vocabulary.words :]

    @property
    def left(self) -> Floats:
        """A read-only view of the matrix that embeds inputs, with a row for each entry of `vocabulary`."""
        return self._view(self._model.left)

    @property
    def right(self) -> Floats:
        """A read-only view of the matrix that embeds labels and documents. With `share_emb`, it equals `left`."""
        return self._view(self._model.right)

    def embed(
        self, texts: Source, side: Side = "lhs", thread: int | None = None, **columns: Unpack[TableKeywords]
    ) -> Floats:
        """Turn texts into vectors.

        Args:
            texts: One text, or many.
            side: "lhs" embeds a text as an input, and "rhs" as a label or document.
            thread: How many threads to use; by default, one for each usable core.
            **columns: For a table, the columns to read, if they are not the model's own.

        Returns:
            A float32 array with a row for each text, or one string's vector. A text with no known token gives zeros.

        Raises:
            InputError: The texts are not strings.
            SettingError: `side` or `thread` has a wrong value.

        Example:
            >>> model.embed(["fresh bread", "a clear sky"]).shape
            (2, 20)
            >>> model.embed("fresh bread").shape
            (20,)
        """
        if type(texts) is str and (single := self._single_embedder):
            is_plain = side == "lhs" and thread is None and not columns
            if is_plain and (vector := single.embed(texts)) is not None:
                return vector
        options, dim = query_options(columns, TableKeywords, side=side, thread=thread), self.settings.dim
        embedder = QueryEmbedder(self._model, "rhs" if options.side == "rhs" else "lhs")
        source, _ = open_queries(texts, self.settings, options)
        blocks = map_blocks(embedder.vectors, source, lines_per_block(self.settings), options.thread)
        vectors = np.concatenate([np.empty((0, dim), np.float32), *blocks])
        return vectors[0] if isinstance(texts, str) else vectors

    def documents(self, basedoc: Source, **columns: Unpack[TableKeywords]) -> Documents:
        """Embed documents once, so that many calls of `predict` can rank them.

        Args:
            basedoc: The path of a file with a document on each line, the documents themselves, or a table.
            **columns: For a table, the columns to read. With `id_column`, a match is named by its id.

        Returns:
            The embedded documents, to pass to this model's `predict` as `basedoc`.

        Raises:
            InputError: The documents cannot be read, or have no token that the model knows.

        Example:
            >>> documents = model.documents(["all about #baking", "all about #astronomy"])
            >>> [name for name, score in model.predict("a bright moon", k=1, basedoc=documents)]
            ['all about #astronomy']
        """
        options = query_options(columns, TableKeywords, basedoc=basedoc)
        return Documents(self._model, open_only_input(basedoc_of(options), self.settings, options), thread_count(None))

    # A string is also an iterable of strings, so the overloads overlap. The first that fits is the one that holds.
    @overload
    def predict(  # type: ignore[overload-overlap]
        self, texts: str, k: int = 5, explain: Literal[False] = False, **keywords: Unpack[PredictKeywords]
    ) -> list[Match]: ...
    @overload
    def predict(  # type: ignore[overload-overlap]
        self, texts: str, k: int = 5, *, explain: Literal[True], **keywords: Unpack[PredictKeywords]
    ) -> list[ExplainedMatch]: ...
    @overload
    def predict(
        self, texts: Source, k: int = 5, explain: Literal[False] = False, **keywords: Unpack[PredictKeywords]
    ) -> Answers[Match]: ...
    @overload
    def predict(
        self, texts: Source, k: int = 5, *, explain: Literal[True], **keywords: Unpack[PredictKeywords]
    ) -> Answers[ExplainedMatch]: ...
    @lists_keywords(PredictKeywords)
    def predict(
        self, texts: Source, k: int = 5, explain: bool = False, **keywords: Unpack[PredictKeywords]
    ) -> list[Any]:
        """Find the labels, or the documents, that best suit each text.

        Args:
            texts: One text, or many.
            k: How many matches a text gets at most.
            explain: Whether each match also has a list of `(token, weight)`: what most raised and lowered its score.
            **keywords: The flags of `starspy predict`. `basedoc` may also be the result of `documents`.

        Returns:
            For each text, a list of `(name, score)`, best first. A text with no known token has no matches.

        Raises:
            InputError: The texts are not strings, or `basedoc` cannot be read.
            ModelError: The model has no labels and `basedoc` is not given, or `index` does not fit the model.
            SettingError: A keyword is unknown or has a wrong value.

        Example:
            >>> [name for name, score in model.predict("fresh bread")]
            ['#baking', '#astronomy']
            >>> [matches[0][0] for matches in model.predict(["fresh bread", "a clear sky"])]
            ['#baking', '#astronomy']
        """
        if type(texts) is str and explain is False and (single := self._single_predictor):
            prob = keywords.get("prob") is True and self._model.calibration is not None
            is_plain = not keywords or (len(keywords) == 1 and keywords.get("prob") is prob)
            if is_plain and (matches := single.predict(texts, k, prob)) is not None:
                return matches
        embedded = keywords.pop("basedoc") if isinstance(keywords.get("basedoc"), Documents) else None
        options = query_options(keywords, PredictKeywords, k=k, explain=explain)
        source, basedoc = open_queries(texts, self.settings, options)
        candidates: Candidates
        if isinstance(embedded, Documents):
            if (candidates := embedded).model is not self._model:
                raise SettingError("these documents were embedded by another model")
        elif basedoc:
            candidates = Documents(self._model, basedoc, thread_count(options.thread))
        else:
            candidates = self._cached_candidates("answers", lambda: answers_for(self._model, None, 1))
        search = Search(candidates, options, QueryEmbedder(self._model, "input"), self._calibration(keywords, options))
        answers = answers_of(search, source)
        return answers[0] if isinstance(texts, str) else answers

    def probabilities(self, texts: Source, thread: int | None = None, **columns: Unpack[TableKeywords]) -> Floats:
        """Give the probability of every label for each text, far faster than `predict` can list them all.

        Args:
            texts: One text, or many.
            thread: How many threads to use; by default, one for each usable core.
            **columns: For a table, the columns to read, if they are not the model's own.

        Returns:
            A float32 array with a row for each text, in the order of `labels`. A text with no known token gives zeros.

        Raises:
            InputError: The texts are not strings.
            ModelError: The model has no labels.

        Example:
            >>> model.probabilities(["fresh bread", "a clear sky"]).argmax(axis=1).tolist()
            [0, 1]
        """
        options = query_options(columns, TableKeywords, thread=thread)
        source, _ = open_queries(texts, self.settings, options)
        labels = self._cached_candidates("answers", lambda: answers_for(self._model, None, 1))
        answer = partial(all_probabilities, labels, calibration_for(self._model, {}, Warner()))
        blocks = map_blocks(answer, source, lines_per_block(self.settings, len(labels), len(labels)), options.thread)
        rows = np.concatenate([np.empty((0, len(labels)), np.float32), *blocks])
        return rows[0] if isinstance(texts, str) else rows

    @overload
    def nearest(self, texts: str, k: int = 5, **keywords: Unpack[NearestKeywords]) -> list[Match]: ...  # type: ignore[overload-overlap]
    @overload
    def nearest(self, texts: Source, k: int = 5, **keywords: Unpack[NearestKeywords]) -> Answers[Match]: ...
    @lists_keywords(NearestKeywords)
    def nearest(self, texts: Source, k: int = 5, **keywords: Unpack[NearestKeywords]) -> list[Any]:
        """Find the words and labels whose vectors are most like each text's.

        Args:
            texts: One text, or many.
            k: How many matches a text gets at most.
            **keywords: The flags of `starspy nearest`.

        Returns:
            For each text, a list of `(name, score)`, best first. A text with no known token has no matches.

        Raises:
            InputError: The texts are not strings.
            ModelError: The model has no entries of the kind that `among` names, or `index` does not fit the model.
            SettingError: A keyword is unknown or has a wrong value.

        Example:
            >>> [(name, round(score, 2)) for name, score in model.nearest("moon", k=1, among="words")]
            [('moon', 1.0)]
        """
        options = query_options(keywords, NearestKeywords, k=k)
        candidates = self._cached_candidates(options.among, lambda: neighbours_for(self._model, options.among))
        source, _ = open_queries(texts, self.settings, options)
        answers = answers_of(Search(candidates, options, QueryEmbedder(self._model, "lhs")), source)
        return answers[0] if isinstance(texts, str) else answers

    @lists_keywords(ScoreKeywords)
    def score(self, pairs: Iterable[tuple[str, str]] | Frame, **keywords: Unpack[ScoreKeywords]) -> Floats:
        """Score given pairs, as `predict` would.

        Args:
            pairs: Each is a text, and a label or another text. A table has a pair in each row.
            **keywords: The flags of `starspy score`.

        Returns:
            A float32 array with the score of each pair, or NaN if the model knows nothing of one of its sides.

        Raises:
            InputError: The pairs are not two strings each.
            SettingError: A keyword is unknown or has a wrong value.

        Example:
            >>> right, wrong = model.score([("fresh bread", "#baking"), ("fresh bread", "#astronomy")])
            >>> bool(right > wrong)
            True
        """
        options = query_options(keywords, ScoreKeywords)
        source, _ = open_queries(pair_lines(pairs), self.settings, options, "pairs")
        scorer = PairScorer(self._model, self._calibration(keywords, options))
        blocks = map_blocks(scorer, source, scorer.lines_per_block, options.thread)
        return np.concatenate([np.empty(0, np.float32), *blocks])

    def calibrate(
        self, source: Source, labels: Iterable[object] | None = None, **columns: Unpack[TableKeywords]
    ) -> Model:
        """Fit the probabilities of `prob=True` to lines that the model was not trained on.

        Args:
            source: Lines or a table with their answers, as for `test`.
            labels: A label or a list of labels for each text of `source`.
            **columns: For a table, the columns to read, if they are not the model's own.

        Returns:
            A model with the same vectors and the new calibration.

        Raises:
            InputError: The lines cannot be read, or none has a known answer.

        Example:
            >>> model.calibrate(["bread #baking", "moon #astronomy"] * 100).predict("bread", prob=True)[0][1] > 0.9
            True
        """
        options = query_options(columns, TableKeywords)
        lines = open_only_input(Wanted(with_labels(source, labels), "examples"), self.settings, options)
        return Model(replace(self._model, calibration=calibrate(self._model, lines, None, Warner())))

    @lists_keywords(TestKeywords)
    def test(self, source: Source, labels: Iterable[object] | None = None, **keywords: Unpack[TestKeywords]) -> Metrics:
        """Measure how highly the model ranks the right answers of some lines.

        Args:
            source: The path of a file, or the lines themselves, in the form of the training text; or a table.
            labels: A label or a list of labels for each text of `source`.
            **keywords: The flags of `starspy test`.

        Returns:
            A dict of figures, such as "hit@1" and "mrr". `help(starspy.Metrics)` explains them all.

        Raises:
            InputError: The lines cannot be read, or none has an answer.
            ModelError: The model has nothing to rank, or was trained in mode 5, which has no test.
            OutputError: `prediction_file` cannot be written.
            SettingError: A keyword is unknown, has a wrong value, or contradicts the model.

        Example:
            >>> metrics = model.test(["bread #baking", "moon #astronomy"], k=1, per_label=True)
            >>> metrics["hit@1"], metrics["recall@1"], metrics["per_label"]["#baking"]["support"]
            (1.0, 1.0, 1)
        """
        settings, options = check_keywords("test", keywords, TestKeywords)
        check_overrides(self._model, SETTINGS, settings, SETTINGS)
        model = with_overrides(self._model, settings)
        return cast(Metrics, evaluate(model, with_labels(source, labels), options, reporter_for(options)))

    def save(self, path: StrPath, tsv: bool = False) -> None:
        """Write the whole model to a file that `starspy.load` opens.

        Args:
            path: The file to write. An old one is replaced only when the new one is complete.
            tsv: Whether to write the vectors as text too, to the same path with ".tsv" added.

        Raises:
            OutputError: A file cannot be written.

        Example:
            >>> model.save("tags.model")
            >>> starspy.load("tags.model")
            <starspy.Model: 10 words, 2 labels, dim 20>
        """
        path = check_path(path)
        check_outputs(saving.model_paths(path, tsv), [])
        saving.save_model(self._model, path, tsv, thread_count(None))
        if tsv and (warning := writing_warning(self._model, f"{path}.tsv")):
            Warner().warn(warning)

    def export(self, path: StrPath, format: ExportFormat | None = None) -> None:
        """Write the model for another program.

        Args:
            path: The file to write or, for TensorBoard's projector, the folder.
            format: "starspace", "tsv", "vec", "npz" or "projector". By default, the path's ending says which.

        Raises:
            ModelError: StarSpace's format cannot hold this model.
            OutputError: A file cannot be written.
            SettingError: The format is unknown, or is not given and the path does not show it.

        Example:
            >>> from pathlib import Path
            >>> model.export("tags.vec")
            >>> Path("tags.vec").read_text().splitlines()[0]
            '12 20'
        """
        saving.export(self._model, check_path(path), OPTIONS["format"].checked(format), thread_count(None), Warner())

    def quantize(self, path: StrPath, max_size: float | None = None) -> None:
        """Write a smaller copy of the model, with one byte for each number.

        Args:
            path: The file to write, which `starspy.load` opens.
            max_size: The most megabytes that the file may take. The least useful rows are dropped until it fits.

        Raises:
            OutputError: The file cannot be written.
            SettingError: `max_size` has a wrong value.

        Example:
            >>> model.quantize("small.model", max_size=1)
            >>> starspy.load("small.model").predict("fresh bread")[0][0]
            '#baking'
        """
        saving.save_quantized(self._model, check_path(path), OPTIONS["max_size"].checked(max_size))

    def index(self, path: StrPath, basedoc: Source | None = None, **columns: Unpack[TableKeywords]) -> None:
        """Build an index with which `predict` and `nearest` search many candidates fast, but approximately.

        Args:
            path: The file to write, which the queries take as `index`.
            basedoc: The documents to index, as a path or as lines. By default, the words and labels are indexed.
            **columns: For a table, the columns to read, if they are not the model's own.

        Raises:
            InputError: The documents cannot be read.
            OutputError: The file cannot be written.
            StarspyError: The `index` extra is not installed.

        Example:
            >>> model.index("tags.index")
            >>> model.predict("fresh bread", index="tags.index")[0][0]
            '#baking'
        """
        build_index(self._model, check_path(path), query_options(columns, TableKeywords, basedoc=basedoc), Reporter())

    def plot(self, path: StrPath) -> None:
        """Draw the loss of each epoch, and a map on which similar labels and frequent words lie close.

        Args:
            path: The picture to write, whose name ends in .png, .svg or .pdf.

        Raises:
            OutputError: The file cannot be written.
            SettingError: The name has another ending.
            StarspyError: The `plot` extra is not installed.

        Example:
            >>> model.plot("tags.svg")
        """
        plot(self._model, check_path(path), Warner())

    @cached_property
    def _single_embedder(self) -> SingleEmbedder | None:
        return single_embedder(self._model)

    @cached_property
    def _single_predictor(self) -> SinglePredictor | None:
        return single_predictor(self._model, self._single_embedder)

    def _view(self, matrix: Rows) -> Floats:
        """Return a read-only view of the rows of the words and labels, without their padding."""
        self._model.check_unchanged()
        if (view := self._views.get(id(matrix))) is None:  # A quantized matrix is unpacked only once.
            view = self._views[id(matrix)] = matrix[: self._model.vocabulary.entries][:, : self.settings.dim]
            view.flags.writeable = False
        return view

    def _calibration(self, keywords: Mapping[str, Any], options: Options) -> Calibration | None:
        """Return what turns a query's scores into probabilities, if it asks for those."""
        if "temperature" in keywords and not options.prob:
            raise SettingError("temperature only changes probabilities, so it needs prob=True")
        return calibration_for(self._model, keywords, Warner()) if options.prob else None

    def _cached_candidates(self, key: str, make: Callable[[], Candidates]) -> Candidates:
        if key not in self._candidates:
            self._candidates[key] = make()
        return self._candidates[key]
