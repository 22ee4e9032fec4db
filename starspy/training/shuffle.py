"""This module lists the items of an epoch, and sizes the segments in which csrc/train/shuffle.pxd shuffles them."""

from typing import NamedTuple

import numpy as np

from starspy._native.hogwild import ITEM_WORDS
from starspy.system.arrays import Indices, spread
from starspy.system.threads import slices
from starspy.text.corpus import Corpus

LARGE_BYTES = 1 << 27  # A larger corpus is read one window at a time.
SEGMENT_BYTES = 1 << 17
WINDOW_SEGMENTS = 512


class ShuffleOrder(NamedTuple):
    """An epoch shuffles items. Each is a line or, for the word pairs of a long line, a further part of one."""

    lines: int
    extra: Indices  # (line, part) for each further part
    positions: int  # the items, rounded up to whole segments
    segment: int  # the number of neighbouring positions that are read together
    window: int  # the number of positions that are shuffled together
    extents: Indices | None  # (first bag, first token) of each segment
    word_pairs: bool  # whether word pairs are wanted and some line has them


def shuffle_order_for(corpus: Corpus, entries: int, documents: bool, word_pairs: bool) -> ShuffleOrder:
    """Return the shuffle order of a corpus. A small one is a single segment, and so is shuffled as a whole."""
    extra, found = [np.empty((0, 2), np.int64)], False
    for part in slices(corpus.lines if word_pairs else 0, 1 << 16):
        sizes = _word_bag_sizes(corpus, part, documents)
        lines = np.flatnonzero(sizes > ITEM_WORDS)
        parts = (sizes[lines] - 1) // ITEM_WORDS
        extra.append(np.column_stack([np.repeat(lines + part.start, parts), spread(np.ones_like(parts), parts)]))
        found = found or _has_two_words(corpus, part, entries, documents)
    items, size = corpus.lines + sum(map(len, extra)), sum(array.nbytes for array in corpus.arrays().values())
    if size <= LARGE_BYTES:
        return ShuffleOrder(corpus.lines, np.concatenate(extra), items, items, items, None, found)
    segment = max(1, SEGMENT_BYTES * items // size)
    bags = corpus.line_starts[np.append(np.arange(0, corpus.lines, segment), corpus.lines)]
    extents = np.column_stack([bags, corpus.bags.starts[bags]])
    segments = -(-items // segment)
    # The windows are of about equal size, since a small last one would mix badly.
    window = -(-segments // -(-segments // WINDOW_SEGMENTS)) * segment
    return ShuffleOrder(corpus.lines, np.concatenate(extra), segments * segment, segment, window, extents, found)


def _word_bag_sizes(corpus: Corpus, part: slice, documents: bool) -> Indices:
    """Return the size of each line's longest bag of words.

    N-grams and pieces count too, which at worst adds a few empty items.
    """
    inputs = corpus.line_starts[part.start : part.stop + 1]
    sizes, inputs = np.diff(corpus.bags.starts[inputs[0] : inputs[-1] + 1]), inputs[:-1] - inputs[0]
    longest: Indices = sizes[inputs]
    if documents:
        sizes[inputs] = 0
        longest = np.maximum.reduceat(sizes, inputs)
    return longest


def _has_two_words(corpus: Corpus, part: slice, entries: int, documents: bool) -> bool:
    """Return whether some bag has two words. Words precede pieces and n-grams, so its second token decides."""
    inputs, bags = corpus.line_starts[part.start : part.stop + 1], corpus.bags
    chosen = np.delete(np.arange(inputs[0], inputs[-1]), inputs[:-1] - inputs[0]) if documents else inputs[:-1]
    seconds = bags.starts[chosen] + 1
    return bool((bags.ids[seconds[seconds < bags.starts[chosen + 1]]] < entries).any())
