"""The training text, parsed once: one parallel pass numbers the spellings, and a second turns them into rows."""

import threading
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from starspy._native import lookup
from starspy._native.assembly import UNKNOWN_LABEL, UNKNOWN_WORD
from starspy.arrays import Ids, Indices, distinct
from starspy.config import Settings
from starspy.corpus import Corpus, Encoded, Layout, assemble, encode_block
from starspy.diagnosis import SAMPLE_SIZE, Census
from starspy.inputs import Block, Input
from starspy.names import Names
from starspy.parallel import for_each, ordered_map, slices
from starspy.spool import CorpusSpool
from starspy.tokens import Scan, Tokeniser, label_prefix
from starspy.vocabulary import Vocabulary, by_falling_count

MOST_TOKENISERS = 16  # more would only wait for the disk, and each has its own table of spellings


class Scanned(NamedTuple):
    block: Block  # without its text, but for a sample
    scan: Scan
    tokeniser: Tokeniser


class Dataset(NamedTuple):
    corpus: Corpus
    census: Census


def read_training(
    source: Input, settings: Settings, threads: int, known: Vocabulary | None = None
) -> tuple[Dataset, Vocabulary]:
    """With `known`, its entries stay, however rare, and new ones join them."""
    scanned = _scan(source, settings, min(threads, MOST_TOKENISERS))
    spellings, counts, places = _all_spellings(scanned, known)
    vocabulary, rows = _choose_entries(spellings, counts, settings, known)
    hashes = lookup.ngram_hashes(spellings) if settings.ngrams > 1 else None
    tables = {owner: (rows[mine], None if hashes is None else hashes[mine]) for owner, mine in places.items()}
    layout = Layout.of(settings, keep_all=False)

    def encode(piece: Scanned) -> tuple[Block, Encoded]:
        return piece.block, assemble(piece.scan, *tables[piece.tokeniser], layout, vocabulary.words)

    dataset = _collect(ordered_map(encode, _drained(scanned), threads), source, settings)
    if settings.ngrams > 1:
        vocabulary = _add_ngrams(vocabulary, dataset.corpus.bags.ids, settings.bucket, threads, known)
    return dataset, vocabulary


def read_validation(source: Input, vocabulary: Vocabulary, settings: Settings, threads: int) -> Dataset:
    def encode(block: Block) -> tuple[Block, Encoded]:
        return block, encode_block(block, vocabulary, settings, keep_all=False)

    return _collect(ordered_map(encode, source.blocks(), threads), source, settings)


def _collect(pieces: Iterable[tuple[Block, Encoded]], source: Input, settings: Settings) -> Dataset:
    spool, census = CorpusSpool(), Census(source.name, settings)
    for block, (corpus, verdicts) in pieces:
        spool.append(corpus)
        census.add(block, verdicts)
    census.require_usable()
    return Dataset(spool.corpus(), census)


def _scan(source: Input, settings: Settings, threads: int) -> list[Scanned]:
    local = threading.local()

    def scan(block: Block) -> Scanned:
        if not hasattr(local, "tokeniser"):
            local.tokeniser = Tokeniser(settings)
        sample = block.text[:SAMPLE_SIZE] if block.first_line == 1 else b""
        return Scanned(block._replace(text=sample), local.tokeniser.scan(block), local.tokeniser)

    return list(ordered_map(scan, source.blocks(), threads))


def _drained(scanned: list[Scanned]) -> Iterator[Scanned]:
    """Let go of each scan once it is used, so that the text is not held twice."""
    scanned.reverse()
    while scanned:
        yield scanned.pop()


def _all_spellings(scanned: list[Scanned], known: Vocabulary | None) -> tuple[Names, Indices, dict[Tokeniser, Indices]]:
    """The known entries, then each tokeniser's spellings; their counts; and which are whose.

    They stand in the order of the text, so that the result does not depend on the threads.
    """
    first = known.entries if known else 0
    old = known.all_names().text.tobytes() if known else b""
    spellings = Names.from_lines(b"".join([old, *(piece.scan.fresh for piece in scanned)]))
    ranges: dict[Tokeniser, list[Indices]] = {}
    for piece in scanned:
        last = first + piece.scan.fresh.count(b"\n")
        ranges.setdefault(piece.tokeniser, []).append(np.arange(first, last))
        first = last
    places = {tokeniser: np.concatenate(mine) for tokeniser, mine in ranges.items()}
    counts = np.zeros(len(spellings), np.int64)
    if known:
        counts[: known.entries] = known.counts
    for tokeniser, mine in places.items():
        counts[mine] = tokeniser.occurrences()
    return spellings, counts, places


def _choose_entries(
    spellings: Names, counts: Indices, settings: Settings, known: Vocabulary | None
) -> tuple[Vocabulary, Ids]:
    """The vocabulary, and the row of each spelling."""
    firsts = lookup.index(spellings)[1]
    totals = np.bincount(firsts, counts, len(firsts)).astype(np.int64)
    is_label = lookup.start_with(spellings, label_prefix(settings))
    kept = totals >= np.where(is_label, settings.min_count_label, settings.min_count)
    if known:
        is_label[: known.entries] = np.arange(known.entries) >= known.words
        kept[: known.entries] = True
    order = by_falling_count(np.flatnonzero(kept & (firsts == np.arange(len(firsts)))), totals, is_label)
    rows = np.where(is_label, np.int32(UNKNOWN_LABEL), np.int32(UNKNOWN_WORD))
    rows[order] = np.arange(len(order))
    words = len(order) - int(np.count_nonzero(is_label[order]))
    return Vocabulary.of(spellings.take(order), totals[order], words), rows[firsts]


def _add_ngrams(vocabulary: Vocabulary, ids: Ids, limit: int, threads: int, known: Vocabulary | None) -> Vocabulary:
    """Give a row to each bucket in `ids`, and put that row in its place."""
    pieces = [ids[part] for part in slices(len(ids), 1 << 20)]

    def buckets_in(piece: Ids) -> Ids:
        values = distinct(piece)
        return ~values[: np.searchsorted(values, 0)]

    numbers = known.buckets.numbers if known and known.buckets else np.empty(0, np.int32)
    for group in slices(len(pieces), 64):
        numbers = distinct(np.concatenate([numbers, *for_each(buckets_in, pieces[group], threads)]))
    vocabulary = vocabulary.with_buckets(numbers, limit)
    for_each(lambda piece: vocabulary.place_ngrams(piece, limit), pieces, threads)
    return vocabulary
