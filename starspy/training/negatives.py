"""This module works out the distribution from which negatives are drawn."""

from typing import NamedTuple

import numpy as np

from starspy._native import sampling
from starspy.config.modes import Mode
from starspy.config.schema import Settings
from starspy.system.arrays import Doubles, Floats, Ids, Indices
from starspy.system.threads import for_each, slices
from starspy.text.corpus import Bags, Corpus
from starspy.text.vocabulary import Vocabulary


class NegativeTable(NamedTuple):
    """Negatives that are single rows are drawn from this alias table. Without one, they come from random lines."""

    alias: Ids | None = None
    corrections: Floats | None = None  # by row: -log(its expected number of draws in a batch)


def negatives_for(
    corpus: Corpus, vocabulary: Vocabulary, settings: Settings, words: bool, threads: int, old: Doubles | None = None
) -> NegativeTable:
    """Return the table of negative labels or, with `words`, of negative words.

    A row is drawn in proportion to its frequency, raised to -negPower if that is set. In an update, `old` has the
    frequencies that the model's earlier lines add.
    """
    # Labels that only the old lines have can be drawn from a table alone, and so without weights.
    weighted = settings.neg_power is None and (old is None or settings.documents)
    probabilities = _probabilities(corpus, vocabulary, settings, words, weighted, threads)
    if probabilities is None or not probabilities.any():
        return NegativeTable()
    if old is not None and (words or not settings.documents):
        probabilities += old
    if settings.neg_power is None:
        return NegativeTable(sampling.alias_table(probabilities))
    drawn = np.where(probabilities > 0, probabilities**settings.neg_power, 0)
    expected = drawn * (settings.neg_search_limit / drawn.sum())
    if settings.batch_negatives:
        if words and settings.subsample:
            probabilities = probabilities * keep_probabilities(vocabulary, settings.subsample)
        expected += probabilities * (settings.batch_size / probabilities.sum())
    if not words and settings.self_negative:  # Each pair brings its own entity, and those occur as the answers do.
        expected += probabilities * (settings.batch_size / probabilities.sum())
    # A line's own negatives are not counted, as the correction would then undo the push that they were given for.
    return NegativeTable(sampling.alias_table(drawn), -np.log(np.maximum(expected, 1e-30)).astype(np.float32))


def keep_probabilities(vocabulary: Vocabulary, threshold: float) -> Floats:
    """Return each word's probability of surviving subsampling.

    This is word2vec's rule, min(sqrt(t / f) + t / f, 1), for the threshold t and the word's relative frequency f.
    """
    rarity = threshold * vocabulary.counts[: vocabulary.words].sum() / np.maximum(vocabulary.counts, 1)
    probabilities: Floats = np.minimum(np.sqrt(rarity) + rarity, 1).astype(np.float32)
    return probabilities


def _probabilities(
    corpus: Corpus, vocabulary: Vocabulary, settings: Settings, words: bool, weighted: bool, threads: int
) -> Doubles | None:
    """Return each row's unnormalised probability of being drawn, or None if a table cannot express the draws."""

    def probabilities_in(part: slice) -> Doubles | None:
        probabilities = np.zeros(vocabulary.entries)
        simple = sampling.add_probabilities(
            corpus, probabilities, part.start, part.stop, words, settings.documents, weighted
        )
        return probabilities if simple else None

    # The parts depend on the corpus alone, so that the sums, and with them the draws, never depend on the threads.
    partial_sums = for_each(probabilities_in, slices(corpus.lines, max(-(-corpus.lines // 8), 1 << 18)), threads)
    found = [sums for sums in partial_sums if sums is not None]
    return sum(found[1:], found[0]) if len(found) == len(partial_sums) else None


def only_right_side(negatives: NegativeTable, corpus: Corpus, settings: Settings) -> Indices | None:
    """Return the rows of the only possible right side, or None if there are several.

    With only one, every negative would equal the positive and be skipped.
    """
    if negatives.alias is not None:
        return negatives.alias[:, 1].astype(np.int64) if len(negatives.alias) == 1 else None
    return _only_label(corpus, settings.documents) if settings.train_mode != Mode.CONTEXT_TO_WORD else None


def _only_label(corpus: Corpus, documents: bool) -> Indices | None:
    """Return the rows of the first label bag if all label bags equal it, or else None."""
    bags, first = corpus.bags, None
    for part in slices(corpus.lines, 1024):  # The first part nearly always has two different labels.
        inputs = corpus.line_starts[part.start : part.stop + 1]
        some = Bags(bags.ids, bags.weights if documents else None, bags.starts[inputs[0] : inputs[-1] + 1])
        keys = np.delete(some.keys(), inputs[:-1] - inputs[0])
        first = keys[0] if first is None else first
        if (keys != first).any():
            return None
    return bags.ids[bags.starts[1] : bags.starts[2]].astype(np.int64)
