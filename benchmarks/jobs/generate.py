"""generate SHAPE PATH: Zipf-shaped text with topics to learn. The shape `workloads` fills a folder."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

rng = np.random.default_rng(0)
Maker = Callable[[int], list[str]]


def zipf(limit: int, *shape: int) -> np.ndarray:
    return ((limit + 1.0) ** rng.random(shape)).astype(np.int64) - 1


def words(topics: np.ndarray, length: int, vocabulary: int, share: float = 0.3) -> np.ndarray:
    """Some are common to all topics; the rest are ranked differently by each."""
    ranks = zipf(vocabulary, len(topics), length)
    return np.where(rng.random(ranks.shape) < share, (ranks + 7919 * (topics[:, None] + 1)) % vocabulary, ranks)


def spell(rows: np.ndarray, prefix: str = "w") -> list[str]:
    return [prefix + f" {prefix}".join(map(str, row)) for row in rows.tolist()]


def labelled(labels: int, length: int, vocabulary: int, even: bool = False) -> Maker:
    def make(count: int) -> list[str]:
        topics = rng.integers(labels, size=count) if even else zipf(labels, count)
        return [
            f"__label__{topic} {text}"
            for topic, text in zip(topics, spell(words(topics, length, vocabulary)), strict=True)
        ]

    return make


def baskets(items: int, length: int, prefix: str) -> Maker:
    """Items lie on a plane, and a basket's lie near one another."""

    def make(count: int) -> list[str]:
        side = round(items**0.5)
        places = rng.random((count, 1, 2)) * side + rng.standard_t(3, (count, length, 2)) * 3
        return spell(places.astype(np.int64) % side @ [side, 1], prefix)

    return make


def passages(sizes: list[int]) -> Maker:
    def make(count: int) -> list[str]:
        topics = rng.integers(500, size=count)
        return list(map("\t".join, zip(*(spell(words(topics, size, 60_000)) for size in sizes), strict=True)))

    return make


def triples(count: int) -> list[str]:
    heads, relations = zipf(15_000, count) * 7 % 15_000, zipf(2000, count)
    tails = (heads % 100 + 37 * relations + 100 * zipf(20, count)) % 15_000
    return [
        f"e{head}\tr{relation}\t__label__e{tail}" for head, relation, tail in zip(heads, relations, tails, strict=True)
    ]


def images(count: int) -> list[str]:
    kinds = rng.integers(10, size=count)
    pixels = np.random.default_rng(1).random((10, 784))[kinds] * 0.3 + rng.random((count, 784)) * 0.7
    lines = [" ".join(f"d{at}:{value:.2f}" for at, value in enumerate(row) if value > 0.5) for row in pixels.tolist()]
    return [f"{line} __label__{kind}" for line, kind in zip(lines, kinds, strict=True)]


def word_pairs(count: int) -> list[str]:
    """The favourite words of one topic count as alike."""
    topics, alike = rng.integers(500, size=count), rng.integers(2, size=count)
    firsts, seconds = 7919 * (topics + 1) % 60_000, (7919 * (topics + 2 - alike) + 1) % 60_000
    return [f"w{first} w{second} {rating}" for first, second, rating in zip(firsts, seconds, alike, strict=True)]


def write(path: Path, make: Maker, lines: int, step: int = 20_000) -> None:
    with open(path, "w") as file:
        for start in range(0, lines, step):
            file.writelines(f"{line}\n" for line in make(min(step, lines - start)))


def write_workloads(folder: Path) -> None:
    for stem, make, train, test in [
        ("topics", labelled(14, 48, 130_000), 102_000, 7600),
        ("cooking", labelled(736, 9, 9000), 12_400, 3000),
        ("reviews", labelled(2, 20, 20_000), 8600, 2000),
        ("gowalla", baskets(41_000, 27, "P"), 30_000, 10_000),
        ("fb15k", triples, 966_000, 118_000),
        ("fashion", images, 10_000, 2000),
    ]:
        write(folder / f"{stem}.train.txt", make, train)
        write(folder / f"{stem}.test.txt", make, test)
    write(folder / "articles.train.txt", passages([23] * 10), 25_000)
    write(folder / "search.test.txt", passages([23, 207]), 2000)
    write(folder / "match.test.txt", passages([23, 23]), 2000)
    write(folder / "men.pairs.txt", word_pairs, 3000)


def huge_text(lines: int, in_order: bool) -> Iterator[bytes]:
    """Lines of a label and 50 words. Names of one length let NumPy do the spelling."""
    names = np.array([f"{number:05x} " for number in range(200_000)], "S6")
    labels = np.array([f"__label__{number:03}\n" for number in range(200)], "S13")
    for start in range(0, lines, 50_000):
        places = np.arange(start, min(start + 50_000, lines))
        topics = places * 200 // lines if in_order else rng.integers(200, size=len(places))
        columns = [names[words(topics, 50, 200_000, share=0.08)], labels[topics][:, None]]
        yield np.hstack([column.view(np.uint8) for column in columns]).tobytes()


def main(shape: str, path: Path) -> None:
    if shape == "workloads":
        write_workloads(path)
    elif shape == "labels":
        write(path, labelled(1_200_000, 8, 200_000, even=True), 2_200_000)
    elif shape == "long":
        write(path, lambda count: spell(words(np.arange(count), 1_000_000, 60_000)), 4, step=1)
    elif shape == "items":
        write(path, baskets(1_002_000, 20, "__label__"), 1_000_000)
    else:
        for target, lines in [(path, 10_000_000), (Path(f"{path}.test"), 20_000)]:
            with open(target, "wb") as file:
                file.writelines(huge_text(lines, shape == "sorted"))


main(sys.argv[1], Path(sys.argv[2]))
