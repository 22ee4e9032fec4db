"""Timing two programs in turn. This process stays small, since a child's peak memory starts at its parent's."""

import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

HEADING = "| Work | Against | starspy, s | Other, s | Ratio | Peak MB | Scores |\n|---|---|---|---|---|---|---|"
ROOT = Path(__file__).parent.parent
Word = str | Path | int


@dataclass(frozen=True)
class Folders:
    data: Path
    work: Path


@dataclass(frozen=True)
class Program:
    name: str
    command: list[Word]
    stdin: Path | None = None
    outputs: tuple[Path, ...] = ()  # removed before each run: replacing a file takes longer than writing one
    prepare: Callable[[], object] | None = None
    score: Callable[[], float] | None = None
    self_timed: bool = False  # its last line of output has its seconds, and perhaps a score
    missing: str = ""  # why it cannot run


ALONE = Program("nothing", [], missing="it is timed alone")


@dataclass(frozen=True)
class Comparison:
    name: str
    ours: Program
    other: Program


@dataclass
class Measurements:
    name: str
    seconds: list[float] = field(default_factory=list)
    megabytes: list[float] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)

    def median(self, name: str, layout: str) -> str:
        return format(statistics.median(values), layout) if (values := getattr(self, name)) else "-"


@dataclass
class Result:
    name: str
    ours: Measurements
    other: Measurements

    @property
    def ratio(self) -> float | None:
        if not self.ours.seconds or not self.other.seconds:
            return None
        return statistics.median(self.other.seconds) / statistics.median(self.ours.seconds)

    def row(self) -> str:
        sides = self.ours, self.other
        cells = [self.name, self.other.name, *(side.median("seconds", ".3g") for side in sides)]
        cells += [
            "-" if self.ratio is None else f"{self.ratio:.3g}",
            " / ".join(it.median("megabytes", ".0f") for it in sides),
        ]
        cells.append(" / ".join(side.median("scores", ".3f") for side in sides) if self.ours.scores else "")
        return f"| {' | '.join(cells)} |"

    def as_dict(self) -> dict[str, Any]:
        return asdict(self) | {"ratio": self.ratio}


def measure(comparison: Comparison, runs: int, patience: float) -> Result:
    sides = comparison.ours, comparison.other
    records = [Measurements(f"{side.name} (skipped: {side.missing})" if side.missing else side.name) for side in sides]
    present = [(side, record) for side, record in zip(sides, records, strict=True) if not side.missing]
    for side, _ in present:
        if side.prepare:
            side.prepare()
    began = time.monotonic()
    # Short comparisons are noisy, and cheap to repeat.
    while (done := len(records[0].seconds)) < runs or (done < 7 * runs and time.monotonic() - began < 2 * runs):
        waiting = [(side, record) for side, record in present if sum(record.seconds) < patience]
        for side, record in waiting:
            _run(side, record, scored=done < runs)
        if not any(record is records[0] for _, record in waiting):
            break
    return Result(comparison.name, *records)


def _run(side: Program, record: Measurements, scored: bool) -> None:
    for path in side.outputs:
        path.unlink(missing_ok=True)
    with (
        tempfile.TemporaryFile() as output,
        tempfile.TemporaryFile() as errors,
        open(side.stdin or os.devnull) as source,
    ):
        began = time.perf_counter()
        process = subprocess.Popen(list(map(str, side.command)), stdin=source, stdout=output, stderr=errors, cwd=ROOT)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - began, status
        if status:
            errors.seek(0)
            sys.exit(f"{shlex.join(map(str, side.command))} failed:\n{errors.read()[-2000:].decode(errors='replace')}")
        if side.self_timed:
            output.seek(0)
            seconds, *scores = map(float, output.read().splitlines()[-1].split())
            record.scores += scores
    record.seconds.append(seconds)
    record.megabytes.append(usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
    if side.score and scored:
        record.scores.append(side.score())


def output_of(*command: Word) -> str:
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True, cwd=ROOT).stdout


def starspy(*words: Word) -> list[Word]:
    return [Path(sys.executable).with_name("starspy"), *words]


def job(name: str, *words: Word, python: str = sys.executable) -> list[Word]:
    return [python, "-m", f"benchmarks.jobs.{name}", *words]


def binary(name: str, variable: str, words: list[Word], beside: str = "", **details: Any) -> Program:
    """A peer's program, or another one in the same folder."""
    path = Path(os.environ.get(variable, "")).resolve()
    path = path.with_name(beside) if beside and variable in os.environ else path
    missing = "" if path.is_file() else f"no {path}" if variable in os.environ else f"set {variable}"
    return Program(name, [path, *words], missing=missing, **details)


def starspace(*words: Word, **details: Any) -> Program:
    return binary("StarSpace", "STARSPACE_BIN", list(words), **details)


def fasttext(*words: Word, **details: Any) -> Program:
    return binary("fastText", "FASTTEXT_BIN", list(words), **details)


def package(name: str, words: list[Word], **details: Any) -> Program:
    """A job for a peer that is a Python package, in this environment or in that of PEER_PYTHON."""
    python = os.environ.get("PEER_PYTHON", sys.executable)
    missing = "" if _installed(python, name) else "not installed"
    return Program(name, job(f"with_{name}", *words, python=python), self_timed=True, missing=missing, **details)


@cache
def _installed(python: str, module: str) -> bool:
    return output_of(python, "-c", f"import importlib.util as it; print(bool(it.find_spec({module!r})))") == "True\n"


def cores() -> int:
    return os.process_cpu_count() or 1
