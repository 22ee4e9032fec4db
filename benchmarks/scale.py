"""Ray workers, the approximate index, and text larger than memory. This takes minutes, and 12 GB of disk."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.comparison import Comparison, Folders, Program, job, starspy
from benchmarks.sweeps import generate
from benchmarks.training import loop
from benchmarks.workloads import WORKLOADS, Workload, ensure


def comparisons(folders: Folders) -> Iterator[Comparison]:
    graph = WORKLOADS["graph"]
    yield Comparison(
        "loop of graph, 2 workers", loop(folders, graph, "-thread 1 -ray local"), loop(folders, graph, "-thread 1")
    )
    for name in ("defaults", "graph", "recommend"):
        for workers in (2, 4):
            workload = WORKLOADS[name]
            shared = workload.using("ray", f"{workload.flags} -ray local -workers {workers}").by_starspy(folders)
            yield Comparison(
                f"{name}, {workers} workers", shared, replace(workload.by_starspy(folders), name="one process")
            )

    text = folders.work / "items.txt"
    items = Workload("items", str(text), "", "", "-trainMode 1", "-preset strong -epoch 10 -tsv false")
    model, trainer = items.model(folders), items.by_starspy(folders)
    builder = Program("starspy", starspy("index", model), outputs=(Path(f"{model}.index"),))

    def prepare() -> None:
        generate("items", text)
        ensure(trainer)
        ensure(builder)

    rough, exact = (
        Program("exact search", job("recall", model, text, how), self_timed=True, prepare=prepare)
        for how in ("index", "exact")
    )
    yield Comparison("a million rows, 500 single queries by index", rough, exact)

    free = _huge(folders, "huge")
    yield Comparison("500 million tokens, capped", _capped(free), replace(free, name="no cap"))
    yield Comparison(
        "500 million tokens, sorted and capped",
        _capped(_huge(folders, "sorted")),
        replace(free, name="shuffled, no cap"),
    )


def _huge(folders: Folders, shape: str) -> Program:
    path = folders.work / f"{shape}.txt"
    workload = Workload(shape, str(path), f"{path}.test", "hit@1", "", "-dim 50 -epoch 2 -margin 0.3 -tsv false")
    return replace(workload.by_starspy(folders), prepare=partial(generate, shape, path))


def _capped(side: Program) -> Program:
    """In a control group, whose memory limit counts the page cache."""
    group = os.environ.get("CAPPED_CGROUP", "")
    command = ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', group, *side.command]
    return replace(side, command=command, missing="" if group else "set CAPPED_CGROUP to a control group of 600 MB")
