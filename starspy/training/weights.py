"""When the scale of a text's weights calls for -normalizeWeights. docs/quality.md gives the reasons."""

import math
from dataclasses import dataclass, field

import numpy as np

from starspy.config.schema import Overrides, Settings
from starspy.model.embeddings import Embeddings
from starspy.system.arrays import Doubles, Floats, Indices
from starspy.system.threads import slices
from starspy.text.corpus import Corpus

# A weight multiplies the step, but AdaGrad does not count it, so it acts as a factor on the learning rate.
# These are the powers of two at which that factor ruins training at the default rate.
TOO_SMALL, TOO_LARGE = -7, 8
OUTLIER = 10  # the power of two by which a weight exceeds the median, if its steps undo all the others
MOST_LINE_WEIGHT = 100  # in medians
LEAST_EXPONENT, EXPONENTS = -150, 280  # all that a float can have
INPUTS, LABELS, LINES = range(3)


@dataclass(frozen=True, eq=False)
class WeightScales:
    """How many input bags, label bags and lines have weights of each power of two. Those of shares add up.

    A bag's weight is the root mean square of its tokens'. N-grams, pieces and weights of zero do not count.
    """

    counts: Indices = field(default_factory=lambda: np.zeros((3, EXPONENTS), np.int64))
    weighted: bool = False  # some weight is not 1

    def __add__(self, other: "WeightScales") -> "WeightScales":
        return WeightScales(self.counts + other.counts, self.weighted or other.weighted)

    @staticmethod
    def of(corpus: Corpus, entries: int) -> "WeightScales":
        total = WeightScales()
        if corpus.bags.weights is None and corpus.line_weights is None:
            return total
        for part in slices(corpus.lines, 1 << 10):
            firsts = corpus.line_starts[part.start : part.stop + 1]
            bags, inputs = _bag_weights(corpus, firsts[0], firsts[-1], entries), firsts[:-1] - firsts[0]
            lines = np.ones(0) if corpus.line_weights is None else np.abs(corpus.line_weights[part], dtype=np.float64)
            kinds = [sizes[sizes > 0] for sizes in (bags[inputs], np.delete(bags, inputs), lines)]
            places = [np.rint(np.log2(sizes)).astype(np.int64) - LEAST_EXPONENT for sizes in kinds]
            counts = np.array([np.bincount(np.maximum(each, 0), minlength=EXPONENTS) for each in places])
            total += WeightScales(counts, any((sizes != 1).any() for sizes in kinds))
        return total

    def exponents(self, kind: int) -> tuple[int, int]:
        """Those of the median and of the greatest weight."""
        below = np.cumsum(self.counts[kind])
        if not below[-1]:
            return 0, 0
        median, greatest = np.searchsorted(below, [below[-1] // 2 + 1, below[-1]]) + LEAST_EXPONENT
        return int(median), int(greatest)


def _bag_weights(corpus: Corpus, first: int, end: int, entries: int) -> Doubles:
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
        typed = (ids >= 0) & (ids < entries)
        squares, sizes = squares * typed, np.maximum(np.add.reduceat(typed, cuts, dtype=np.int64), 1)
    result[filled] = np.sqrt(np.add.reduceat(squares, cuts) / sizes)
    return result


def may_normalise(settings: Settings, typed: Overrides, start: Embeddings | None) -> bool:
    """Whether -normalizeWeights is off, untyped, and would leave the vectors of -initModel's model as they are."""
    if settings.normalize_weights or "normalize_weights" in typed:
        return False
    if start is None or not start.vocabulary.counts.any():  # a file of vectors has no counts, and no way of weighing
        return True
    old = start.settings
    return (old.cosine and start.encoder.sums_rows) or not (old.use_weight or old.documents or old.subwords)


def why_ruinous(scales: WeightScales, settings: Settings) -> str | None:
    """Why these weights would ruin training at this rate, if they would and -normalizeWeights can help."""
    if not scales.weighted or settings.normalize_weights or not settings.lr:
        return None
    rate, (line, greatest_line) = math.log2(settings.lr / Settings.lr), scales.exponents(LINES)
    for kind in (kind for kind in (INPUTS, LABELS) if scales.counts[kind].any()):
        bag, greatest_bag = scales.exponents(kind)
        median, excess = bag + line, max(greatest_bag - bag, greatest_line - line)
        if abs(rate) < abs(median + rate):  # or else the rate suits these weights better than weights of 1
            if max(median, median + rate) <= TOO_SMALL:
                return f"weights of about {2.0**median:.1g} are too small for -lr {settings.lr:g}"
            if min(median, median + rate) >= TOO_LARGE:
                return f"weights of about {2.0**median:.1g} are too large for -lr {settings.lr:g}"
        if excess >= OUTLIER and median + excess + rate >= TOO_LARGE and TOO_SMALL < rate < TOO_LARGE:
            return f"some weights of about {2.0 ** (median + excess):.1g} are too large for -lr {settings.lr:g}"
    return None


def unit_line_weights(weights: Floats) -> Floats:
    """Divided by their mean. Outliers are capped first, or they would leave all other lines next to no weight."""
    sizes = np.abs(weights[weights != 0], dtype=np.float64)
    if not len(sizes):
        return weights
    most = MOST_LINE_WEIGHT * np.median(sizes)
    scaled: Doubles = np.clip(weights, -most, most, dtype=np.float64) / np.minimum(sizes, most).mean()
    return scaled.astype(np.float32)
