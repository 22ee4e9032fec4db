"""This module decides when the scale of the weights calls for -normalizeWeights. docs/quality.md gives the reasons."""

import math
from dataclasses import dataclass, field

import numpy as np

from starspy.config.schema import Overrides, Settings
from starspy.model.embeddings import Embeddings
from starspy.system.arrays import Doubles, Floats, Indices
from starspy.system.threads import ordered_map, slices
from starspy.text.corpus import Corpus

# A weight multiplies the step, but AdaGrad does not count it, so it acts as a factor on the learning rate.
# These are the powers of two at which that factor ruins training at the default rate.
TOO_SMALL, TOO_LARGE = -7, 8
OUTLIER = 10  # A weight that exceeds the median by this power of two takes steps that undo all the others.
MAX_LINE_WEIGHT = 100  # as a multiple of the median
MIN_EXPONENT, EXPONENTS = -150, 280  # These cover every exponent that a float can have.
INPUTS, LABELS, LINES = range(3)


@dataclass(frozen=True, eq=False)
class WeightScales:
    """These histograms count the input bags, label bags and lines whose weight is nearest to each power of two.

    A bag's weight is the root mean square of its tokens' weights. N-grams, pieces and weights of zero do not count. The
    histograms of the parts of a corpus add up to that of the whole.
    """

    counts: Indices = field(default_factory=lambda: np.zeros((3, EXPONENTS), np.int64))
    weighted: bool = False  # whether some weight is not 1

    def __add__(self, other: WeightScales) -> WeightScales:
        return WeightScales(self.counts + other.counts, self.weighted or other.weighted)

    @staticmethod
    def of(corpus: Corpus, entries: int, threads: int = 1) -> WeightScales:
        """Count the weights of a corpus."""
        if corpus.bags.weights is None and corpus.line_weights is None:
            return WeightScales()

        def count(part: slice) -> WeightScales:
            firsts = corpus.line_starts[part.start : part.stop + 1]
            bags, inputs = _bag_weights(corpus, firsts[0], firsts[-1], entries), firsts[:-1] - firsts[0]
            lines = np.ones(0) if corpus.line_weights is None else np.abs(corpus.line_weights[part], dtype=np.float64)
            kinds = [sizes[sizes > 0] for sizes in (bags[inputs], np.delete(bags, inputs), lines)]
            bins = [np.rint(np.log2(sizes)).astype(np.int64) - MIN_EXPONENT for sizes in kinds]
            counts = np.array([np.bincount(np.maximum(each, 0), minlength=EXPONENTS) for each in bins])
            return WeightScales(counts, any((sizes != 1).any() for sizes in kinds))

        return sum(ordered_map(count, slices(corpus.lines, 1 << 10), threads), WeightScales())

    def exponents(self, kind: int) -> tuple[int, int]:
        """Return the binary exponents of the median and of the greatest weight of that kind."""
        below = np.cumsum(self.counts[kind])
        if not below[-1]:
            return 0, 0
        median, greatest = np.searchsorted(below, [below[-1] // 2 + 1, below[-1]]) + MIN_EXPONENT
        return int(median), int(greatest)


def _bag_weights(corpus: Corpus, first: int, end: int, entries: int) -> Doubles:
    """Return the root mean square weight of the words and labels in each of those bags, or 0 for an empty bag."""
    starts, weights = corpus.bags.starts[first : end + 1], corpus.bags.weights
    sizes = np.diff(starts)
    filled = sizes > 0
    result = filled.astype(np.float64)
    if weights is None or not filled.any():
        return result
    tokens, cuts = slice(starts[0], starts[-1]), starts[:-1][filled] - starts[0]
    squares, sizes = np.square(weights[tokens], dtype=np.float64), sizes[filled]
    ids = corpus.bags.ids[tokens]
    if ids.min() < 0 or ids.max() >= entries:
        is_entry = (ids >= 0) & (ids < entries)
        squares, sizes = squares * is_entry, np.maximum(np.add.reduceat(is_entry, cuts, dtype=np.int64), 1)
    result[filled] = np.sqrt(np.add.reduceat(squares, cuts) / sizes)
    return result


def may_normalise(settings: Settings, overrides: Overrides, initial: Embeddings | None) -> bool:
    """Return whether the run may turn -normalizeWeights on by itself.

    The flag must be off and not given by the user, and it must leave the vectors of the initial model as they are.
    """
    if settings.normalize_weights or "normalize_weights" in overrides:
        return False
    if initial is None or not initial.vocabulary.counts.any():  # A file of vectors has neither counts nor weights.
        return True
    old = initial.settings
    return (old.cosine and initial.encoder.sums_rows) or not (old.use_weight or old.documents or old.subwords)


def weight_scale_problem(scales: WeightScales, settings: Settings) -> str | None:
    """Return why these weights would ruin training at this rate, or None if -normalizeWeights is not needed."""
    if not scales.weighted or settings.normalize_weights or not settings.lr:
        return None
    rate, (line, greatest_line) = math.log2(settings.lr / Settings.lr), scales.exponents(LINES)
    for kind in (kind for kind in (INPUTS, LABELS) if scales.counts[kind].any()):
        bag, greatest_bag = scales.exponents(kind)
        median, excess = bag + line, max(greatest_bag - bag, greatest_line - line)
        if abs(rate) < abs(median + rate):  # Otherwise the rate suits these weights better than weights of 1.
            if max(median, median + rate) <= TOO_SMALL:
                return f"weights of about {2.0**median:.1g} are too small for -lr {settings.lr:g}"
            if min(median, median + rate) >= TOO_LARGE:
                return f"weights of about {2.0**median:.1g} are too large for -lr {settings.lr:g}"
        if excess >= OUTLIER and median + excess + rate >= TOO_LARGE and TOO_SMALL < rate < TOO_LARGE:
            return f"some weights of about {2.0 ** (median + excess):.1g} are too large for -lr {settings.lr:g}"
    return None


def unit_line_weights(weights: Floats) -> Floats:
    """Divide line weights by their mean. Outliers are capped first, or all other lines would weigh almost nothing."""
    sizes = np.abs(weights[weights != 0], dtype=np.float64)
    if not len(sizes):
        return weights
    most = MAX_LINE_WEIGHT * np.median(sizes)
    scaled: Doubles = np.clip(weights, -most, most, dtype=np.float64) / np.minimum(sizes, most).mean()
    return scaled.astype(np.float32)
