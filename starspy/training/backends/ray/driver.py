"""The driver merges the workers' token counts, and then their changes in each round. It replaces workers that die."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from starspy._native.hogwild import CHUNKS
from starspy.config.schema import Options, Settings
from starspy.errors import InputError, TrainingError
from starspy.system.arrays import Mask
from starspy.system.extras import require
from starspy.system.machine import usable_cores
from starspy.system.reporting import Reporter
from starspy.system.signals import deferred_interrupts
from starspy.text.counting import KnownEntries, TypeMerger, choose_entries, with_ngrams
from starspy.text.line_stats import LineStats
from starspy.text.sources import Input
from starspy.text.vocabulary import Vocabulary
from starspy.training.backends.base import Watch
from starspy.training.backends.ray import exchange
from starspy.training.backends.ray.worker import RayWorker
from starspy.training.continual.summary import CorpusSummary
from starspy.training.continual.update import Update
from starspy.training.corpus_stats import CorpusStats
from starspy.training.held_out import SetAside
from starspy.training.parameters import allocate, require_memory, shared_rows

MAX_DEATHS = 3  # of one worker, in a row
WAIT_NOTE = 30  # seconds


def threads_that_fit(cpus: list[float], workers: int) -> int:
    """Return the most threads per worker with which all workers fit on nodes that have these numbers of free CPUs."""
    counts = range(1, int(max(cpus, default=0)) + 1)
    return max((count for count in counts if sum(each // count for each in cpus) >= workers), default=1)


def _free_cpus(ray: Any) -> list[float]:
    """Return the number of free CPUs on each node."""
    try:
        nodes = list(ray._private.state.available_resources_per_node().values())
    except AttributeError, ray.exceptions.RayError:  # A Ray client is told only each node's total.
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    return [resources.get("CPU", 0) for resources in nodes]


class RayBackend:
    """This backend trains on Ray actors. Each of its chunks is a round, after which their changes are merged."""

    def __init__(self, source: Input, settings: Settings, options: Options, report: Reporter) -> None:
        if not source.is_files:
            raise InputError("with -ray, the training text must be a file that every worker can read")
        self._ray, self._options, self._report = require("ray", "ray", "-ray"), options, report
        self._text = source if source.reading else [os.path.abspath(path) for path in source.paths]
        self._name = source.name
        self._settings, self.chunks = settings, options.rounds or max(options.workers, 2)
        self._setup_calls: list[tuple[str, list[Any]]] = []  # the calls that bring a new worker up to date
        if options.ray == "local":  # The private cluster has one CPU per worker, as Ray starts a process for each.
            self._threads, self._cpus = options.thread or max(1, usable_cores() // options.workers), 1
        else:
            self._threads = self._cpus = options.thread or threads_that_fit(_free_cpus(self._ray), options.workers)
        self._actors = [self._start(number) for number in range(options.workers)]
        self._merged_update: Any = None

    def _start(self, number: int) -> Any:
        """Start the actor of the worker with that number."""
        options = self._options
        folder = options.cache_dir and os.path.abspath(options.cache_dir)
        actor = self._ray.remote(RayWorker).options(num_cpus=self._cpus, scheduling_strategy="SPREAD")
        return actor.remote(self._text, number, options.workers, self._threads, folder)

    def read(self, known: KnownEntries | None) -> tuple[Vocabulary, CorpusStats, LineStats]:
        """Build the vocabulary from all workers' counts, and return it with the statistics of the lines."""
        settings, shares = self._settings, self._broadcast("count", self._settings)
        merger = TypeMerger()
        numbers = [merger.add(share.token_types.text.tobytes()) for share in shares]
        counted = merger.counted(numbers, [share.counts for share in shares])
        vocabulary = choose_entries(counted, settings, known)[0]
        all_stats, all_corpus_stats, buckets = zip(*self._broadcast("encode", vocabulary, self._name), strict=True)
        for other in all_stats[1:]:
            all_stats[0].absorb(other)
        all_stats[0].require_usable()
        self._vocabulary = (
            with_ngrams(vocabulary, list(buckets), settings, known) if settings.ngrams > 1 else vocabulary
        )
        stats = CorpusStats(*np.sum(all_corpus_stats, axis=0).tolist())
        if not all(each.lines for each in all_corpus_stats):
            raise InputError(
                f"{self._name} has too few usable lines for {len(all_corpus_stats)} workers; lower -workers"
            )
        return self._vocabulary, stats, all_stats[0]

    def summarise(self) -> CorpusSummary:
        """Return the summary of the whole text, merged from those of the workers' shares."""
        return CorpusSummary.merged(self._broadcast("summarise", self._vocabulary))

    def prepare(
        self, settings: Settings, update: Update | None, held_out: int, wants_sample: bool, frozen: Mask | None
    ) -> SetAside:
        """Make the workers ready to train on all but that many lines, allocate the parameters, and fetch lines."""
        require_memory(2 * shared_rows(self._vocabulary, settings), settings, 1, 1)
        count = -(-held_out // self._options.workers)
        prepared = self._broadcast(
            "prepare", self._vocabulary, settings, update, self._name, count, wants_sample, frozen
        )
        errors, parts = zip(*prepared, strict=True)
        if all(errors):
            raise InputError(errors[0])
        self.parameters = allocate(self._vocabulary, settings)
        if frozen is not None:
            self.parameters = self.parameters._replace(step_scales=(~frozen).astype(np.float32))
        self._checksums = self._call_workers("checksum", list, list)
        return SetAside.merged(list(parts))

    def data_checksum(self) -> str:
        return " ".join(self._checksums)

    def run(self, first_chunk: int, end_chunk: int, watch: Watch) -> None:
        """Train and merge those rounds, until they are done or `watch` allows no more time."""
        first_epoch = first_chunk // self.chunks
        epoch_totals = np.zeros((-(-end_chunk // self.chunks) - first_epoch, 3))
        for chunk in range(first_chunk, end_chunk):
            epoch, round = divmod(chunk, self.chunks)
            results = self._train_round(epoch, round)
            with deferred_interrupts():  # A checkpoint must not hold half of a merge.
                epoch_totals[epoch - first_epoch] += self._merge(results)
                if watch(epoch_totals.copy()) <= 0:
                    break

    def _train_round(self, epoch: int, round: int) -> list[tuple[exchange.RowUpdate, np.ndarray]]:
        """Return each worker's changes and totals for one round.

        A worker is sent only the last merged update, unless it is new and so needs all rows.
        """

        def with_all_rows() -> list[Any]:
            ids = np.arange(len(self.parameters.shared), dtype=np.int32)
            return [self._ray.put(exchange.take(self.parameters, ids)), epoch, round, self.chunks]

        merged_update = [self._merged_update, epoch, round, self.chunks] if self._merged_update else with_all_rows()
        return self._call_workers("train", lambda: merged_update, with_all_rows)

    def _merge(self, results: list[tuple[exchange.RowUpdate, np.ndarray]]) -> np.ndarray:
        """Merge the workers' changes into the parameters, and return the round's totals."""
        changes, worker_totals = zip(*results, strict=True)
        merged = exchange.merge(self.parameters, list(changes))
        self._merged_update = self._ray.put(merged)
        self._report.debug(f"round: {sum(it.size for it in changes):,} bytes in, {merged.size:,} out to each worker")
        total: np.ndarray = np.sum(worker_totals, axis=0)
        total[CHUNKS] = 1
        return total

    def _broadcast(self, method: str, *arguments: Any) -> list[Any]:
        """Make a setup call on every worker, and record it so that it can be replayed on a replacement."""
        stored = [self._ray.put(argument) for argument in arguments]
        results = self._call_workers(method, lambda: stored, lambda: stored)
        self._setup_calls.append((method, stored))
        return results

    def _call_workers(
        self, method: str, usual: Callable[[], list[Any]], for_replacement: Callable[[], list[Any]]
    ) -> list[Any]:
        """Call a method on every worker. One that dies is replaced, given all the setup calls, and called again."""
        calls = [getattr(actor, method).remote(*usual()) for actor in self._actors]
        results = []
        for number, call in enumerate(calls):
            pending = [call]
            for deaths in range(1, MAX_DEATHS + 2):
                try:
                    results.append([self._result(each) for each in pending][-1])
                    break
                except self._ray.exceptions.RayError as error:
                    if deaths > MAX_DEATHS:
                        reason = str(error).strip().splitlines()[-1]
                        raise TrainingError(
                            f"worker {number + 1} keeps dying, perhaps for lack of memory: {reason}"
                        ) from error
                self._report.note(f"worker {number + 1} died; starting another")
                self._ray.kill(self._actors[number])
                actor = self._actors[number] = self._start(number)
                steps = [*self._setup_calls, (method, for_replacement())]
                pending = [getattr(actor, name).remote(*arguments) for name, arguments in steps]
        return results

    def _result(self, call: Any) -> Any:
        """Wait for a call, and return its result or raise the worker's own exception."""
        waits = 0
        while not self._ray.wait([call], timeout=0.2)[0]:  # The waits are short, so that signals are handled.
            waits += 1
            if waits == 5 * WAIT_NOTE and not self._setup_calls:
                self._report.note("waiting for the workers to start and read; has the cluster room for all of them?")
        try:
            return self._ray.get(call)
        except self._ray.exceptions.RayTaskError as error:
            raise error.cause from None  # The worker is alive, and this is its own error.
