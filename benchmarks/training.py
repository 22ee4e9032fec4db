"""Training with the same flags, against StarSpace, fastText and gensim; and all threads against one."""

from collections.abc import Iterator

from benchmarks.contest import Arena, Contest, Side, cores, job, package
from benchmarks.workloads import WORKLOADS, Workload


def contests(arena: Arena) -> Iterator[Contest]:
    for name, workload in WORKLOADS.items():
        yield Contest(f"train {name}", workload.by_starspy(arena), workload.by_starspace(arena))

    topics, defaults, words = WORKLOADS["topics"], WORKLOADS["defaults"], WORKLOADS["words"]
    bigrams = topics.using("bigrams", f"{topics.flags} -ngrams 2")
    for workload, flags in [(topics, "-dim 10"), (defaults, ""), (bigrams, "-dim 10 -wordNgrams 2 -lr 0.25")]:
        yield Contest(f"{workload.name}, as fastText", workload.by_starspy(arena), workload.by_fasttext(arena, flags))
    gensim = package("gensim", [arena.data / words.train, arena.data / words.test, 2, "1e-3"])
    yield Contest("words, as gensim's fit", words.by_starspy(arena), gensim)

    for name, workload in WORKLOADS.items():
        yield Contest(
            f"loop of {name}", loop(arena, workload, f"-thread {cores()}"), loop(arena, workload, "-thread 1")
        )


def loop(arena: Arena, workload: Workload, flags: str) -> Side:
    """The training loop alone."""
    command = job("loop", "-trainFile", arena.data / workload.train, *workload.words(), *flags.split())
    return Side(f"`{flags}`", command, self_timed=True)
