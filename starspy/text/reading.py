"""The training text, parsed once: one parallel pass numbers the token_types, and a second turns them into rows."""

import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from starspy.config.text import TextSettings
from starspy.system.arrays import Ids, Indices
from starspy.system.threads import ordered_map
from starspy.text.assembly import Encoded, TypeTable, assemble, encode_block, line_rules
from starspy.text.corpus import Corpus
from starspy.text.counting import KnownEntries, buckets_in, choose_entries, count_together, place_ngrams, with_ngrams
from starspy.text.line_stats import SAMPLE_SIZE, LineStats
from starspy.text.lines import Block, count_lines
from starspy.text.sources import Input
from starspy.text.spill import SpillCorpus, SpillStore
from starspy.text.tokeniser import Scan, Tokeniser
from starspy.text.vocabulary import Vocabulary

MOST_TOKENISERS = 16  # more would only wait for the disk, and each has its own table of token_types


class Dataset(NamedTuple):
    corpus: Corpus
    name: str
    notes: list[str]  # on the lines that were skipped
    warnings: list[str]  # on the signs that the text is misread


class StoredScan(NamedTuple):
    block: Block  # without its text, but for a sample
    tokeniser: Tokeniser
    arrays: list[Callable[[], Any]]
    weight_marks: int


class FirstPass:
    """A text that has been scanned and counted, and waits for its vocabulary."""

    def __init__(self, blocks: Iterable[Block], settings: TextSettings, threads: int, folder: str | None) -> None:
        self._settings, self._threads, self._folder = settings, threads, folder
        local, store = threading.local(), SpillStore(folder)

        def scan(block: Block) -> tuple[Block, Tokeniser, Scan]:
            if not hasattr(local, "tokeniser"):
                local.tokeniser = Tokeniser(settings)
            return block, local.tokeniser, local.tokeniser.scan(block)

        self._stored: list[StoredScan] = []
        fresh: list[bytes] = []
        for block, tokeniser, found in ordered_map(scan, blocks, min(threads, MOST_TOKENISERS)):
            sample = block._replace(text=b"" if len(fresh) > 3 else block.text[:SAMPLE_SIZE])
            arrays = [store.put(array) for array in (found.numbers, found.weights, found.hashes)]
            self._stored.append(StoredScan(sample, tokeniser, arrays, found.weight_marks))
            fresh.append(found.fresh)
        self._count(fresh)

    def _count(self, fresh: list[bytes]) -> None:
        """Spellings are merged in the order of the text, so that the result does not depend on the threads."""
        ranges: dict[Tokeniser, list[Indices]] = {}
        first = 0
        for piece, text in zip(self._stored, fresh, strict=True):
            last = first + count_lines(text)
            ranges.setdefault(piece.tokeniser, []).append(np.arange(first, last))
            first = last
        owned, counts = (
            {tokeniser: np.concatenate(some) for tokeniser, some in ranges.items()},
            np.empty(first, np.int64),
        )
        for tokeniser, token_types in owned.items():
            counts[token_types] = tokeniser.finish()
        self.counted, indices = count_together(fresh, [counts])
        self._indices = {tokeniser: indices[token_types] for tokeniser, token_types in owned.items()}

    def encode(self, vocabulary: Vocabulary, line_stats: LineStats, rows: Ids | None = None) -> Corpus:
        """Once only: each scan is let go as it is used. N-grams are left as ~bucket."""
        type_table = TypeTable.of(self.counted.token_types, vocabulary, self._settings, rows)
        type_tables = {tokeniser: type_table.at(indices) for tokeniser, indices in self._indices.items()}
        layout = line_rules(self._settings, keep_all=False)

        def encode(piece: StoredScan) -> tuple[Block, Encoded]:
            numbers, weights, hashes = (fetch() for fetch in piece.arrays)
            scan = Scan(numbers, weights, hashes, b"", piece.weight_marks, piece.block.lines)
            return piece.block, assemble(scan, type_tables[piece.tokeniser], layout, vocabulary.words)

        return _collect(ordered_map(encode, self._drain(), self._threads), line_stats, self._folder)

    def _drain(self) -> Iterator[StoredScan]:
        self._stored.reverse()
        while self._stored:
            yield self._stored.pop()


def read_training(
    source: Input, settings: TextSettings, threads: int, known: KnownEntries | None = None, folder: str | None = None
) -> tuple[Dataset, Vocabulary]:
    """With `known`, its entries stay and new ones join them. A large text overflows into `folder`."""
    first_pass, line_stats = FirstPass(source.blocks(), settings, threads, folder), LineStats(source.name, settings)
    vocabulary, rows = choose_entries(first_pass.counted, settings, known)
    corpus = first_pass.encode(vocabulary, line_stats, rows)
    line_stats.require_usable()
    if settings.ngrams > 1:
        vocabulary = with_ngrams(vocabulary, [buckets_in(corpus.bags.ids, threads)], settings, known)
        place_ngrams(vocabulary, corpus.bags.ids, settings, threads)
    return Dataset(corpus, source.name, line_stats.notes(), line_stats.warnings()), vocabulary


def read_validation(
    source: Input, vocabulary: Vocabulary, settings: TextSettings, threads: int, folder: str | None
) -> Dataset:
    def encode(block: Block) -> tuple[Block, Encoded]:
        return block, encode_block(block, vocabulary, settings, keep_all=False)

    line_stats = LineStats(source.name, settings)
    corpus = _collect(ordered_map(encode, source.blocks(), threads), line_stats, folder)
    line_stats.require_usable()
    return Dataset(corpus, source.name, line_stats.notes(), line_stats.warnings())


def _collect(pieces: Iterable[tuple[Block, Encoded]], line_stats: LineStats, folder: str | None) -> Corpus:
    spill = SpillCorpus(folder)
    for block, (corpus, statuses) in pieces:
        spill.append(corpus)
        line_stats.add(block, statuses)
    return spill.corpus()
