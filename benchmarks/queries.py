"""Testing and querying a trained model."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from benchmarks.contest import Arena, Contest, Side, Word, fasttext, job, output_of, package, starspace, starspy
from benchmarks.workloads import WORKLOADS, Workload, ensure


def contests(arena: Arena) -> Iterator[Contest]:
    for name in ("graph", "recommend"):
        workload = WORKLOADS[name]
        flags: list[Word] = ["-testFile", arena.data / workload.test, *workload.data_flags.split()]
        ours = _query(arena, workload, ["test", "-model", workload.model(arena), *flags])
        model = _exported(arena, workload)
        yield Contest(
            f"test {name}", ours, starspace("test", "-model", model, *flags, prepare=partial(_export, arena, workload))
        )

    defaults = WORKLOADS["defaults"]
    model, exported, export = defaults.model(arena), _exported(arena, defaults), partial(_export, arena, defaults)
    lines, words, word = _write_queries(arena, defaults)
    theirs, fasttext_model = defaults.by_fasttext(arena, ""), f"{defaults.model(arena, 'fasttext')}.bin"
    prepare = partial(ensure, theirs)
    peer = fasttext("print-sentence-vectors", fasttext_model, stdin=lines, prepare=prepare)
    yield Contest("embed 100,000 lines", _query(arena, defaults, ["embed", model, lines]), peer)
    peer = fasttext("predict-prob", fasttext_model, lines, prepare=prepare)
    yield Contest("predict 100,000 lines", _query(arena, defaults, ["predict", model, lines, "-K", 1]), peer)
    peer = starspace(exported, 10, beside="query_nn", stdin=words, prepare=export)
    yield Contest("nearest, 1,000 words", _query(arena, defaults, ["nearest", model, words, "-K", 10]), peer)
    ours = Side("starspy", job("api", "nearest", model, words), self_timed=True, prepare=export)
    yield Contest("the same in Python", ours, package("faiss", [f"{model}.tsv", words]))
    peer = starspace(exported, word, beside="embed_doc", prepare=export)
    yield Contest("open a StarSpace model", Side("starspy", starspy("embed", exported, word), prepare=export), peer)

    empty, recommend = Side("an empty Typer command", job("empty")), WORKLOADS["recommend"]
    yield Contest("embed one line", _query(arena, defaults, ["embed", model, word]), empty)
    item = arena.work / "item.txt"
    item.write_text("P1\n")
    yield Contest(
        "predict one line, 41,000 labels", _query(arena, recommend, ["predict", recommend.model(arena), item]), empty
    )


def _query(arena: Arena, workload: Workload, words: list[Word]) -> Side:
    return Side("starspy", starspy(*words), prepare=partial(ensure, workload.by_starspy(arena)))


def _exported(arena: Arena, workload: Workload) -> Path:
    return workload.model(arena, "exported")


def _export(arena: Arena, workload: Workload) -> None:
    """StarSpace gets the very same model."""
    ensure(workload.by_starspy(arena))
    output_of(*starspy("export", workload.model(arena), _exported(arena, workload), "-format", "starspace"))


def _write_queries(arena: Arena, workload: Workload) -> list[Path]:
    """Many lines without their labels, a thousand words, and one word."""
    paths = [arena.work / f"{name}.txt" for name in ("lines", "words", "word")]
    words: dict[bytes, None] = {}
    with open(arena.data / workload.train, "rb") as source, open(paths[0], "wb") as target:
        for line in islice(source, 100_000):
            tokens = [token for token in line.split() if not token.startswith(b"__label__")]
            target.write(b" ".join(tokens) + b"\n")
            words |= dict.fromkeys(tokens if len(words) < 1000 else [])
    for path, count in zip(paths[1:], (1000, 1), strict=True):
        path.write_bytes(b"".join(word + b"\n" for word in islice(words, count)))
    return paths
