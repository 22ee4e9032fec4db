"""The preset against StarSpace, the time to each peer's quality, and the convolution against PyTorch's."""

from collections.abc import Iterator
from functools import partial

from benchmarks.comparison import Comparison, Folders, Program, job, package
from benchmarks.workloads import WORKLOADS, ensure, on_files

# Chosen on validation splits of the training files.
QUICK = {
    "defaults": "-margin 0.3 -dropoutLHS 0.7 -dim 16 -batchSize 16 -negSearchLimit 20 -lr 0.005 -epoch 30",
    "tags": "-preset strong -sparse false -epoch 20",
    "words": "-preset strong -epoch 3",
    "recommend": (
        "-preset strong -sparse false -negPower 0.75 -negSearchLimit 64 -batchNegatives true -dim 80 -dropoutLHS 0.3"
        " -epoch 90"
    ),
}
NETWORKS = {"#TagSpace": ("5", 1000, "tanh"), "TextCNN": ("3,4,5", 100, "relu")}


def comparisons(folders: Folders) -> Iterator[Comparison]:
    for name, workload in WORKLOADS.items():
        if name != "topics":
            strong = workload.using(f"strong-{name}", "-preset strong")
            yield Comparison(f"preset on {name}", strong.by_starspy(folders), workload.by_starspace(folders))

    quick = {name: WORKLOADS[name].using(f"quick-{name}", f"{flags} -tsv false") for name, flags in QUICK.items()}
    files = {name: [folders.data / workload.train, folders.data / workload.test] for name, workload in quick.items()}
    for name, peer in [
        ("defaults", quick["defaults"].by_fasttext(folders, "-dim 10")),
        ("tags", quick["tags"].by_fasttext(folders, "-epoch 25 -lr 0.5 -loss ns -neg 50")),
        ("words", package("gensim", [*files["words"], 5, "1e-4"])),
        ("recommend", package("implicit", [*files["recommend"]])),
    ]:
        yield Comparison(f"to the peer's quality, {name}", quick[name].by_starspy(folders), peer)

    for name, (widths, filters, activation) in NETWORKS.items():
        flags = f"-encoder conv -convWidth {widths} -convFilters {filters} -activation {activation} -epoch 2"
        workload = on_files(f"conv-{activation}", "reviews", "hit@1", "", flags)
        text, test, network = folders.data / workload.train, folders.data / workload.test, [widths, filters, activation]
        trainer = workload.by_starspy(folders)
        yield Comparison(f"train {name}, against the fit", trainer, package("torch", ["train", text, test, *network]))
        ours = Program(
            "starspy",
            job("api", "predict", workload.model(folders), text),
            self_timed=True,
            prepare=partial(ensure, trainer),
        )
        yield Comparison(f"predict with {name}", ours, package("torch", ["predict", text, test, *network]))
