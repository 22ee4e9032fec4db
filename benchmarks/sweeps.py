"""Other dimensions, losses, batches and shapes of input, in search of a cliff."""

import gzip
import shutil
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.comparison import Comparison, Folders, Program, job, output_of
from benchmarks.workloads import WORKLOADS, Workload

VARIANTS = [
    *(f"-dim {dim}" for dim in (8, 33, 256, 512)),
    *(f"-batchSize {size}" for size in (1, 32, 256)),
    *("-loss softmax", "-trainWord true", "-shareEmb false", "-ngrams 2 -bucket 100000"),
]


def comparisons(folders: Folders) -> Iterator[Comparison]:
    tags, defaults = WORKLOADS["tags"], WORKLOADS["defaults"]
    for flags in VARIANTS:
        workload = tags.using("sweep", f"{tags.flags} {flags}")
        yield Comparison(f"tags `{flags}`", workload.by_starspy(folders), workload.by_starspace(folders))

    for name, shape, flags in [
        ("a million labels", "labels", "-dim 32 -epoch 2"),
        ("lines of a million tokens", "long", "-trainMode 5 -epoch 1 -negSearchLimit 10"),
    ]:
        path = folders.work / f"{shape}.txt"
        workload, prepare = Workload(shape, str(path), "", "", "", flags), partial(generate, shape, path)
        ours, theirs = (
            replace(side, score=None, prepare=prepare)
            for side in (workload.by_starspy(folders), workload.by_starspace(folders))
        )
        yield Comparison(name, ours, theirs)

    plain, source = replace(defaults.by_starspy(folders), name="the plain file, once"), folders.data / defaults.train
    for name, path, copies in [
        ("defaults, gzip", folders.work / "text.gz", 1),
        ("defaults, ten times", folders.work / "ten.txt", 10),
    ]:
        side = replace(defaults.using("sweep", ""), train=str(path)).by_starspy(folders)
        yield Comparison(name, replace(side, prepare=partial(_repeat, source, path, copies)), plain)

    for call in ("embed", "predict"):
        one, many = (
            job("api", call, defaults.model(folders), folders.data / defaults.test, *how) for how in (["singly"], [])
        )
        ours = Program("starspy", one, self_timed=True, prepare=partial(output_of, *plain.command))
        yield Comparison(
            f"`{call}` in Python, a text at a time", ours, Program("all texts at once", many, self_timed=True)
        )


def generate(shape: str, path: Path) -> None:
    if not path.exists():
        output_of(*job("generate", shape, path))


def _repeat(source: Path, path: Path, copies: int) -> None:
    with gzip.open(path, "wb", compresslevel=6) if path.suffix == ".gz" else open(path, "wb") as target:
        for _ in range(copies):
            with open(source, "rb") as file:
                shutil.copyfileobj(file, target)
