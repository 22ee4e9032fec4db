"""Ray workers, the approximate index, and text larger than memory. This takes minutes, and 12 GB of disk."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.contest import Arena, Contest, Side, job, starspy
from benchmarks.sweeps import generate
from benchmarks.training import loop
from benchmarks.workloads import WORKLOADS, Workload, ensure


def contests(arena: Arena) -> Iterator[Contest]:
    graph = WORKLOADS["graph"]
    yield Contest(
        "loop of graph, 2 workers", loop(arena, graph, "-thread 1 -ray local"), loop(arena, graph, "-thread 1")
    )
    for name in ("defaults", "graph", "recommend"):
        for workers in (2, 4):
            workload = WORKLOADS[name]
            shared = workload.using("ray", f"{workload.flags} -ray local -workers {workers}").by_starspy(arena)
            yield Contest(f"{name}, {workers} workers", shared, replace(workload.by_starspy(arena), name="one process"))

    text = arena.work / "items.txt"
    items = Workload("items", str(text), "", "", "-trainMode 1", "-preset strong -epoch 10 -tsv false")
    model, trainer = items.model(arena), items.by_starspy(arena)
    builder = Side("starspy", starspy("index", model), outputs=(Path(f"{model}.index"),))

    def prepare() -> None:
        generate("items", text)
        ensure(trainer)
        ensure(builder)

    rough, exact = (
        Side("exact search", job("recall", model, text, how), self_timed=True, prepare=prepare)
        for how in ("index", "exact")
    )
    yield Contest("a million rows, 500 single queries by index", rough, exact)
    yield Contest(
        "a million rows, 5,000 exact queries at once",
        replace(exact, command=job("recall", model, text, "batch")),
        exact,
    )

    free = _huge(arena, "huge")
    yield Contest("500 million tokens, capped", _capped(free), replace(free, name="no cap"))
    yield Contest(
        "500 million tokens, sorted and capped", _capped(_huge(arena, "sorted")), replace(free, name="shuffled, no cap")
    )


def _huge(arena: Arena, shape: str) -> Side:
    path = arena.work / f"{shape}.txt"
    workload = Workload(shape, str(path), f"{path}.test", "hit@1", "", "-dim 50 -epoch 2 -margin 0.3 -tsv false")
    return replace(workload.by_starspy(arena), prepare=partial(generate, shape, path))


def _capped(side: Side) -> Side:
    """In a control group, whose memory limit counts the page cache."""
    group = os.environ.get("CAPPED_CGROUP", "")
    command = ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', group, *side.command]
    return replace(side, command=command, missing="" if group else "set CAPPED_CGROUP to a control group of 600 MB")
