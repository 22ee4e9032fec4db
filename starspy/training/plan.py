"""All that the native workers need to know of a corpus: what an epoch visits, and where negatives come from."""

from typing import NamedTuple

import numpy as np

from starspy._native.hogwild import WORDS_PER_VISIT
from starspy.arrays import Floats, Indices, spread
from starspy.config import Settings
from starspy.corpus import Corpus
from starspy.errors import InputError
from starspy.reading import Dataset
from starspy.training.negatives import Negatives, negatives_for, require_rivals, survival
from starspy.vocabulary import Vocabulary

CHUNK_TOKENS = 1 << 14
MOST_CHUNK_LINES = 1024
LEAST_CHUNKS = 64


class Plan(NamedTuple):
    settings: Settings
    corpus: Corpus
    documents: bool
    entries: int
    right_offset: int  # of the right side's rows in the training matrix
    word_pairs: bool
    label_negatives: Negatives
    word_negatives: Negatives
    survival: Floats | None  # by word: its chance of being kept for word pairs
    visits: int  # in an epoch: one for each line, and more for the word pairs of long ones
    extra_visits: Indices
    batch_size: int
    chunk_size: int
    chunks: int  # in an epoch
    first_rate: float
    last_rate: float
    left_dropout: float
    right_dropout: float

    def without_learning(self) -> "Plan":
        return self._replace(first_rate=0, last_rate=0, left_dropout=0, right_dropout=0)


def make_plan(dataset: Dataset, vocabulary: Vocabulary, settings: Settings, threads: int) -> Plan:
    corpus, mode = dataset.corpus, settings.train_mode
    longest = _longest_word_bags(corpus, settings) if mode == 5 or settings.train_word else np.empty(0, np.int64)
    word_pairs = bool(longest.max(initial=0) > 1)
    if mode == 5 and not word_pairs:
        raise InputError(f"no line of {dataset.census.name} has two known words, so no word has a context")
    extra_visits = _extra_visits(longest)
    visits = corpus.lines + len(extra_visits)
    batch_size = min(settings.batch_size, len(corpus.bags.ids) if word_pairs else corpus.lines)
    wanted = min(CHUNK_TOKENS * visits // len(corpus.bags.ids), visits // LEAST_CHUNKS, MOST_CHUNK_LINES)
    unit = batch_size if mode != 5 else -(-8 * batch_size * visits // len(corpus.bags.ids))  # keeps batches full
    chunk_size = min(max(1, wanted // unit) * unit, visits)
    labels = Negatives() if mode in (2, 5) else negatives_for(corpus, vocabulary, settings, False, threads)
    words = negatives_for(corpus, vocabulary, settings, True, threads) if word_pairs else Negatives()
    require_rivals(words if mode == 5 else labels, corpus, vocabulary, settings, dataset.census.name)
    return Plan(
        settings=settings,
        corpus=corpus,
        documents=settings.documents,
        entries=vocabulary.entries,
        right_offset=0 if settings.share_emb else vocabulary.rows,
        word_pairs=word_pairs,
        label_negatives=labels,
        word_negatives=words,
        survival=survival(vocabulary, settings.subsample) if settings.subsample else None,
        visits=visits,
        extra_visits=extra_visits,
        batch_size=batch_size,
        chunk_size=chunk_size,
        chunks=-(-visits // chunk_size),
        first_rate=settings.lr,
        last_rate=min(settings.term_lr, settings.lr) if settings.term_lr == Settings.term_lr else settings.term_lr,
        left_dropout=settings.dropout_lhs,
        right_dropout=settings.dropout_rhs,
    )


def _longest_word_bags(corpus: Corpus, settings: Settings) -> Indices:
    """For each line. N-grams are counted too, which costs a few empty visits at most."""
    sizes = corpus.bags.sizes
    if not settings.documents:
        return sizes[corpus.line_starts[:-1]]
    sizes[corpus.line_starts[:-1]] = 0
    return np.maximum.reduceat(sizes, corpus.line_starts[:-1])


def _extra_visits(longest: Indices) -> Indices:
    lines = np.flatnonzero(longest > WORDS_PER_VISIT)
    parts = (longest[lines] - 1) // WORDS_PER_VISIT
    return np.column_stack([np.repeat(lines, parts), spread(np.ones_like(parts), parts)])
