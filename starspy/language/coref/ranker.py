"""Each mention ranks its candidates and "none", as a query ranks documents. The best links form the clusters.

A mention is a bag of its features. A candidate's bag has its own main features, and those of the pair.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from starspy.config.model import ModelSettings
from starspy.language.coref.documents import Cluster, Sentence
from starspy.language.coref.features import CANDIDATE_FEATURES, FEATURES, describe
from starspy.language.coref.mentions import Text, analyse
from starspy.language.coref.pairs import Pairs, candidate_pairs, compare, comparison_names
from starspy.model.encoders import BagEncoder
from starspy.system.arrays import Floats, Ids, Indices, starts_of
from starspy.system.threads import slices
from starspy.text.corpus import Bags
from starspy.text.names import Names, encode
from starspy.text.vocabulary import Vocabulary

NONE = 0  # This is the row of the answer "no earlier mention".
DIM = 16
# The metrics reward a link even when it is a little less likely than none. This was chosen on validation documents.
LEAST_LEAD = -0.7
PART_PAIRS = 1 << 15


class Problem(NamedTuple):
    """These are the mentions of a document, and the candidates that each ranks."""

    spans: list[tuple[int, int]]
    features: list[str]  # Each mention has `FEATURES` of them in turn.
    pairs: Pairs
    comparisons: Ids

    @staticmethod
    def of(text: Text) -> Problem:
        features, profile = describe(text)
        pairs, spans = candidate_pairs(profile), [(it.node.start, it.node.end) for it in text.mentions]
        return Problem(spans, features, pairs, compare(profile, pairs))


def bags_of(rows: Ids) -> Bags:
    """Return a bag for each line of the matrix, without the negative numbers, which stand for unknown features."""
    return Bags(rows[is_known := rows >= 0], None, starts_of(is_known.sum(axis=1)))


def candidate_rows(mention_rows: Ids, earlier: Indices, comparison_rows: Ids) -> Ids:
    """Return the rows of each pair's candidate."""
    return np.hstack([mention_rows[earlier, :CANDIDATE_FEATURES], comparison_rows])


class Ranker:
    """A ranker has a left and a right row for each feature. Several threads can use one."""

    def __init__(self, vocabulary: Vocabulary, left: Floats, right: Floats, history: dict[str, int]) -> None:
        self.vocabulary, self.left, self.right, self.history = vocabulary, left, right, history
        self._comparison_rows = self._rows_of(comparison_names())
        self._encoder = BagEncoder(ModelSettings(dim=DIM, similarity="dot", p=0))

    def resolve(self, sentences: list[Sentence]) -> list[Cluster]:
        return self.clusters(analyse(sentences))

    def clusters(self, text: Text) -> list[Cluster]:
        """Return the clusters of two mentions or more, in the order of the text."""
        problem = Problem.of(text)
        (later, earlier), leads = problem.pairs, self._leads(problem)
        linked = np.flatnonzero(leads > LEAST_LEAD)
        linked = linked[np.lexsort((-leads[linked], later[linked]))]
        firsts, genders = list(range(len(problem.spans))), [mention.gender for mention in text.mentions]
        for mention, candidate in zip(later[linked].tolist(), earlier[linked].tolist(), strict=True):
            first, gender = firsts[candidate], genders[mention]
            # A mention takes its best link that does not put "he", "she" and "it" into one cluster.
            if firsts[mention] == mention and (not gender or genders[first] in (None, gender)):
                firsts[mention], genders[first] = first, genders[first] or gender
        clusters = defaultdict[int, Cluster](list)
        for first, span in zip(firsts, problem.spans, strict=True):
            clusters[first].append(span)
        return [cluster for cluster in clusters.values() if len(cluster) > 1]

    def _leads(self, problem: Problem) -> Floats:
        """Return by how much each candidate outscores none."""
        rows, (later, earlier) = self._rows_of(problem.features).reshape(-1, FEATURES), problem.pairs
        mentions, leads = self._encoder.forward(self.left, {}, bags_of(rows)), np.empty(len(later), np.float32)
        for part in slices(len(later), PART_PAIRS):
            bags = bags_of(candidate_rows(rows, earlier[part], self._comparison_rows[problem.comparisons[part]]))
            candidates = self._encoder.forward(self.right, {}, bags)
            leads[part] = np.vecdot(mentions[later[part]], candidates - self.right[NONE])
        return leads

    def _rows_of(self, features: list[str]) -> Ids:
        return self.vocabulary.find(Names.from_lines(encode("\n".join([*features, ""]))), b"")
