import _thread
import bz2
import gzip
import lzma
import os
import random
import struct
import threading
import time
import tracemalloc
import unicodedata
from collections import Counter

import numpy as np
import pytest

import starspy
from starspy.config.schema import Settings
from starspy.errors import InputError
from starspy.text.reading import read_training
from starspy.text.sources import Input
from tests import reference
from tests.helpers import FIXTURES, write

PIECES = [
    *[b"a", b"B", b"word", b"a_rather_long_token", b"12", b"3.5", b":", b":0.5", b":-2e1", b"-"],
    *[b"\x0b", b"\xc2", b"\xff", b"\xe2\x80", b"\xe3", b"\x80", b"\x85", b"\x1f", b"\x1b"],
    *[text.encode() for text in "\u3000\u3001\u3080\u1680\u2003\u200b\u2028\u202f\u205f\x85"],
    *[text.encode() for text in ["É", "e\u0301", "ΟΔΟΣ", "饺子", "©", "\ufeff", "\xa0"]],
    *[b" __label__x ", b" __label__Y", *[b" "] * 9, b"\t", b"\t", b"\n", b"\r\n", b"\r"],
]  # fmt: skip


def random_text(seed):
    rng = random.Random(seed)
    return b"".join(rng.choices(PIECES, k=rng.randrange(400))) + b"\nend __label__x\tend\nend __label__z\tother"


def expected_lines(data, settings):
    """Each usable line as bags of (name or bucket, weight), and the count of each name."""
    lines, counts = [], Counter()
    for line in reference.lines_of(data):
        parts = line.split("\t") if settings.documents else [line]
        bags = [reference.tokens_of(part, settings.use_weight, settings.normalize_text) for part in parts]
        counts.update(name for bag in bags for name, _ in bag)
        if not settings.documents:
            labels = [[token] for token in bags[0] if token[0].startswith("__label__")]
            bags = [[token for token in bags[0] if [token] not in labels], *labels]
        for bag in bags:
            words = [name for name, _ in bag if not name.startswith("__label__")]
            bag += [(bucket, 1) for bucket in reference.buckets_of(words, settings.ngrams, settings.bucket)]
        if bags[0] and any(bags[1:]):
            lines.append([bags[0], *filter(None, bags[1:])])
    return lines, counts


def found_lines(corpus, vocabulary):
    names = [*vocabulary.names.as_strings(), None, *(vocabulary.buckets.numbers if vocabulary.buckets else [])]
    ids, starts = corpus.bags.ids, corpus.bags.starts
    weights = np.ones(len(ids)) if corpus.bags.weights is None else corpus.bags.weights
    bags = [[(names[ids[at]], weights[at]) for at in range(*starts[bag : bag + 2])] for bag in range(len(starts) - 1)]
    return [bags[slice(*corpus.line_starts[line : line + 2])] for line in range(corpus.lines)]


def check_tokeniser(data, seed, path):
    rng = random.Random(seed)
    settings = Settings(
        file_format=rng.choice(["fastText", "labelDoc"]),
        use_weight=rng.random() < 0.5,
        normalize_text=rng.random() < 0.5,
        ngrams=rng.choice([1, 2, 4]),
        bucket=rng.choice([1, 97, 2**31 - 1]),
    )
    try:
        dataset, vocabulary = read_training(Input(write(path, data)), settings, rng.randint(1, 5))
    except InputError as error:
        assert "weight" in str(error)  # noqa: PT017
        assert settings.use_weight
        return
    lines, counts = expected_lines(data, settings)
    assert found_lines(dataset.corpus, vocabulary) == lines
    order = sorted(counts, key=lambda name: (name.startswith("__label__"), -counts[name]))
    assert list(zip(vocabulary.names.as_strings(), vocabulary.counts, strict=True)) == [(n, counts[n]) for n in order]


@pytest.mark.parametrize("block_size", [1, 7, 64, 1 << 19])
def test_the_tokeniser_follows_the_rules_at_any_boundary(tmp_path, monkeypatch, block_size):
    monkeypatch.setattr("starspy.text.sources.BLOCK_SIZE", block_size)
    for seed in range(60):
        check_tokeniser(random_text(seed), seed, tmp_path / "text")


CLEAN = "café борщ __label__é\nbread soup __label__x\n饺子 café __label__x\n"
SAVED = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed": CLEAN.replace("\n", "\r", 1).replace("\n", "\r\n", 1),
    "mark": "\ufeff" + CLEAN,
    "unended": CLEAN[:-1],
    "blank": "\n" + CLEAN.replace("\n", "\n \t\n"),
    "spaces": CLEAN.replace(" ", "  ").replace("\n", " \n"),
    "no-break": CLEAN.replace(" ", "\xa0"),
    "ideographic": CLEAN.replace(" ", "\u3000").replace("\n", "\f\n\u2028\n"),
    "tabs": CLEAN.replace(" ", "\t"),
    "decomposed": unicodedata.normalize("NFD", CLEAN),
    "gzip": gzip.compress(CLEAN[:9].encode()) + gzip.compress(CLEAN[9:].encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_gives_the_same_model_and_figures(tmp_path, form):
    clean, saved = write(tmp_path / "clean", CLEAN), write(tmp_path / "an ödd [name]", SAVED[form])
    model = starspy.train(clean, thread=1, ngrams=2, model=tmp_path / "a")
    starspy.train(saved, thread=1, ngrams=2, model=tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert model.test(saved) == model.test(clean)
    assert model.test(clean, basedoc=saved) == model.test(clean, basedoc=clean)


@pytest.mark.parametrize("form", ["gzip", "bzip2", "xz"])
def test_a_cut_off_compressed_file_is_an_error(tmp_path, form):
    with pytest.raises(InputError, match="cut-off"):
        starspy.train(write(tmp_path / "text", SAVED[form][:-5]))


@pytest.mark.parametrize(
    ("token", "name", "weight"),
    [("http://a.b:0.5", "http://a.b", 0.5), ("a:-.5", "a", -0.5), ("a:1e-3", "a", 1e-3), ("a:2.", "a", 2)]
    + [(token, token, 1) for token in ["a:b", "a:", ":2", "a:1.2.3", "a:1e", "a:information", "at:5,"]],
)
def test_a_weight_starts_at_the_last_separator(token, name, weight):
    model = starspy.train([f"{token} __label__x", "z __label__y"], use_weight=True, similarity="dot")
    assert model.words[0] == name
    assert model.embed(token) == pytest.approx(weight * model.left[0])


@pytest.mark.parametrize("token", ["a:nan", "a:-INF", "a:1e999", "a:1e25", "a:0,5", "a:\u22121", "__weight__:x"])
def test_a_near_number_is_an_error(token):
    with pytest.raises(InputError, match=f"line 3: the weight in '{token}'"):
        starspy.train(["a __label__x", "", f"b {token} __label__y"], use_weight=True)


def test_rare_tokens_are_left_out_but_stay_in_ngrams():
    lines = ["a rare b __label__x __label__once", "a b __label__x", "b __label__y", "a __label__y"]
    dataset, vocabulary = read_training(Input(lines), Settings(min_count=2, min_count_label=2, ngrams=2), 1)
    buckets = reference.buckets_of(["a", "rare", "b"], 2, 2_000_000)
    assert found_lines(dataset.corpus, vocabulary)[0] == [[(x, 1) for x in ["a", "b", *buckets]], [("__label__x", 1)]]


def test_an_unseen_ngram_is_a_zero_row_that_counts():
    model = starspy.train(["a b __label__x", "b __label__y"], ngrams=2, similarity="dot")
    assert model.embed("b a") == pytest.approx(model.left[:2].sum(axis=0) / 3**0.5, abs=1e-7)


def test_the_size_of_a_model_does_not_depend_on_bucket(tmp_path):
    sizes = []
    for bucket in (10**6, 2 * 10**9):
        starspy.train(CLEAN.splitlines(), ngrams=2, bucket=bucket, model=tmp_path / "m", thread=1)
        sizes.append((tmp_path / "m").stat().st_size)
    assert sizes[0] == pytest.approx(sizes[1], abs=128)


def text_of(source):
    return b"".join(block.text for block in Input(source).blocks())


@pytest.mark.parametrize("library", [gzip, bz2, lzma])
@pytest.mark.parametrize("padding", [0, 1, 4, 200_000])
def test_zero_padding_between_compressed_streams_is_skipped(tmp_path, library, padding):
    data = b"".join(library.compress(part) + bytes(padding) for part in (b"a\nb", b"", b"c\n"))
    assert text_of(write(tmp_path / "text", data)) == b"a\nbc\n"


@pytest.mark.parametrize("library", [gzip, bz2, lzma])
def test_anything_else_after_a_compressed_stream_is_an_error(tmp_path, library):
    whole = library.compress(b"a b\n" * 50)
    for rest in (b"x", b"plain text\n", b"\0\0\0\0?", b"?" + whole[1:], whole[:3], whole[:12] + b"???" + whole[15:]):
        with pytest.raises(InputError, match="damaged"):
            text_of(write(tmp_path / "text", whole + rest))


def test_decompression_holds_little_at_a_time(tmp_path):
    stream = lzma.compress(b"a line\n" * 3_000_000, preset=0)
    path = write(tmp_path / "text", stream + bytes(20_000_000) + stream)
    tracemalloc.start()
    lines = sum(block.lines for block in Input(path).blocks())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert lines == 6_000_000
    assert peak < 8_000_000


@pytest.mark.parametrize("form", [bytes, gzip.compress, lzma.compress])
def test_a_pause_does_not_end_a_non_blocking_standard_input(form):
    (reading, writing), original = os.pipe(), os.dup(0)

    def send_slowly():
        for byte in form(b"one line\nand another\n"):
            time.sleep(0.002)
            os.write(writing, bytes([byte]))
        os.close(writing)

    os.set_blocking(reading, False)
    os.dup2(reading, 0)
    threading.Thread(target=send_slowly).start()
    try:
        assert text_of("-") == b"one line\nand another\n"
    finally:
        os.dup2(original, 0)
        os.close(original)
        os.close(reading)


def test_a_signal_that_does_not_break_off_the_read_still_ends_the_wait():
    reading, writing = os.pipe()
    line = threading.Timer(20, os.write, (writing, b"late\n"))
    threading.Timer(0.1, _thread.interrupt_main).start()
    began = time.monotonic()
    line.start()
    with pytest.raises(KeyboardInterrupt):
        text_of(f"/dev/fd/{reading}")
    assert time.monotonic() - began < 19
    line.cancel()
    os.close(writing)
    os.close(reading)


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("place", [0, 2500, 5000])
def test_a_long_line_among_short_ones_is_cut_into_blocks(tmp_path, end, place):
    lines = [b"a"] * place + [b"b" * 50_000] + [b""] * (5000 - place)
    blocks = list(Input(write(tmp_path / "text", end.join([*lines, b""]))).blocks(3))
    assert [line for block in blocks for line in block.split()] == lines
    assert max(block.lines for block in blocks) <= 3


def test_only_pipes_and_devices_may_wait(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert all(Input(source).may_wait for source in ("-", tmp_path / "pipe", os.devnull))
    assert not any(Input(source).may_wait for source in (write(tmp_path / "text", "a"), ["a"]))


SPACES = [letter for letter in map(chr, range(0x110000)) if letter.isspace() and letter not in " \t\r\n"]


def test_all_white_space_and_nothing_else_separates_tokens():
    letters = [chr(code) for code in range(1, 0x5000) if chr(code) not in "\r\n"]
    lines = [f"{'a' * (ord(letter) % 9 + 1)}{letter}b __label__x" for letter in letters]
    corpus = read_training(Input(lines), Settings(), 1)[0].corpus
    assert corpus.inputs().sizes.tolist() == [1 + letter.isspace() for letter in letters]


def spaces_kept_by(model):
    word = model.words[0]
    assert model.embed(word).any()
    return [space for space in SPACES if not model.embed(f"{word}{space}{word}").any()]


@pytest.mark.parametrize("path", [FIXTURES / "cosine.model", FIXTURES.with_name("version1") / "plain.model"])
def test_earlier_models_keep_their_white_space(path):
    assert spaces_kept_by(starspy.load(path)) == [space for space in SPACES if space != "\xa0"]


def test_other_programs_models_keep_the_white_space_of_their_names(tmp_path):
    names = ["a", "b\xa0c", "d\u3000e", "__label__x"]
    vectors = starspy.load(write(tmp_path / "m.tsv", [f"{name}\t{n + 1}" for n, name in enumerate(names)]))
    assert spaces_kept_by(vectors) == ["\xa0", "\u3000"]
    vectors.export(tmp_path / "binary", "starspace")
    assert spaces_kept_by(starspy.load(tmp_path / "binary")) == SPACES
    vectors.save(tmp_path / "native")
    for name in ("m.tsv", "binary", "native"):
        assert starspy.load(tmp_path / name).embed(names).all()


BLANKS = ["", "\ufeff", "\xa0", "\r", "\r\r", "\ufeff\r", "\xa0\r", "\u3000", "\v", "\ufeffa"]


@pytest.mark.parametrize("blank", BLANKS, ids=ascii)
@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize(("header", "gap", "end"), [("", "\t", "\n"), ("3 2\n", " ", " \n"), ("", " ", "\r\n")])
def test_a_blank_name_loads_and_survives_export(tmp_path, blank, place, header, gap, end):
    names, rows = ["a", "7"], [[0.5, 1], [2, 3], [4, 5]]
    names.insert(place, blank)
    text = header + "".join(gap.join([name, *map(str, row)]) + end for name, row in zip(names, rows, strict=True))
    model = starspy.load(write(tmp_path / "vectors", text))
    for format in ("tsv", "vec", "starspace"):
        assert (list(model.vocabulary), model.left.tolist()) == (names, rows)
        model.export(tmp_path / format, format)
        model = starspy.load(tmp_path / format)
    assert list(model.vocabulary) == names


@pytest.mark.parametrize("header", ["", "2 2\n", "\ufeff"])
def test_an_indented_name_is_not_blank(tmp_path, header):
    assert starspy.load(write(tmp_path / "m.vec", header + " 7 1 2\n  b 3 4\n")).vocabulary == ("7", "b")


BASKETS = ["Tea Milk 12", "Nails Glue 34"] * 20


@pytest.mark.parametrize("keywords", [{}, {"normalize_text": True}, {"file_format": "labelDoc", "ngrams": 2}], ids=str)
def test_an_empty_prefix_makes_every_token_a_label(tmp_path, keywords):
    keywords, lines = {"label": "", "train_mode": 1, **keywords}, [line.replace(" ", "\t") for line in BASKETS]
    model = starspy.train(lines, model=tmp_path / "m", thread=1, **keywords)
    for each in (model, starspy.load(tmp_path / "m"), starspy.load(tmp_path / "m.tsv", **keywords)):
        assert (each.words, each.labels) == ((), ("Tea", "Milk", "12", "Nails", "Glue", "34"))
        assert {name for name, _ in each.nearest("Tea", k=3)} == {"Tea", "Milk", "12"}


def test_starspace_cleans_labels_under_an_empty_prefix(tmp_path):
    model = starspy.load(write(tmp_path / "m.tsv", "tea\t1\n00\t2\n"), label="", normalize_text=True)
    assert model.embed(["Tea", "12"]).all()


@pytest.mark.parametrize(
    ("lines", "keywords", "cure"),
    [
        (BASKETS, {}, "-label '' makes every token a label"),
        (BASKETS, {"train_mode": 5}, "-label '' makes every token a label"),
        (["a\tb"], {"file_format": "labelDoc", "min_count_label": 9}, "lower -minCountLabel"),
        (["a,b", "c,d"], {"train_mode": 1}, "stuck to commas"),
        (["a", "b"], {"train_mode": 1}, "put spaces"),
    ],
)
def test_an_empty_prefix_is_diagnosed(lines, keywords, cure):
    with pytest.raises(InputError, match=cure):
        starspy.train(lines, label="", **keywords)


def test_starspaces_zeros_mean_no_ngrams_and_all_negatives(tmp_path):
    common = {"label": "", "train_mode": 1, "thread": 1}
    model = starspy.train(BASKETS, ngrams=0, max_neg_samples=0, **common)
    assert np.array_equal(model.left, starspy.train(BASKETS, max_neg_samples=50, **common).left)
    model.export(tmp_path / "m", "starspace")
    data = bytearray((tmp_path / "m").read_bytes())
    struct.pack_into("<i", data, 17 + 6 * 4, 0)  # This is where the file keeps -ngrams.
    back = starspy.load(write(tmp_path / "zeros", bytes(data)), label="")
    assert (back.settings.ngrams, back.settings.max_neg_samples) == (1, 0)
    assert np.allclose(back.embed(BASKETS), model.embed(BASKETS), atol=1e-5)
    assert starspy.train(BASKETS, init_model=tmp_path / "zeros", ngrams=0, **common).labels == model.labels
