"""Text as flat arrays. In both formats and all modes, a line is an input bag and a list of label bags."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from starspy._native import assembly, lookup, rows
from starspy.arrays import Bytes, Floats, Ids, Indices, Keys, Mask, owners_of, starts_of
from starspy.config import Settings
from starspy.errors import InputError
from starspy.inputs import Block
from starspy.names import Names
from starspy.tokens import Scan, Tokeniser, label_prefix
from starspy.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False, repr=False)
class Bags:
    ids: Ids
    weights: Floats | None
    starts: Indices

    @staticmethod
    def singles(ids: Ids) -> "Bags":
        return Bags(ids, None, np.arange(len(ids) + 1))

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> Indices:
        return self.starts[1:] - self.starts[:-1]

    def keys(self) -> Keys:
        """Equal for bags of the same rows and weights, in any order."""
        return rows.fingerprints(self)

    def only(self, kept: Mask) -> "Bags":
        tokens = np.repeat(kept, self.sizes)
        return Bags(
            self.ids[tokens], None if self.weights is None else self.weights[tokens], starts_of(self.sizes[kept])
        )


class Corpus(NamedTuple):
    bags: Bags
    line_starts: Indices  # each line's first bag, which is its input
    line_weights: Floats | None

    @property
    def lines(self) -> int:
        return len(self.line_starts) - 1

    def line_of_bag(self) -> Indices:
        return owners_of(self.line_starts)

    def merged(self, kept: Mask | None = None) -> Bags:
        """One bag for each line: all of its bags, or the kept ones."""
        if kept is None:
            return Bags(self.bags.ids, self.bags.weights, self.bags.starts[self.line_starts])
        bags = self.bags.only(kept)
        return Bags(bags.ids, bags.weights, bags.starts[starts_of(kept.astype(np.int64))[self.line_starts]])

    def inputs(self) -> Bags:
        kept = np.zeros(len(self.bags), bool)
        kept[self.line_starts[:-1]] = True
        return self.bags.only(kept)


class Layout(NamedTuple):
    """How lines become bags."""

    ngrams: int
    buckets: int
    documents: bool
    first_is_input: bool  # a line's first document is its input
    needs_input: bool
    min_labels: int
    keep_all: bool  # keep unusable lines, and unknown labels as empty bags

    @staticmethod
    def of(settings: Settings, keep_all: bool) -> "Layout":
        mode, documents = settings.train_mode, settings.documents
        needs_input = mode == 0 or (mode == 5 and not documents)
        min_labels = {0: 1, 5: int(documents)}.get(mode, 2)
        return Layout(settings.ngrams, settings.bucket, documents, mode == 0, needs_input, min_labels, keep_all)


class Encoded(NamedTuple):
    """The corpus of one block."""

    corpus: Corpus
    verdicts: Bytes  # for each line of the block: USABLE, BLANK, NO_INPUT or FEW_LABELS


def assemble(scan: Scan, rows_of_spellings: Ids, hashes: Ids | None, layout: Layout, words: int) -> Encoded:
    """N-grams are left as ~bucket."""
    ids, weights, starts, line_starts, line_weights, verdicts = assembly.assemble(
        scan, rows_of_spellings, hashes, layout, words
    )
    return Encoded(Corpus(Bags(ids, weights, starts), line_starts, line_weights), verdicts)


def encode_block(block: Block, vocabulary: Vocabulary, settings: Settings, keep_all: bool = True) -> Encoded:
    """Read a block by a finished vocabulary."""
    scan = Tokeniser(settings).scan(block)
    spellings = Names.from_lines(scan.fresh)
    hashes = lookup.ngram_hashes(spellings) if settings.ngrams > 1 else None
    found = vocabulary.find(spellings, label_prefix(settings))
    encoded = assemble(scan, found, hashes, Layout.of(settings, keep_all), vocabulary.words)
    vocabulary.place_ngrams(encoded.corpus.bags.ids, settings.bucket)
    return encoded


def row_of_phrase(block: Block, vocabulary: Vocabulary, settings: Settings) -> int:
    """The row that training uses for a line of one word or one n-gram. A phrase without one gets the zero row."""
    scan = Tokeniser(settings).scan(block)
    spellings, places = Names.from_lines(scan.fresh), np.flatnonzero(scan.numbers >= 0)
    found = vocabulary.find(spellings, label_prefix(settings))[scan.numbers[places]]
    if len(found) == 1 and found[0] >= 0:
        return int(found[0])
    hashes = lookup.ngram_hashes(spellings)[scan.numbers[places]] if scan.hashes is None else scan.hashes[places]
    hashes = hashes[(found < vocabulary.words) & (found != assembly.UNKNOWN_LABEL)]
    if len(hashes) > settings.ngrams:
        raise InputError(f"{block.where(0)}: {len(hashes)} words, but the model's n-grams have {settings.ngrams}")
    if len(hashes) < 2:
        return vocabulary.entries
    row = np.array([~assembly.bucket_of(hashes, settings.bucket)], np.int32)
    vocabulary.place_ngrams(row, settings.bucket)
    return int(row[0])
