"""The vocabulary is chosen from the counts of a text's token types, which are its distinct tokens."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from starspy._native import lookup, scanning
from starspy._native.assembly import UNKNOWN_LABEL, UNKNOWN_WORD
from starspy.config.flags import INT32_MAX
from starspy.config.text import TextSettings
from starspy.errors import ModelError
from starspy.system.arrays import Ids, Indices, distinct
from starspy.system.threads import for_each, slices
from starspy.text.corpus import Corpus
from starspy.text.names import Names
from starspy.text.tokeniser import label_prefix
from starspy.text.vocabulary import Vocabulary


class TypeCounts(NamedTuple):
    """A text's token types in the order in which they first occur, and how often each occurs."""

    token_types: Names
    counts: Indices


class KnownEntries(NamedTuple):
    """The vocabulary of a model that training starts from."""

    vocabulary: Vocabulary
    adds_counts: bool  # Its counts are of other lines, and so add to the new ones. Otherwise the larger count holds.


class TypeMerger:
    """A merger numbers the token types of several lists together, in order of first occurrence."""

    def __init__(self) -> None:
        self._scanner = scanning.Scanner(b"")

    def add(self, text: bytes) -> Ids:
        """Take a list of token types, with one on each line, and return the number of each."""
        return self._scanner.number_lines(text)

    def counted(self, numbers: Iterable[Ids], counts: Iterable[Indices]) -> TypeCounts:
        """Return all token types, each with the sum of the counts that are given for its number."""
        token_types = Names(*self._scanner.token_types())
        totals = np.zeros(len(token_types), np.int64)
        for own_numbers, own_counts in zip(numbers, counts, strict=True):
            np.add.at(totals, own_numbers, own_counts)
        return TypeCounts(token_types, totals)


def choose_entries(counted: TypeCounts, settings: TextSettings, start: KnownEntries | None) -> tuple[Vocabulary, Ids]:
    """Return the vocabulary, and the row of each token type. The entries of `start` stay, however rare they are."""
    known = start and start.vocabulary
    old, new = np.empty(0, np.int32), np.arange(len(counted.counts), dtype=np.int32)
    if start and known:
        merger = TypeMerger()
        old, new = [merger.add(names.text.tobytes()) for names in (known.all_names(), counted.token_types)]
        counted = merger.counted([new], [counted.counts])
        counted.counts[old] = (np.add if start.adds_counts else np.maximum)(counted.counts[old], known.counts)
    token_types, counts = counted
    is_label = lookup.start_with(token_types, label_prefix(settings))
    kept = counts >= np.where(is_label, settings.min_count_label, settings.min_count)
    is_label[old], kept[old] = np.arange(len(old)) >= (known.words if known else 0), True
    # Words come before labels, each by falling count and then by first occurrence.
    # One packed key sorts far faster than lexsort.
    keys = is_label.astype(np.int64) << 62 | (INT32_MAX - np.clip(counts, 0, INT32_MAX)) << 31 | np.arange(len(counts))
    order = np.sort(keys[kept]) & INT32_MAX
    rows = np.where(is_label, np.int32(UNKNOWN_LABEL), np.int32(UNKNOWN_WORD))
    rows[order] = np.arange(len(order))
    words = int(np.count_nonzero(kept & ~is_label))
    vocabulary = Vocabulary.of(token_types.take(order), counts[order], words, splitter=known and known.splitter)
    if settings.subwords:
        from starspy.text.subwords import learn_pieces

        pieces = (known and known.pieces) or learn_pieces(vocabulary, settings.subwords, settings.split_bytes)
        vocabulary = replace(vocabulary, pieces=pieces)
    return vocabulary, rows[new]


def _id_runs(corpus: Corpus, size: int) -> list[Ids]:
    """Return views of all ids of a corpus and of its negatives, that many at a time."""
    arrays = [each.bags.ids for each in (corpus, corpus.negatives) if each]
    return [ids[part] for ids in arrays for part in slices(len(ids), size)]


def buckets_in(corpus: Corpus, threads: int) -> Ids:
    """Return the distinct n-gram buckets of a corpus, in which a bucket is written as ~bucket."""

    def in_part(ids: Ids) -> Ids:
        values = distinct(ids)
        return ~values[: np.searchsorted(values, 0)]

    parts, buckets = _id_runs(corpus, 1 << 20), np.empty(0, np.int32)
    for group in slices(len(parts), 16):
        buckets = distinct(np.concatenate([buckets, *for_each(in_part, parts[group], threads)]))
    return buckets


def with_ngrams(
    vocabulary: Vocabulary, seen: list[Ids], settings: TextSettings, start: KnownEntries | None
) -> Vocabulary:
    """Return the vocabulary with a row for each bucket that was seen, and for each that `start` has."""
    if start and start.vocabulary.buckets:
        old = start.vocabulary.buckets.numbers
        if ((old < 0) | (old >= settings.bucket)).any():
            raise ModelError(f"{start.vocabulary.origin} is damaged: its n-gram buckets are out of range")
        seen = [*seen, old]
    return vocabulary.with_buckets(seen[0] if len(seen) == 1 else distinct(np.concatenate(seen)), settings.bucket)


def place_ngrams(vocabulary: Vocabulary, corpus: Corpus, threads: int) -> None:
    """Replace each ~bucket in the corpus by that bucket's row, in place and on threads."""
    for_each(vocabulary.place_ngrams, _id_runs(corpus, 1 << 18), threads)
