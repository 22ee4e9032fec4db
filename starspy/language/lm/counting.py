"""This module counts the n-grams of a text, one order after another."""

import math
from functools import partial

import numpy as np

from starspy._native import ngrams
from starspy._native.ngrams import ABSENT, CONTEXT, COUNT, WORD
from starspy.config.flags import INT32_MAX
from starspy.errors import TrainingError
from starspy.language.lm.model import Table
from starspy.language.lm.workspace import PART_ROWS, Workspace
from starspy.system.arrays import Ids
from starspy.system.threads import for_each, slices

LOAD = 0.72  # With more of its rows in use, a table is slow to say that an n-gram is absent.
MOST_SEGMENTS, LEAST_SEGMENT = 256, 8192  # Segments of so many rows fill evenly.


def count_all(tokens: Ids, words: int, start: int, order: int, space: Workspace) -> list[Table]:
    """Return the counted table of each order. No n-gram but a first word's own ends in the `start` mark."""
    tables, found = [unigram_table(words)], tokens
    counts = np.zeros(words, np.int64)
    for part in slices(len(tokens), max(PART_ROWS, words)):
        counts += np.bincount(tokens[part], minlength=words)
    counts[start] = 0
    tables[0].rows[:, COUNT] = np.minimum(counts, INT32_MAX)
    for _ in range(order - 1):
        table, found = count_order(found[:-1], tokens[1:], found[1:], start, space)
        tables.append(table)
    return tables


def unigram_table(words: int) -> Table:
    """Return a table with a row for each word, whose context is the only one of order 0."""
    rows = np.zeros((words, 4), np.int32)
    rows[:, CONTEXT], rows[:, WORD] = 1, np.arange(words)
    return Table(rows)


def count_order(contexts: Ids, words: Ids, suffixes: Ids, start: int, space: Workspace) -> tuple[Table, Ids]:
    """Count each word after its context. Return the table, and ABSENT followed by each n-gram's row."""
    size = int(_distinct(contexts, words, start) / LOAD) + 16
    found = space.zeros(len(words) + 1, np.int32)
    while size < INT32_MAX:
        segments = min(max(size // LEAST_SEGMENT, 1), MOST_SEGMENTS)
        rows = space.zeros((size // segments * segments, 4), np.int32)
        found[:] = ABSENT
        # Each pass reads the text in order, and fills only as many segments as the memory holds.
        passes = space.threads * math.ceil(rows.nbytes / space.budget)
        count = partial(_count_part, Table(rows, segments), contexts, words, suffixes, start, found[1:])
        if all(for_each(count, slices(segments, math.ceil(segments / passes)), space.threads)):
            return Table(rows, segments), found
        size += size // 4
    raise TrainingError("the text has over 1.5 billion n-grams of one order; lower -order, or raise -minCount")


def _count_part(table: Table, contexts: Ids, words: Ids, suffixes: Ids, start: int, found: Ids, part: slice) -> bool:
    return ngrams.count(*table, part.start, part.stop, contexts, words, suffixes, start, found)


def _distinct(contexts: Ids, words: Ids, start: int) -> float:
    """Estimate how many n-grams are distinct, from the share of some bits that their hashes leave clear."""
    marks = np.zeros(min(len(words) // 16 + 1024, 1 << 28), np.uint8)
    ngrams.mark(marks, contexts, words, start)
    clear = max(8 * len(marks) - int(np.bitwise_count(marks).sum()), 1)
    return 8 * len(marks) * math.log(8 * len(marks) / clear)
