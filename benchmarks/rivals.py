"""starspy against the few lines of scikit-learn, SciPy or BM25 that a user would write in its place."""

from collections.abc import Iterator
from functools import partial

from benchmarks.comparison import Comparison, Folders, Program, package
from benchmarks.workloads import WORKLOADS, Workload, ensure, on_files

PRESET = "-preset strong -tsv false"


def on_table(name: str, columns: str) -> Workload:
    return Workload(name, f"{name}.train.csv", f"{name}.test.csv", "hit@1", columns, "")


# Each has the features that serve the SVM best, and starspy's flags for a short run, chosen on validation splits.
CLASSIFIERS = [
    (on_table("banking", "-textColumn text -labelColumn category"), "letters", ""),
    (on_table("weibo", "-textColumn post -labelColumn tags -labelSep ;"), "characters", ""),
    (on_files("cooking", "cooking", "hit@1", "", ""), "words", ""),
    (on_files("topics", "topics", "hit@1", "", ""), "pairs", "-epoch 10 -dim 32"),
    (on_files("trec", "trec", "hit@1", "", ""), "letters", ""),
    (on_files("reviews", "reviews", "hit@1", "", ""), "letters", ""),
]
QUICK_ITEMS = "-epoch 30 -dim 32 -lr 0.01 -negSearchLimit 32 -batchSize 64"


def comparisons(folders: Folders) -> Iterator[Comparison]:
    jobs = [(workload, "sklearn", [features], quick) for workload, features, quick in CLASSIFIERS]
    for workload, module, words, quick in [*jobs, (WORKLOADS["recommend"], "scipy", [], QUICK_ITEMS)]:
        files = [folders.data / workload.train, folders.data / workload.test]
        for name, flags in {"preset": "", "quick": quick}.items() if files[0].exists() else []:
            if name == "preset" or flags:
                ours = workload.using(f"rival-{workload.name}", f"{PRESET} {flags}").by_starspy(folders)
                yield Comparison(f"{name} on {workload.name}", ours, package(module, [*files, *words]))

    for name in "search", "match":
        workload = WORKLOADS[name].using(f"rival-{name}", PRESET)
        model, trainer = workload.model(folders), workload.by_starspy(folders)
        searches = Program(
            "starspy", workload.test_command(folders, model), prepare=partial(ensure, trainer), score=trainer.score
        )
        yield Comparison(f"all searches of {name}", searches, package("bm25s", [folders.data / workload.test]))

    for name in "fb15k237", "wn18rr":
        graph = Workload(name, f"{name}.train.tsv", f"{name}.test.tsv", "mrr", "-fileFormat triples", PRESET)
        if (folders.data / graph.train).exists():
            published = Program("ComplEx", [], missing="its score is published")
            yield Comparison(f"preset on {name}", graph.by_starspy(folders), published)
