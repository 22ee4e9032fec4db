"""This module finds the best candidates for each line of a block, exactly or through an index."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from starspy._native import printing
from starspy.config.schema import SETTINGS, Options, Overrides, Settings, with_event_defaults
from starspy.errors import SettingError
from starspy.model.calibration import Calibration
from starspy.model.embeddings import Embeddings
from starspy.model.encoders import encoder_for
from starspy.retrieval.candidates import Candidates
from starspy.retrieval.duplicates import Exclusions
from starspy.retrieval.explanations import Explanations, explain
from starspy.retrieval.queries import Queries, QueryEmbedder
from starspy.retrieval.query_keys import own_parts
from starspy.retrieval.scorer import Scorer
from starspy.system.arrays import Floats, Indices, row_width, rows_per_block, starts_of
from starspy.system.reporting import Reporter
from starspy.text.lines import Block

BLOCK_WORK = 1 << 32  # This many multiplications take a few hundredths of a second.
TYPICAL_WORDS = 20
BLOCK_MATCHES = 1 << 18
NETWORK_LINES = 1024


class Matches(NamedTuple):
    """These are the matches of a block's lines, line after line. `counts` says how many each line has."""

    counts: Indices
    indices: Indices
    scores: Floats
    explanations: Explanations | None = None

    def by_line[Item](self, items: list[Item]) -> list[list[Item]]:
        """Cut a list with an item for each match into a list for each line."""
        return [items[start:end] for start, end in pairwise(starts_of(self.counts).tolist())]


def lines_per_block(settings: Settings, candidates: int = 1, k: int = 1) -> int:
    """Return a block size that keeps the matrix products efficient, the threads busy and memory bounded."""
    encoder = encoder_for(settings)
    if encoder.is_network:  # It sorts a block's texts by length, and wastes less on padding among many.
        return max(1, min(NETWORK_LINES, BLOCK_MATCHES // min(k, candidates)))
    rows_read = candidates + TYPICAL_WORDS * encoder.parameter_rows
    by_work = max(128, BLOCK_WORK // (rows_read * row_width(settings.dim)))
    return max(1, min(by_work, BLOCK_MATCHES // min(k, candidates), rows_per_block(settings.dim)))


class Search:
    """A search finds the best candidates for each line, as `nearest` and `predict` give them."""

    def __init__(
        self, candidates: Candidates, options: Options, embedder: QueryEmbedder, calibration: Calibration | None = None
    ) -> None:
        """Set up a search, which gives probabilities if it has a `calibration`."""
        options = with_event_defaults(options, candidates.model.settings)
        self.model, self.candidates, self.options, self.embedder = candidates.model, candidates, options, embedder
        self.lines_per_block = lines_per_block(self.model.settings, len(candidates), options.best)
        self._scorer, self._index = Scorer(candidates), None
        self._calibration = calibration
        if options.index is None and options.effort != Options.effort:
            raise SettingError("-effort needs -index; exact search takes no shortcuts")
        if options.index is not None:
            from starspy.retrieval.index import Index

            if options.prob:
                raise SettingError("-prob needs the scores of all candidates, so it cannot use -index")
            key = options.index, options.effort
            self._index = candidates.indexes[key] = candidates.indexes.get(key) or Index(
                options.index, candidates, options.effort
            )

    def __call__(self, block: Block) -> Matches:
        model, options, calibration, excluded = self.model, self.options, self._calibration, None
        queries = self.embedder(block, options.explain, self._scorer)
        if options.exclude_lhs:
            excluded = _own_items(self.candidates, queries)
        if self._index:
            indices, scores = self._index.search(queries.vectors, options.best, excluded, queries.features)
            shown = scores
        else:
            inverse_temperature = calibration.inverse_temperature if calibration else 0
            indices, scores, _, totals = self._scorer.rank(
                queries.vectors,
                max(options.best, 2 if calibration else 1),
                excluded,
                None,
                inverse_temperature,
                queries.features,
            )
            ranks = np.arange(1, scores.shape[1] + 1)
            shown = calibration.probabilities(scores, ranks, scores, totals) if calibration else scores
            indices[:, options.best :] = -1
        found = (indices >= 0) & queries.known[:, None]
        if options.threshold is not None:
            found[found] = printing.as_printed(shown[found]) >= options.threshold
        explanations = None
        if options.explain:
            explanations = explain(self._scorer, queries, np.nonzero(found)[0], indices[found])
        model.check_unchanged()
        return Matches(found.sum(axis=1), indices[found], shown[found], explanations)


def _own_items(candidates: Candidates, queries: Queries) -> Exclusions:
    excluded = Exclusions(candidates.duplicates, len(queries.vectors))
    excluded.add_bags(own_parts(queries.encoded.corpus))
    return excluded


def all_probabilities(candidates: Candidates, calibration: Calibration, block: Block) -> Floats:
    """Return a row for each line with the probability of every candidate, or with zeros if it gets no answer."""
    model, scorer, scores = candidates.model, Scorer(candidates), np.empty((block.lines, len(candidates)), np.float32)
    queries, excluded = QueryEmbedder(model, "input")(block, scorer=scorer), None
    if with_event_defaults(Options(), model.settings).exclude_lhs:
        excluded = _own_items(candidates, queries)
    best = scorer.rank(queries.vectors, 2, excluded, None, calibration.inverse_temperature, queries.features, scores)
    if calibration.each:
        ranks: Indices = np.argsort(np.argsort(-scores, kind="stable")) + 1
    else:  # Only the first rank matters.
        ranks = 2 - (np.arange(len(candidates)) == best.indices[:, :1])
    chances: Floats = calibration.probabilities(scores, ranks, best.scores, best.log_totals) * queries.known[:, None]
    return chances


def calibration_for(model: Embeddings, overrides: Overrides, report: Reporter) -> Calibration:
    """Return what gives the model's probabilities: a given -temperature, or else its own calibration."""
    if "temperature" in overrides:
        return Calibration(1 / SETTINGS["temperature"].checked(overrides["temperature"]))
    if not model.calibration:
        path = model.vocabulary.origin
        report.warn(
            f"{path} is not calibrated, so its probabilities may be far off; "
            "run starspy calibrate MODEL FILE, on labelled lines that it was not trained on"
        )
    return model.calibration or Calibration(1 / model.settings.temperature)
