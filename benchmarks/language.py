"""GloVe and language models beside the programs in the folders of GLOVE_BIN and KENLM_BIN, parsing, and coreference."""

import json
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.comparison import ALONE, Comparison, Folders, Program, Word, binary, cores, output_of, package, starspy
from benchmarks.workloads import WORKLOADS, ensure

STANFORD_FILES = ("stanford.words", "stanford.pairs", "stanford.shuffled", "stanford.txt")


def comparisons(folders: Folders) -> Iterator[Comparison]:
    texts = [folders.work / f"sentences.{part}.txt" for part in ("train", "test")]
    for name, path in zip(("articles.train.txt", "search.test.txt"), texts, strict=True):
        path.write_bytes((folders.data / name).read_bytes().replace(b"\t", b"\n"))
    yield _glove(folders)
    for order in 3, 5:
        yield from _language_model(order, *texts, folders.work)
    if (folders.data / "gum.train.trees").exists():
        yield from _parsing(folders)


def _figure(name: str, *words: Word) -> float:
    return float(json.loads(output_of(*starspy(*words, "-json", "true")))[name])


def _glove(folders: Folders) -> Comparison:
    """Stanford's four programs count the words, count their pairs, shuffle those and train."""
    words, work = WORKLOADS["words"].using("glove", "-loss glove"), folders.work
    text, vocabulary, pairs, shuffled, vectors = folders.data / words.train, *(work / name for name in STANFORD_FILES)
    steps: list[tuple[str, list[Word], Path, Path]] = [
        ("vocab_count", ["-min-count", 5], text, vocabulary),
        ("cooccur", ["-vocab-file", vocabulary, "-window-size", 10, "-overflow-file", work / "overflow"], text, pairs),
        ("shuffle", ["-temp-file", work / "shuffling"], pairs, shuffled),
        (
            "glove",
            ["-input-file", shuffled, "-vocab-file", vocabulary, "-save-file", vectors.with_suffix("")],
            text,
            pairs,
        ),
    ]
    steps[-1][1].extend(["-threads", cores(), "-x-max", 10, "-iter", 15, "-vector-size", 100])
    programs = [binary("Stanford's GloVe", "GLOVE_BIN", flags, name) for name, flags, _, _ in steps]
    script = " && ".join(
        f"{shlex.join(map(str, program.command))} < {shlex.quote(str(source))} > {shlex.quote(str(target))}"
        for program, (_, _, source, target) in zip(programs, steps, strict=True)
    )
    other = replace(programs[-1], command=["sh", "-c", script], score=partial(words.score, folders, vectors))
    return Comparison("GloVe", words.by_starspy(folders), other)


def _language_model(order: int, text: Path, test: Path, work: Path) -> Iterator[Comparison]:
    own, arpa, other = (work / f"{order}-grams{ending}" for ending in ("", ".arpa", ".kenlm"))
    ours = Program(
        "starspy",
        starspy("lm", "train", "-trainFile", text, "-model", own, "-order", order),
        outputs=(own,),
        score=partial(_figure, "perplexity", "lm", "test", "-model", own, "-testFile", test),
    )
    count = binary("KenLM", "KENLM_BIN", ["-o", order, "-S", "4G", "--text", text, "--arpa", arpa], "lmplz")
    build = binary("KenLM", "KENLM_BIN", [arpa, other], "build_binary")
    query = binary("KenLM", "KENLM_BIN", ["-v", "sentence", other], "query", stdin=text)

    def perplexity() -> float:
        return float(output_of("sh", "-c", '"$0" -v summary "$1" < "$2"', query.command[0], other, test).split()[3])

    script = " && ".join(shlex.join(map(str, step.command)) for step in (count, build))
    kenlm = replace(count, command=["sh", "-c", script], outputs=(other, arpa), score=perplexity)
    yield Comparison(f"learn {order}-grams", ours, kenlm)
    scorer = Program("starspy", starspy("lm", "score", own, text), prepare=partial(ensure, ours))
    yield Comparison(f"score by {order}-grams", scorer, replace(query, prepare=partial(ensure, kenlm)))


def _parsing(folders: Folders) -> Iterator[Comparison]:
    trees, test, model = folders.data / "gum.train.trees", folders.data / "gum.test.trees", folders.work / "grammar"
    train = Program("starspy", starspy("grammar", "train", "-trainFile", trees, "-model", model), outputs=(model,))
    yield Comparison("learn a grammar", train, ALONE)
    words: list[Word] = ["grammar", "test", "-model", model, "-testFile", test, "-maxLength", 40]
    ours = Program("starspy", starspy(*words), prepare=partial(ensure, train), score=partial(_figure, "f1", *words))
    yield Comparison("parse up to 40 words", ours, ALONE)
    # NLTK's grammar has no unknown words, so both parse a sentence of the training trees.
    sentences = (re.findall(r"([^\s()]+)\)", tree) for tree in trees.read_text("utf-8").splitlines())
    (sentence := folders.work / "sentence.txt").write_text(" ".join(next(it for it in sentences if len(it) == 20)))
    ours = Program("starspy", starspy("grammar", "parse", model, sentence), prepare=partial(ensure, train))
    yield Comparison("parse a sentence of 20 words", ours, package("nltk", [trees, sentence]))
    if (folders.data / "gum.train.conll").exists():
        yield from _coreference(folders, train, model)


def _coreference(folders: Folders, learn_grammar: Program, grammar: Path) -> Iterator[Comparison]:
    text, test, model = folders.data / "gum.train.conll", folders.data / "gum.test.conll", folders.work / "coref"
    train = Program("starspy", starspy("coref", "train", "-trainFile", text, "-model", model), outputs=(model,))
    yield Comparison("learn coreference", train, ALONE)
    for name, flags in ("given trees", []), ("own parses", ["-grammar", grammar]):
        words: list[Word] = ["coref", "test", "-model", model, "-testFile", test, *flags]
        score = partial(_figure, "conll", *words)
        ours = Program("starspy", starspy(*words), prepare=lambda: [ensure(train), ensure(learn_grammar)], score=score)
        yield Comparison(f"coreference with {name}", ours, ALONE)
