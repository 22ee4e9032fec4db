"""This module prepares held-out lines for the fits that follow training: the sparse term's weight, and calibration."""

from typing import NamedTuple

import numpy as np

from starspy.config.modes import Mode
from starspy.evaluation.ranking import split_lines
from starspy.model.embeddings import Embeddings
from starspy.model.sparse import Features, Kind
from starspy.retrieval.candidates import BagCandidates, Candidates, Entries
from starspy.retrieval.duplicates import Exclusions
from starspy.retrieval.query_keys import own_parts
from starspy.retrieval.scorer import Scorer
from starspy.system.arrays import Floats, Indices, Mask, evenly_drawn
from starspy.text.corpus import Corpus

MAX_LINES = 5000


def sampled(corpus: Corpus) -> Corpus:
    """Return no more of the lines than a fit needs."""
    return corpus.take(evenly_drawn(corpus.lines, MAX_LINES)) if corpus.lines > MAX_LINES else corpus


def candidates_for(model: Embeddings, corpus: Corpus) -> Candidates | None:
    """Return the labels or, for documents, the lines' own answers. Return None if no line has an answer."""
    answers = split_lines(corpus, model.settings.train_mode, False, 0).right
    if not answers.sizes.any():
        return None
    if Kind.of(model.settings) != Kind.DOCUMENTS:
        return Entries(model, "right", "labels")
    kept = np.zeros(len(answers), bool)
    kept[np.unique(answers.keys(), return_index=True)[1]] = True
    return BagCandidates(model, answers.only(kept & (answers.sizes > 0)))


class HeldOutBatch(NamedTuple):
    """These are the queries of some lines, ready to be scored, and their right answers among the candidates."""

    scorer: Scorer
    vectors: Floats
    features: Features | None
    excluded: Exclusions | None
    known: Mask  # by line: whether it has an input, and so gets an answer
    lines: Indices  # Each right answer has its line, and its index among the candidates.
    answers: Indices

    @staticmethod
    def of(candidates: Candidates, corpus: Corpus, first_line: int) -> HeldOutBatch:
        model, scorer, excluded = candidates.model, Scorer(candidates), None
        batch = split_lines(corpus, model.settings.train_mode, False, first_line).matching(candidates)
        truth = batch.truth
        found, answers = candidates.duplicates.representatives(truth.keys)
        lines, kept = truth.query_ids[found], ~truth.repeats()[found]
        if model.settings.train_mode in (Mode.OTHERS_TO_LABEL, Mode.LABEL_TO_LABEL):
            excluded = Exclusions(candidates.duplicates, corpus.lines)  # Nobody asks for the items that they have.
            excluded.add_bags(own_parts(corpus, batch.on_left))
            kept &= ~excluded.contains(lines, answers)
        vectors, features = model.embed_left(batch.left), scorer.features(batch.left)
        return HeldOutBatch(scorer, vectors, features, excluded, batch.left.sizes > 0, lines[kept], answers[kept])
