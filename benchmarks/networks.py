"""Each neural encoder beside the bag, and embedding and translating beside the libraries that are made for them."""

import csv
import json
import random
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.comparison import ALONE, Comparison, Folders, Program, job, output_of, package, starspy
from benchmarks.rivals import CLASSIFIERS, PRESET
from benchmarks.workloads import WORKLOADS, Workload, ensure

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
FLAGS = {kind: f"-encoder {kind}" for kind in ("lstm", "gru", "transformer")}
FLAGS |= {"frozen": f"-pretrained {ENCODER} -freeze encoder", "fine-tuned": f"-pretrained {ENCODER}"}
EPOCHS_TO_BLEU_30 = 2  # This was chosen on the validation pairs.


def comparisons(folders: Folders) -> Iterator[Comparison]:
    if (folders.data / "banking.train.csv").exists():
        yield from _encoders(folders)
        yield from _embedding(folders)
    if (folders.data / "multi30k.train.txt").exists():
        yield from _translation(folders)


def _encoders(folders: Folders) -> Iterator[Comparison]:
    known = {workload.name: workload for workload, *_ in CLASSIFIERS}
    few = _ten_lines_a_label(folders.data / known["banking"].train, folders.work / "few.csv")
    for workload in known["trec"], known["reviews"], known["banking"], replace(known["banking"], name="few", train=few):
        bag = replace(workload.using(f"bag-{workload.name}", PRESET).by_starspy(folders), name="the bag")
        for name, flags in FLAGS.items():
            ours = workload.using(f"{name}-{workload.name}", f"{flags} -tsv false").by_starspy(folders)
            yield Comparison(f"{name} on {workload.name}", ours, bag)
        rows = _distilled(workload, folders)
        ours = workload.using(f"distilled-{workload.name}", f"{PRESET} -initModel {rows.outputs[0]}")
        ours = replace(ours.by_starspy(folders), prepare=partial(ensure, rows))
        yield Comparison(f"distilled on {workload.name}", ours, bag)
    words = replace(WORKLOADS["words"], data_flags="-minCount 5")
    rows = _distilled(words, folders)
    bag = replace(WORKLOADS["words"].using("bag-words", PRESET).by_starspy(folders), name="the bag")
    yield Comparison("distilled on words", replace(rows, score=partial(words.score, folders, rows.outputs[0])), bag)


def _ten_lines_a_label(table: Path, path: Path) -> str:
    with open(table, newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    random.Random(0).shuffle(rows)
    labels = sorted({label for _, label in rows})
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(
            [header, *(it for label in labels for it in [r for r in rows if r[1] == label][:10])]
        )
    return str(path)


def _distilled(workload: Workload, folders: Folders) -> Program:
    rows = folders.work / f"rows-{workload.name}"
    flags = ["-trainFile", folders.data / workload.train, *workload.data_flags.split()]
    return Program("starspy", starspy("distill", ENCODER, rows, *flags), outputs=(rows,))


def _embedding(folders: Folders) -> Iterator[Comparison]:
    frozen = Workload("encoder", "trec.test.txt", "", "", "", f"{FLAGS['frozen']} -tsv false").by_starspy(folders)
    for name, source, count in ("questions", "trec.train.txt", 5000), ("paragraphs", "topics.test.txt", 1000):
        lines, path = (folders.data / source).read_text("utf-8").splitlines()[:count], folders.work / f"{name}.txt"
        texts = (" ".join(word for word in line.split() if not word.startswith("__label__")) for line in lines)
        path.write_text("\n".join(texts), "utf-8")
        command = job("networks", "embed", frozen.outputs[0], path)
        ours = Program("starspy", command, prepare=partial(ensure, frozen), self_timed=True)
        yield Comparison(f"embed {count} {name}", ours, package("sentence_transformers", [ENCODER, path]))


def _translation(folders: Folders) -> Iterator[Comparison]:
    test = folders.data / "multi30k.test.txt"

    def trained(name: str, *flags: str | int) -> Program:
        model = folders.work / f"translator-{name}"
        command = starspy("seq2seq", "train", "-trainFile", folders.data / "multi30k.train.txt", "-model", model)
        tested = starspy("seq2seq", "test", "-testFile", test, "-model", model, "-json", "true")
        return Program(
            "starspy", [*command, *flags], outputs=(model,), score=lambda: json.loads(output_of(*tested))["bleu"]
        )

    for architecture in "transformer", "lstm":
        yield Comparison(f"translator {architecture}", trained(architecture, "-architecture", architecture), ALONE)
    quick, folder = trained("quick", "-epoch", EPOCHS_TO_BLEU_30), folders.work / "joeynmt"
    peer = package("joeynmt", ["train", folders.data, folder], outputs=(folder / "weights",))
    yield Comparison("train to BLEU 30", quick, peer)
    command = job("networks", "generate", quick.outputs[0], test)
    yield Comparison(
        "generate with a beam of 5",
        Program("starspy", command, prepare=partial(ensure, quick), self_timed=True),
        package("joeynmt", ["generate", folders.data, folder], prepare=partial(ensure, peer)),
    )
