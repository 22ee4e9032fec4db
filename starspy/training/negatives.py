"""Where negatives come from."""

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
    """Single rows are drawn from a table. Without one, each draw goes to a random line."""

    alias: Ids | None = None
    corrections: Floats | None = None  # by row: minus the log of how often it is a negative


def negatives_for(
    corpus: Corpus, vocabulary: Vocabulary, settings: Settings, words: bool, threads: int, old: Doubles | None = None
) -> NegativeTable:
    """`old` has the probabilities that lines outside the corpus add."""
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
    return NegativeTable(sampling.alias_table(drawn), -np.log(np.maximum(expected, 1e-30)).astype(np.float32))


def keep_probabilities(vocabulary: Vocabulary, threshold: float) -> Floats:
    """Each word's probability of being kept, by word2vec's rule."""
    rarity = threshold * vocabulary.counts[: vocabulary.words].sum() / np.maximum(vocabulary.counts, 1)
    probabilities: Floats = np.minimum(np.sqrt(rarity) + rarity, 1).astype(np.float32)
    return probabilities


def _probabilities(
    corpus: Corpus, vocabulary: Vocabulary, settings: Settings, words: bool, weighted: bool, threads: int
) -> Doubles | None:
    def probabilities_in(part: slice) -> Doubles | None:
        probabilities = np.zeros(vocabulary.entries)
        simple = sampling.add_probabilities(
            corpus, probabilities, part.start, part.stop, words, settings.documents, weighted
        )
        return probabilities if simple else None

    # The shares depend on the corpus alone, so that the sums, and with them the draws, never depend on the threads.
    shares = for_each(probabilities_in, slices(corpus.lines, max(-(-corpus.lines // 8), 1 << 18)), threads)
    found = [share for share in shares if share is not None]
    return sum(found[1:], found[0]) if len(found) == len(shares) else None


def the_only_answer(negatives: NegativeTable, corpus: Corpus, settings: Settings) -> Indices | None:
    """Its rows, if just one right side is possible: then every negative would be skipped."""
    if negatives.alias is not None:
        return negatives.alias[:, 1].astype(np.int64) if len(negatives.alias) == 1 else None
    return _only_label(corpus, settings.documents) if settings.train_mode != Mode.CONTEXT_TO_WORD else None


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
