"""This module takes the counts of a corpus by which training flags are chosen."""

from typing import NamedTuple

import numpy as np

from starspy.system.arrays import Floats, Indices
from starspy.system.threads import for_each, slices
from starspy.text.corpus import Corpus
from starspy.training.token_weights import WeightScales


class CorpusStats(NamedTuple):
    """These are sums over the lines. Tokens are those of the text: n-grams and pieces do not count."""

    lines: int
    input_tokens: int
    labels: int  # label bags
    label_tokens: int
    scales: WeightScales = WeightScales()

    @staticmethod
    def of(corpus: Corpus, entries: int, threads: int = 1) -> CorpusStats:
        def count(part: slice) -> tuple[int, int]:
            firsts = corpus.line_starts[part.start : part.stop + 1]
            bags = corpus.bags.part(slice(firsts[0], firsts[-1]))
            sizes = bags.filtered(bags.ids.view(np.uint32) < entries).sizes  # N-grams may still be negative.
            return int(sizes[firsts[:-1] - firsts[0]].sum()), int(sizes.sum())

        counts = for_each(count, slices(corpus.lines, 1 << 13), threads)
        inputs, tokens = (sum(each[kind] for each in counts) for kind in range(2))
        labels = len(corpus.bags) - corpus.lines
        return CorpusStats(corpus.lines, inputs, labels, tokens - inputs, WeightScales.of(corpus, entries, threads))

    def scaled(self, factor: float) -> CorpusStats:
        """Return the shape of that many times as much of the same text."""
        counts = (self.lines, self.input_tokens, self.labels, self.label_tokens)
        lines, input_tokens, labels, label_tokens = (round(factor * count) for count in counts)
        return CorpusStats(lines, input_tokens, labels, label_tokens, self.scales)


def longest_ordinary(sizes: Indices) -> int:
    """Return the number of tokens beyond which a line is overlong, among lines of these sizes."""
    return max(4 * int(np.median(sizes)), 100)


def length_discounts(corpus: Corpus) -> Floats:
    """Return the factor by which each line counts as no more than an ordinary line. It is 1 for most."""
    sizes = np.diff(corpus.bags.starts[corpus.line_starts])
    discounts: Floats = np.minimum(longest_ordinary(sizes) / np.maximum(sizes, 1), 1).astype(np.float32)
    return discounts
