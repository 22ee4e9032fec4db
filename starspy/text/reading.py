"""The training text is parsed once: a parallel pass numbers its token types, and a second turns them into rows."""

import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from starspy._native.assembly import USABLE
from starspy.config.text import TextSettings
from starspy.system.arrays import Ids
from starspy.system.threads import ordered_map
from starspy.text.assembly import Encoded, TypeTable, assemble, encode_block, line_rules
from starspy.text.corpus import Corpus
from starspy.text.counting import KnownEntries, TypeMerger, buckets_in, choose_entries, place_ngrams, with_ngrams
from starspy.text.line_stats import SAMPLE_SIZE, LineStats
from starspy.text.lines import Block
from starspy.text.sources import Input
from starspy.text.spill import SpillCorpus, SpillStore
from starspy.text.tokeniser import Scan, Tokeniser
from starspy.text.vocabulary import Vocabulary

MAX_TOKENISERS = 16  # More would only wait for the disk, and each has its own table of token types.


class Dataset(NamedTuple):
    """An encoded input, with its name and with what the user should be told about it."""

    corpus: Corpus
    name: str
    notes: list[str]  # on the lines that were skipped
    warnings: list[str]  # on the signs that the text is misread


class StoredScan(NamedTuple):
    """One scanned block, which is kept in memory or spilled to disk until the vocabulary is known."""

    block: Block  # without its text, but for a sample
    tokeniser: Tokeniser
    scans: list[Callable[[], Scan]]  # calls that fetch the scan of the lines, and any of their negatives


class FirstPass:
    """A text that has been scanned and counted, and waits for its vocabulary."""

    def __init__(
        self,
        blocks: Iterable[Block],
        settings: TextSettings,
        threads: int,
        folder: str | None,
        known: KnownEntries | None = None,
    ) -> None:
        self._settings, self._threads, self._folder = settings, threads, folder
        local, store = threading.local(), SpillStore(folder)

        def scan(block: Block) -> tuple[Block, Tokeniser, list[Scan]]:
            if not hasattr(local, "tokeniser"):
                local.tokeniser = Tokeniser(settings, known.vocabulary.splitter if known else None)
            return block, local.tokeniser, local.tokeniser.scan_with_negatives(block)

        self._stored: list[StoredScan] = []
        merger = TypeMerger()
        numbers: dict[Tokeniser, list[Ids]] = {}
        for block, tokeniser, found in ordered_map(scan, blocks, min(threads, MAX_TOKENISERS)):
            sample = block._replace(text=b"" if len(self._stored) > 3 else block.text[:SAMPLE_SIZE])
            self._stored.append(StoredScan(sample, tokeniser, [_stored(each, store) for each in found]))
            # Types are merged in the order of the text, so that the result does not depend on the threads.
            numbers.setdefault(tokeniser, []).extend([merger.add(each.new_types) for each in found])
        self._indices = {tokeniser: np.concatenate(parts) for tokeniser, parts in numbers.items()}
        self.counted = merger.counted(self._indices.values(), map(Tokeniser.finish, numbers))

    def encode(self, vocabulary: Vocabulary, line_stats: LineStats, rows: Ids | None = None) -> Corpus:
        """Return the text as a corpus of the vocabulary's rows, with n-grams still written as ~bucket.

        It can be called only once, since each scan is freed as it is used.
        """
        type_table = TypeTable.of(self.counted.token_types, vocabulary, self._settings, rows)
        type_tables = {tokeniser: type_table.at(indices) for tokeniser, indices in self._indices.items()}
        rules = line_rules(self._settings, keep_all=False)

        def encode(stored: StoredScan) -> tuple[Block, Encoded]:
            table, words = type_tables[stored.tokeniser], vocabulary.words
            encoded = assemble(stored.scans[0](), table, rules, words)
            for fetch in stored.scans[1:]:
                negatives = assemble(fetch(), table, rules | {"keep_all": True}, words).corpus
                corpus = encoded.corpus._replace(negatives=negatives.only(encoded.statuses == USABLE))
                encoded = encoded._replace(corpus=corpus)
            return stored.block, encoded

        return _collect(ordered_map(encode, self._drain(), self._threads), line_stats, self._folder)

    def _drain(self) -> Iterator[StoredScan]:
        """Yield the stored scans in order, and keep no reference to them."""
        self._stored.reverse()
        while self._stored:
            yield self._stored.pop()


def _stored(scan: Scan, store: SpillStore) -> Callable[[], Scan]:
    """Put a scan's arrays into the store, and return a call that fetches the scan."""
    arrays: list[Callable[[], Any]] = [store.put(array) for array in (scan.numbers, scan.weights, scan.hashes)]
    weight_marks, lines = scan.weight_marks, scan.lines
    return lambda: Scan(arrays[0](), arrays[1](), arrays[2](), b"", weight_marks, lines)


def read_training(
    source: Input, settings: TextSettings, threads: int, known: KnownEntries | None = None, folder: str | None = None
) -> tuple[Dataset, Vocabulary]:
    """Read a training text, and return it with the vocabulary that it gives.

    The `known` entries stay in the vocabulary, and new ones join them. A large text spills into `folder`.
    """
    first_pass = FirstPass(source.blocks(), settings, threads, folder, known)
    line_stats = LineStats(source.name, settings)
    vocabulary, rows = choose_entries(first_pass.counted, settings, known)
    corpus = first_pass.encode(vocabulary, line_stats, rows)
    line_stats.require_usable()
    if settings.ngrams > 1:
        vocabulary = with_ngrams(vocabulary, [buckets_in(corpus, threads)], settings, known)
        place_ngrams(vocabulary, corpus, threads)
    notes = [*line_stats.notes(), *([] if vocabulary.splitter else line_stats.suggestions())]
    return Dataset(corpus, source.name, notes, line_stats.warnings()), vocabulary


def read_validation(
    source: Input, vocabulary: Vocabulary, settings: TextSettings, threads: int, folder: str | None
) -> Dataset:
    """Read a validation text, using a vocabulary that has been chosen already."""

    def encode(block: Block) -> tuple[Block, Encoded]:
        return block, encode_block(block, vocabulary, settings, keep_all=False)

    line_stats = LineStats(source.name, settings)
    corpus = _collect(ordered_map(encode, source.blocks(), threads), line_stats, folder)
    line_stats.require_usable()
    return Dataset(corpus, source.name, line_stats.notes(), line_stats.warnings())


def _collect(encoded: Iterable[tuple[Block, Encoded]], line_stats: LineStats, folder: str | None) -> Corpus:
    """Join the encoded blocks into one corpus, and count their line statuses in `line_stats`."""
    spill = SpillCorpus(folder)
    for block, (corpus, statuses, *_) in encoded:
        spill.append(corpus)
        line_stats.add(block, statuses)
    return spill.corpus()
