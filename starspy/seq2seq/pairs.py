"""This module reads lines of a source, a tab and a target. A word without a row keeps a number of its own."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from starspy._native.assembly import BLANK
from starspy.config.model import MOST_TOKENS
from starspy.config.schema import Settings
from starspy.errors import InputError, counted
from starspy.seq2seq.words import with_split_punctuation
from starspy.system.arrays import Indices
from starspy.system.reporting import Reporter
from starspy.text.assembly import Encoded, encode_block
from starspy.text.corpus import Bags, Corpus
from starspy.text.line_stats import LineCount
from starspy.text.lines import Block
from starspy.text.spill import concatenate
from starspy.text.vocabulary import Vocabulary


class Pairs(NamedTuple):
    """Each line of this corpus has two bags, a source and its target."""

    corpus: Corpus

    def sides(self, lines: Indices) -> tuple[Bags, Bags]:
        return self.corpus.bags.take(2 * lines), self.corpus.bags.take(2 * lines + 1)

    @property
    def lengths(self) -> Indices:
        """Return the number of tokens of each pair's longer side."""
        lengths: Indices = self.corpus.bags.sizes.reshape(-1, 2).max(axis=1)
        return lengths


def encode_texts(block: Block, vocabulary: Vocabulary, settings: Settings) -> Encoded:
    """Return the ids of each line's texts."""
    return encode_block(with_split_punctuation(block, settings), vocabulary, settings, keeps_unknown=True)


def read_pairs(
    blocks: Iterable[Block], name: str, vocabulary: Vocabulary, settings: Settings, report: Reporter
) -> Pairs:
    """Return the usable pairs, and report the lines that lack a side or are too long."""
    parts, lacking, too_long, unit, empty_rows = [], LineCount(), LineCount(), "line", 0
    for block in blocks:
        corpus, statuses, *_ = encode_texts(block, vocabulary, settings)
        fields, sizes = np.diff(corpus.line_starts), corpus.bags.sizes
        if (fields > 2).any():
            line = int(np.argmax(fields > 2))
            raise InputError(f"{block.where(line)}: a pair is a source, a tab and a target, not {fields[line]} texts")
        firsts = corpus.line_starts[:-1]
        is_pair = (fields == 2) & (np.minimum.reduceat(sizes, firsts) > 0)
        is_long = np.maximum.reduceat(sizes, firsts) > MOST_TOKENS
        lacking.add(block, ~is_pair & (statuses != BLANK))
        too_long.add(block, is_pair & is_long)
        parts.append(corpus.only(is_pair & ~is_long))
        unit, empty_rows = block.unit, empty_rows + (block.rows.skipped if block.rows else 0)
    if not any(part.lines for part in parts):
        limit = f" of at most {MOST_TOKENS} tokens" if too_long.count else ""
        if settings.columns:
            raise InputError(f"{name} has no {unit} with both a source and a target{limit}")
        hint = limit or "; for a table, give -textColumn source,target"
        raise InputError(f"{name} has no line with a source, a tab and a target{hint}")
    for lines, why in (lacking, "without both a source and a target"), (too_long, f"of over {MOST_TOKENS} tokens"):
        if lines.count:
            report.warn(f"skipped {counted(lines.count, unit)} {why} (first: {lines.first})")
    if empty_rows:
        report.warn(f"skipped {counted(empty_rows, 'row')} with an empty cell")
    return Pairs(concatenate(parts))


def batches_of(lengths: Indices, most_texts: int) -> list[slice]:
    """Cut texts of these rising lengths into batches. Long texts get smaller ones, which bounds the memory."""
    batches, start = [], 0
    while start < len(lengths):
        longest = int(lengths[min(start + most_texts, len(lengths)) - 1])
        batches.append(slice(start, start := start + max(min(most_texts, most_texts * 64 // (longest + 1)), 1)))
    return batches
