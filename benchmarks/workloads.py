"""The nine workloads, and how a model of each is trained and scored. docs/performance.md credits the data."""

import json
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from benchmarks.comparison import Folders, Program, Word, cores, fasttext, job, output_of, starspace, starspy


@dataclass(frozen=True)
class Workload:
    name: str
    train: str
    test: str
    metric: str
    data_flags: str  # what describes the data
    flags: str

    def using(self, name: str, flags: str) -> Workload:
        return replace(self, name=name, flags=flags)

    def words(self) -> list[str]:
        return f"{self.data_flags} {self.flags}".split()

    def model(self, folders: Folders, trainer: str = "starspy") -> Path:
        return folders.work / f"{trainer}-{self.name}"

    def by_starspy(self, folders: Folders) -> Program:
        model = self.model(folders)
        command = starspy("train", "-trainFile", folders.data / self.train, "-model", model, *self.words())
        return Program("starspy", command, outputs=_with_tsv(model), score=partial(self.score, folders, model))

    def by_starspace(self, folders: Folders) -> Program:
        model = self.model(folders, "starspace")
        words: list[Word] = ["train", "-trainFile", folders.data / self.train, "-model", model, *self.words()]
        return starspace(*words, outputs=_with_tsv(model), score=partial(self.score, folders, model))

    def by_fasttext(self, folders: Folders, flags: str) -> Program:
        model = self.model(folders, "fasttext")
        words: list[Word] = ["-input", folders.data / self.train, "-output", model, "-thread", cores(), *flags.split()]

        def score() -> float:
            return float(output_of(*fasttext("test", f"{model}.bin", folders.data / self.test).command).split()[3])

        return fasttext("supervised", *words, outputs=(Path(f"{model}.bin"), Path(f"{model}.vec")), score=score)

    def score(self, folders: Folders, model: Path) -> float:
        """By `starspy test`, whoever trained it."""
        if self.metric == "correlation":
            return float(output_of(*job("word_pairs", model, folders.data / self.test)))
        return float(json.loads(output_of(*self.test_command(folders, model)))[self.metric])

    def test_command(self, folders: Folders, model: Path) -> list[Word]:
        """Return the command that tests a model, after writing any file that it needs."""
        test = folders.data / self.test
        flags: list[Word] = ["-testFile", test, "-model", model, "-json", "true", *self.data_flags.split()]
        if "labelDoc" in self.data_flags:
            documents = folders.work / "documents.txt"
            documents.write_bytes(b"\n".join(line.split(b"\t")[1] for line in test.read_bytes().splitlines()))
            flags += ["-trainMode", 0, "-basedoc", documents]
        elif "-trainMode 1" in self.data_flags:
            flags += ["-holdOut", "last", "-excludeLHS", "true"]
        elif "triples" in self.data_flags:
            for split in "train", "valid", "test":
                flags += ["-filterFile", folders.data / self.test.replace(".test.", f".{split}.")]
        return starspy("test", *flags)


def _with_tsv(model: Path) -> tuple[Path, Path]:
    return model, Path(f"{model}.tsv")


def ensure(side: Program) -> None:
    """Run a side whose outputs another needs, unless they are there."""
    if not side.outputs[0].exists():
        output_of(*side.command)


def on_files(name: str, stem: str, metric: str, data_flags: str, flags: str) -> Workload:
    return Workload(name, f"{stem}.train.txt", f"{stem}.test.txt", metric, data_flags, flags)


PLAIN_DOT = "-adagrad false -similarity dot"
DOCUMENTS = "-fileFormat labelDoc -minCount 5"
WORKLOADS = {
    workload.name: workload
    for workload in [
        on_files("topics", "topics", "hit@1", "", f"{PLAIN_DOT} -initRandSd 0.01 -dim 10 -negSearchLimit 5"),
        on_files("defaults", "topics", "hit@1", "", ""),
        on_files("tags", "cooking", "hit@1", "", "-lr 0.05 -epoch 25 -margin 0.3"),
        on_files(
            "recommend", "gowalla", "hit@20", "-trainMode 1 -label P",
            "-initRandSd 0.01 -lr 0.1 -epoch 40 -margin 0.3 -maxNegSamples 100 -negSearchLimit 100",
        ),
        on_files("graph", "fb15k", "hit@10", "", f"{PLAIN_DOT} -lr 0.1 -epoch 10 -dim 50 -maxNegSamples 50"),
        Workload(
            "search", "articles.train.txt", "search.test.txt", "hit@10", f"-trainMode 2 {DOCUMENTS}",
            "-initRandSd 0.01 -lr 0.05 -epoch 20 -negSearchLimit 5 -maxNegSamples 3 -dropoutRHS 0.8",
        ),
        Workload(
            "match", "articles.train.txt", "match.test.txt", "hit@10", f"-trainMode 3 {DOCUMENTS}",
            "-initRandSd 0.01 -lr 0.05 -epoch 40 -negSearchLimit 10",
        ),
        Workload(
            "words", "articles.train.txt", "men.pairs.txt", "correlation", "-trainMode 5 -minCount 5",
            "-lr 0.05 -epoch 2 -negSearchLimit 10 -maxNegSamples 5",
        ),
        on_files(
            "features", "fashion", "hit@1", "-useWeight true",
            f"{PLAIN_DOT} -initRandSd 0.1 -lr 0.001 -epoch 30 -negSearchLimit 5",
        ),
    ]
}  # fmt: skip
