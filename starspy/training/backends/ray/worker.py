"""A worker is a Ray actor. The driver can rebuild all of its state in a replacement."""

import numpy as np

from starspy.config.schema import Settings
from starspy.formats.container import checksum_of
from starspy.system.arrays import Doubles, Ids, Mask
from starspy.system.machine import thread_count
from starspy.text.counting import TypeCounts, buckets_in, place_ngrams
from starspy.text.line_stats import LineStats
from starspy.text.reading import FirstPass
from starspy.text.sources import Input
from starspy.text.vocabulary import Vocabulary
from starspy.training.backends.ray import exchange
from starspy.training.backends.ray.shares import share_of
from starspy.training.backends.threads import ThreadBackend
from starspy.training.continual.summary import CorpusSummary
from starspy.training.continual.update import Update
from starspy.training.corpus_stats import CorpusStats
from starspy.training.held_out import SetAside, held_out_lines, set_aside
from starspy.training.parameters import allocate
from starspy.training.worker_config import make_worker_config, nothing_to_learn


class RayWorker:
    """A worker reads one share of the text and trains on it. The driver calls its methods in the order given here."""

    def __init__(
        self, text: list[str] | Input, number: int, workers: int, threads: int | None, folder: str | None
    ) -> None:
        self._text, self._number, self._workers = text, number, workers
        self._threads, self._folder = thread_count(threads), folder
        self._backend: ThreadBackend | None = None

    def count(self, settings: Settings) -> TypeCounts:
        """Read this worker's share, and return the counts of its token types."""
        self._settings = settings
        blocks = share_of(self._text, self._number, self._workers)
        self._first_pass = FirstPass(blocks, settings, self._threads, self._folder)
        return self._first_pass.counted

    def encode(self, vocabulary: Vocabulary, name: str) -> tuple[LineStats, CorpusStats, Ids]:
        """Encode the share, and return its line statistics, its corpus statistics and the n-gram buckets that occur."""
        line_stats = LineStats(name, self._settings)
        self._corpus = corpus = self._first_pass.encode(vocabulary, line_stats)
        del self._first_pass
        buckets = buckets_in(corpus, self._threads) if self._settings.ngrams > 1 else np.empty(0, np.int32)
        return (
            line_stats,
            CorpusStats.of(corpus, vocabulary.entries) if line_stats.usable else CorpusStats(0, 0, 0, 0),
            buckets,
        )

    def summarise(self, vocabulary: Vocabulary) -> CorpusSummary:
        """Give the n-grams their rows, now that all workers' buckets are known, and summarise this share."""
        if self._settings.ngrams > 1:
            place_ngrams(vocabulary, self._corpus, self._threads)
        return CorpusSummary.of(self._corpus, vocabulary.entries, self._settings, self._workers)

    def prepare(
        self,
        vocabulary: Vocabulary,
        settings: Settings,
        update: Update | None,
        name: str,
        held_out: int,
        wants_sample: bool,
        frozen: Mask | None,
    ) -> tuple[str | None, SetAside]:
        """Set up the threads. Return why nothing can be learnt from this share, if so, and the lines set aside."""
        lines = held_out_lines(self._corpus.lines, held_out, settings)
        own_lines = self._corpus.lines
        if update:
            update = update.share(self._number, self._workers)
            self._corpus = update.with_rehearsal(self._corpus, self._folder)
        config = make_worker_config(self._corpus, vocabulary, settings, self._threads, update).freezing(frozen)
        config = config._replace(seed=(settings.seed + (self._number << 32)) % 2**64, held_out=lines)
        self._backend = ThreadBackend.for_training(config, self._threads, matrices=3)
        self._base = allocate(vocabulary, settings)
        error = nothing_to_learn(config, name)
        return str(error) if error else None, set_aside(self._corpus, own_lines, lines, wants_sample, self._workers)

    def checksum(self) -> str:
        return checksum_of(self._corpus.arrays())

    def train(
        self, merged_update: exchange.RowUpdate, epoch: int, round: int, rounds: int
    ) -> tuple[exchange.RowUpdate, Doubles]:
        """Apply the merged update, train one round, and return this worker's changes and totals."""
        backend = self._backend
        assert backend
        exchange.put(backend.parameters, merged_update)
        exchange.put(self._base, merged_update)
        first, end = (epoch * backend.chunks + backend.chunks * done // rounds for done in (round, round + 1))
        totals = backend.total(first, end) if end > first else np.zeros(3)
        return exchange.changes(backend.parameters, self._base), totals
