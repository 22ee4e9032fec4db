"""This module scores given pairs of a query and an answer, for `score`."""

import threading

import numpy as np

from starspy._native.assembly import BLANK
from starspy.errors import InputError, ModelError, counted
from starspy.model.calibration import Calibration
from starspy.model.embeddings import Embeddings
from starspy.retrieval.candidates import Entries
from starspy.retrieval.queries import Queries, QueryEmbedder
from starspy.retrieval.scorer import Scorer, score_bags
from starspy.retrieval.search import lines_per_block
from starspy.system.arrays import Floats, Mask
from starspy.text.corpus import Bags
from starspy.text.labels import with_label_tokens
from starspy.text.line_stats import LineCount
from starspy.text.lines import Block


class PairScorer:
    """This scores lines of the form left<TAB>right as `predict` would, on any number of threads."""

    def __init__(self, model: Embeddings, calibration: Calibration | None = None) -> None:
        """With a `calibration`, the right sides must be labels, and get their probabilities."""
        if calibration and model.settings.documents:
            raise ModelError("a document has a probability only among others; use predict with -basedoc")
        self._model, self._calibration, self._embedder = model, calibration, QueryEmbedder(model, "input")
        self._labels = Scorer(Entries(model, "right", "labels")) if model.vocabulary.labels else None
        self._unknown, self._lock = LineCount(), threading.Lock()
        # Only a probability needs the scores of all labels.
        self.lines_per_block = lines_per_block(model.settings, max(model.vocabulary.labels, 1) if calibration else 1)

    def __call__(self, block: Block) -> Floats:
        """Return the score of each line, which is NaN if the model knows nothing of one of its sides."""
        model, (left, right) = self._model, _sides(block)
        if model.settings.bare_labels and not block.rows:
            right = with_label_tokens(right, model.vocabulary, model.settings)
        queries, encoded = self._embedder(left, scorer=self._labels), model.encode(right)
        answers, lines = encoded.corpus.merged(), np.arange(block.lines)
        scores = score_bags(model, queries.vectors, queries.bags, queries.encoded.unknown, answers, lines)
        known = queries.known & (model.with_rows(answers).sizes > 0)
        if model.sparse:  # Two texts can match by words that the model does not know.
            known |= scores != 0
        if self._labels:
            known &= self._score_labels(self._labels, queries, answers, scores) | (not self._calibration)
        scores[~known] = np.nan
        unknown = LineCount()
        unknown.add(block, ~known & ((encoded.statuses != BLANK) | (queries.encoded.statuses != BLANK)))
        with self._lock:
            self._unknown.absorb(unknown)
        model.check_unchanged()
        return scores

    def warning(self) -> str | None:
        """Return a warning about the pairs so far that got no score, if there were any."""
        if not (unknown := self._unknown).count:
            return None
        return f"{counted(unknown.count, 'pair')} had a side that the model does not know (first: {unknown.first})"

    def _score_labels(self, scorer: Scorer, queries: Queries, answers: Bags, scores: Floats) -> Mask:
        """Score anew the answers that are one label each, as candidates, and return which those are."""
        lines, indices = scorer.candidates.duplicates.representatives(answers.keys())
        scores[lines] = scorer.score(queries.vectors, lines, indices, queries.features)
        if calibration := self._calibration:
            above = np.nextafter(scores, np.float32(np.inf))
            ranked = scorer.rank(queries.vectors, 2, None, above, calibration.inverse_temperature, queries.features)
            ranks = ranked.rivals.astype(np.int64)[:, None] + 1
            scores[:] = calibration.probabilities(scores[:, None], ranks, ranked.scores, ranked.log_totals)[:, 0]
        return np.isin(np.arange(len(scores)), lines)


def _sides(block: Block) -> tuple[Block, Block]:
    """Cut each line at its tab, and return a block of the left sides and one of the right sides."""
    lefts, rights = [], []
    for number, line in enumerate(block.split()):
        fields = line.split(b"\t")
        if not (len(fields) == 2 or not line.strip() or (len(fields) > 2 and not b"".join(fields[2:]).strip())):
            raise InputError(f"{block.where(number)}: a pair needs one tab between its sides, not {len(fields) - 1}")
        lefts.append(fields[0])
        rights.append(fields[1] if len(fields) > 1 else b"")
    return block._replace(text=b"\n".join([*lefts, b""])), block._replace(text=b"\n".join([*rights, b""]))
