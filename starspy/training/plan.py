"""All that the native workers need to know of a corpus: what an epoch visits, and where negatives come from."""

from typing import NamedTuple

import numpy as np

from starspy._native import sampling
from starspy._native.hogwild import WORDS_PER_VISIT
from starspy.arrays import Ids, Indices, spread
from starspy.config import Settings
from starspy.corpus import Bags, Corpus
from starspy.errors import InputError
from starspy.names import decode
from starspy.parallel import for_each, slices
from starspy.reading import Dataset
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
    label_alias: Ids | None  # without one, negatives are drawn from random lines
    word_alias: Ids | None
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
    plan = Plan(
        settings=settings,
        corpus=corpus,
        documents=settings.documents,
        entries=vocabulary.entries,
        right_offset=0 if settings.share_emb else vocabulary.rows,
        word_pairs=word_pairs,
        label_alias=None if mode in (2, 5) else _alias(corpus, vocabulary, settings, False, threads),
        word_alias=_alias(corpus, vocabulary, settings, True, threads) if word_pairs else None,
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
    _require_rivals(plan, vocabulary, dataset.census.name)
    return plan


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


def _alias(corpus: Corpus, vocabulary: Vocabulary, settings: Settings, words: bool, threads: int) -> Ids | None:
    def chances_in(part: slice) -> np.ndarray | None:
        chances = np.zeros(vocabulary.entries)
        simple = sampling.add_chances(corpus, chances, part.start, part.stop, words, settings.documents)
        return chances if simple else None

    # The shares depend on the corpus alone, so that the sums, and with them the draws, never depend on the threads.
    shares = for_each(chances_in, slices(corpus.lines, max(-(-corpus.lines // 8), 1 << 18)), threads)
    found = [share for share in shares if share is not None]
    return sampling.alias_table(sum(found[1:], found[0])) if len(found) == len(shares) else None


def _require_rivals(plan: Plan, vocabulary: Vocabulary, name: str) -> None:
    """With only one possible right side, every negative would be skipped."""
    corpus, alias = plan.corpus, plan.word_alias if plan.settings.train_mode == 5 else plan.label_alias
    if alias is not None:
        only = alias[:, 1].astype(np.int64) if len(alias) == 1 else None
    else:
        only = _only_label(corpus, plan.documents) if plan.settings.train_mode != 5 else None
    if only is not None:
        shown = decode(b" ".join(vocabulary.names_of(only[only < vocabulary.entries][:5]).as_bytes()))
        kind = "word" if plan.settings.train_mode == 5 else "label"
        raise InputError(
            f"{name} has only one distinct {kind} ({shown}), so there is nothing to rank it against; "
            f"add lines with other {kind}s"
        )


def _only_label(corpus: Corpus, documents: bool) -> Indices | None:
    bags, first = corpus.bags, None
    for part in slices(corpus.lines, 1024):  # nearly always, the first part settles it
        inputs = corpus.line_starts[part.start : part.stop + 1]
        some = Bags(bags.ids, bags.weights if documents else None, bags.starts[inputs[0] : inputs[-1] + 1])
        keys = np.delete(some.keys(), inputs[:-1] - inputs[0])
        first = keys[0] if first is None else first
        if (keys != first).any():
            return None
    return bags.ids[bags.starts[1] : bags.starts[2]].astype(np.int64)
