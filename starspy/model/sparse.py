"""The sparse term adds exact matches to a score: the sum, over a query's features, of value * weight for the candidate.

The weights are learnt for labels, counted for items, and BM25's for documents. docs/sparse.md gives the reasons.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from starspy._native import features, lookup, matrices
from starspy.config.modes import Mode
from starspy.config.text import TextSettings
from starspy.system.arrays import Doubles, Ids, Indices, Mask, distinct, group_ids
from starspy.text.assembly import NO_UNKNOWN_WORDS, UnknownWords
from starspy.text.corpus import Bags
from starspy.text.vocabulary import Buckets, Vocabulary

KEY_LIMIT = 1 << 31
SATURATION, LENGTH_SHARE = 1.2, 0.75  # These are BM25's k1 and b.
LEAST_KNOWN_SHARE = 0.01


class Kind(StrEnum):
    """What the candidates are."""

    LABELS = "labels"
    ITEMS = "items"
    DOCUMENTS = "documents"

    @staticmethod
    def of(settings: TextSettings) -> Kind:
        if settings.documents or settings.train_mode == Mode.LABEL_TO_OTHERS:
            return Kind.DOCUMENTS
        return Kind.ITEMS if settings.train_mode in (Mode.OTHERS_TO_LABEL, Mode.LABEL_TO_LABEL) else Kind.LABELS


class FeatureTable(NamedTuple):
    """This is a set of features, which are hashes, and gives each its place among them."""

    buckets: Buckets

    @staticmethod
    def of(keys: Ids) -> FeatureTable:
        """Return the table of these sorted, distinct features."""
        return FeatureTable(Buckets.of(keys, KEY_LIMIT))

    @property
    def keys(self) -> Ids:
        return self.buckets.numbers

    def places(self, keys: Ids) -> Ids:
        """Return the place of each feature, or -1 if the table lacks it."""
        places = ~keys
        lookup.place_ngrams(places, self.buckets, -1)
        return places


class Postings(NamedTuple):
    """Each feature has a bag of candidates in rising order, with its weight for each."""

    table: FeatureTable
    lists: Bags


class Features(NamedTuple):
    """Each query has a bag of features: at first their hashes and counts, and then their places and values."""

    bags: Bags
    origins: Indices | None  # If traced, each feature has the positions of its first and last token among the ids.
    has_bias: bool = False  # A query's last feature is then one that all have.

    def matches(self) -> Mask:
        """Return which queries have a feature that some candidate has."""
        found = np.bincount(group_ids(self.bags.starts)[self.bags.ids >= 0], minlength=len(self.bags))
        return found > self.has_bias


@dataclass(frozen=True, eq=False, repr=False)
class SparseTerm:
    """This is all that a model keeps of its sparse term."""

    kind: Kind
    pairs: bool
    letters: bool
    table: FeatureTable
    frequencies: Ids  # by feature: how many of the lines have it
    lines: int
    lists: Bags | None = None  # by feature: the labels' weights; documents get theirs when they are read
    mean_length: float = 1  # of a document
    weight: float = 1  # of the whole term, beside the dense product

    def count(
        self, bags: Bags, vocabulary: Vocabulary, unknown: UnknownWords = NO_UNKNOWN_WORDS, traced: bool = False
    ) -> Features:
        """Return each bag's features themselves, with how often each occurs."""
        found = features.find(bags, vocabulary.names, unknown.names, unknown.ids, self.pairs, self.letters, traced)
        return Features(Bags(*found[:3]), found[3])

    def values(self, counted: Bags, table: FeatureTable) -> Bags:
        """Return the places in `table` and the values of features that have been counted, whose counts are used up."""
        assert counted.weights is not None
        places = self.table.places(counted.ids)
        if self.kind == Kind.LABELS:
            features.weigh(counted, places, self.frequencies, self.lines)
            return Bags(places, counted.weights, counted.starts)
        values: Doubles = np.ones(len(places))
        owners, is_known = group_ids(counted.starts), places >= 0
        if self.kind == Kind.DOCUMENTS:
            frequencies = np.clip(np.where(places < 0, 0, self.frequencies[places]), 0, self.lines)
            values = np.log1p((self.lines - frequencies + 0.5) / (frequencies + 0.5))
            places = table.places(counted.ids)
        # The vector is made of the known tokens alone. So they set the scale here too, and a new name adds to it.
        known, whole = (np.bincount(owners, squares) for squares in (values**2 * is_known, values**2))
        values /= np.sqrt(np.where(known > 0, np.maximum(known, LEAST_KNOWN_SHARE * whole), whole))[owners]
        return Bags(places, values.astype(np.float32), counted.starts)

    def postings_of(self, documents: Bags) -> Postings:
        """Return BM25's postings for documents whose features have been counted."""
        assert documents.weights is not None
        counts, table = np.abs(documents.weights), FeatureTable.of(distinct(documents.ids))
        lengths = np.bincount(group_ids(documents.starts), counts, len(documents)).astype(np.float32)
        damping = SATURATION * (1 - LENGTH_SHARE + LENGTH_SHARE * lengths / np.float32(self.mean_length))
        weights = counts / (counts + np.repeat(damping, documents.sizes))
        by_document = Bags(table.places(documents.ids), weights.astype(np.float32), documents.starts)
        return Postings(table, Bags(*matrices.transpose(by_document, len(table.keys))))
