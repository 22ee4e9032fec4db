"""Testing and querying a trained model."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from benchmarks.comparison import (
    Comparison,
    Folders,
    Program,
    Word,
    fasttext,
    job,
    output_of,
    package,
    starspace,
    starspy,
)
from benchmarks.workloads import WORKLOADS, Workload, ensure


def comparisons(folders: Folders) -> Iterator[Comparison]:
    for name in ("graph", "recommend"):
        workload = WORKLOADS[name]
        flags: list[Word] = ["-testFile", folders.data / workload.test, *workload.data_flags.split()]
        ours = _query(folders, workload, ["test", "-model", workload.model(folders), *flags])
        model = _exported(folders, workload)
        yield Comparison(
            f"test {name}",
            ours,
            starspace("test", "-model", model, *flags, prepare=partial(_export, folders, workload)),
        )

    defaults = WORKLOADS["defaults"]
    model, exported, export = defaults.model(folders), _exported(folders, defaults), partial(_export, folders, defaults)
    lines, words, word = _write_queries(folders, defaults)
    theirs, fasttext_model = defaults.by_fasttext(folders, ""), f"{defaults.model(folders, 'fasttext')}.bin"
    prepare = partial(ensure, theirs)
    peer = fasttext("print-sentence-vectors", fasttext_model, stdin=lines, prepare=prepare)
    yield Comparison("embed 100,000 lines", _query(folders, defaults, ["embed", model, lines]), peer)
    peer = fasttext("predict-prob", fasttext_model, lines, prepare=prepare)
    yield Comparison("predict 100,000 lines", _query(folders, defaults, ["predict", model, lines, "-K", 1]), peer)
    for call in "embed", "predict":
        ours = Program("starspy", job("api", call, model, lines, "singly"), self_timed=True, prepare=export)
        peer = package("fasttext", [call, fasttext_model, lines], prepare=prepare)
        peer = replace(peer, missing=peer.missing or theirs.missing)
        yield Comparison(f"{call} in Python, 100,000 calls", ours, peer)
    peer = starspace(exported, 10, beside="query_nn", stdin=words, prepare=export)
    yield Comparison("nearest, 1,000 words", _query(folders, defaults, ["nearest", model, words, "-K", 10]), peer)
    ours = Program("starspy", job("api", "nearest", model, words), self_timed=True, prepare=export)
    yield Comparison("the same in Python", ours, package("faiss", [f"{model}.tsv", words]))
    peer = starspace(exported, word, beside="embed_doc", prepare=export)
    yield Comparison(
        "open a StarSpace model", Program("starspy", starspy("embed", exported, word), prepare=export), peer
    )

    empty, recommend = Program("an empty Typer command", job("empty")), WORKLOADS["recommend"]
    yield Comparison("embed one line", _query(folders, defaults, ["embed", model, word]), empty)
    item = folders.work / "item.txt"
    item.write_text("P1\n")
    yield Comparison(
        "predict one line, 41,000 labels",
        _query(folders, recommend, ["predict", recommend.model(folders), item]),
        empty,
    )


def _query(folders: Folders, workload: Workload, words: list[Word]) -> Program:
    return Program("starspy", starspy(*words), prepare=partial(ensure, workload.by_starspy(folders)))


def _exported(folders: Folders, workload: Workload) -> Path:
    return workload.model(folders, "exported")


def _export(folders: Folders, workload: Workload) -> None:
    """StarSpace gets the very same model."""
    ensure(workload.by_starspy(folders))
    output_of(*starspy("export", workload.model(folders), _exported(folders, workload), "-format", "starspace"))


def _write_queries(folders: Folders, workload: Workload) -> list[Path]:
    """Many lines without their labels, a thousand words, and one word."""
    paths = [folders.work / f"{name}.txt" for name in ("lines", "words", "word")]
    words: dict[bytes, None] = {}
    with open(folders.data / workload.train, "rb") as source, open(paths[0], "wb") as target:
        for line in islice(source, 100_000):
            tokens = [token for token in line.split() if not token.startswith(b"__label__")]
            target.write(b" ".join(tokens) + b"\n")
            words |= dict.fromkeys(tokens if len(words) < 1000 else [])
    for path, count in zip(paths[1:], (1000, 1), strict=True):
        path.write_bytes(b"".join(word + b"\n" for word in islice(words, count)))
    return paths
