"""Training with the same flags, against StarSpace, fastText and gensim; and all threads against one."""

from collections.abc import Iterator

from benchmarks.comparison import Comparison, Folders, Program, cores, job, package
from benchmarks.workloads import WORKLOADS, Workload


def comparisons(folders: Folders) -> Iterator[Comparison]:
    for name, workload in WORKLOADS.items():
        yield Comparison(f"train {name}", workload.by_starspy(folders), workload.by_starspace(folders))

    topics, defaults, words = WORKLOADS["topics"], WORKLOADS["defaults"], WORKLOADS["words"]
    bigrams = topics.using("bigrams", f"{topics.flags} -ngrams 2")
    for workload, flags in [(topics, "-dim 10"), (defaults, ""), (bigrams, "-dim 10 -wordNgrams 2 -lr 0.25")]:
        yield Comparison(
            f"{workload.name}, as fastText", workload.by_starspy(folders), workload.by_fasttext(folders, flags)
        )
    gensim = package("gensim", [folders.data / words.train, folders.data / words.test, 2, "1e-3"])
    yield Comparison("words, as gensim's fit", words.by_starspy(folders), gensim)

    for name, workload in WORKLOADS.items():
        yield Comparison(
            f"loop of {name}", loop(folders, workload, f"-thread {cores()}"), loop(folders, workload, "-thread 1")
        )


def loop(folders: Folders, workload: Workload, flags: str) -> Program:
    """The training loop alone."""
    command = job("loop", "-trainFile", folders.data / workload.train, *workload.words(), *flags.split())
    return Program(f"`{flags}`", command, self_timed=True)
