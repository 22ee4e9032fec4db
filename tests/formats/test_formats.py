import json
import random
import unicodedata

import numpy as np
import pytest
import safetensors.numpy

import starspy
from starspy._native import parsing, printing
from starspy.errors import ModelError
from starspy.formats import container, model_file
from starspy.formats.loading import open_model
from starspy.formats.mapping import open_container
from starspy.system.reporting import Reporter
from tests.helpers import FIXTURES, ROOT, Topics, refusal, run, write

ODD = ['say"so', "back\\slash", "caf\udce9", "饺子", "a\u200bb", "1.5"]
LINES = [*Topics().tagged(40), " ".join([*ODD, "__label__odd"])]


def test_numbers_are_printed_as_printf_does_and_read_back():
    rng = np.random.default_rng(0)
    values = np.concatenate(
        [
            rng.integers(0, 2**32, 50_000, np.uint32).view(np.float32),
            np.float32(rng.normal(size=50_000) * 10.0 ** rng.integers(-6, 8, 50_000)),
            np.float32([0, -0.0, 1, 10, 0.5, 100000, 999999.5, 1e6, 1e-4, 9.999996e-5, 1e-45, 123456.5, 1234565]),
        ]
    )
    values = values[np.isfinite(values)]
    text = bytes(printing.print_rows(values[None], b"x ", b" ", b"\n"))
    assert text.split()[1:] == [b"%g" % value for value in values.tolist()]
    back = np.empty((1, len(values)), np.float32)
    parsing.read_named_rows(text, 0, back)
    assert np.array_equal(back[0], np.float32([float(word) for word in text.split()[1:]]))


@pytest.mark.parametrize("keywords", [{}, {"ngrams": 3, "bucket": 300, "share_emb": False, "similarity": "dot"}])
@pytest.mark.parametrize("format", ["starspy", "starspace", "tsv", "vec"])
def test_round_trips(tmp_path, format, keywords):
    model, path = starspy.train(LINES, dim=7, **keywords), tmp_path / f"m.{format}"
    model.save(path) if format == "starspy" else model.export(path, format)
    back = starspy.load(path)
    assert (back.words, back.labels) == (model.words, model.labels)
    words = len(model.words)
    assert np.allclose(back.left[:words], model.left[:words], rtol=1e-5, atol=0)
    assert np.allclose(back.right[words:], model.right[words:], rtol=1e-5, atol=0)
    if format.startswith("star"):
        for side in ("lhs", "rhs"):
            assert np.allclose(back.embed(LINES, side), model.embed(LINES, side), atol=1e-5)
    if format == "starspy":
        assert (back.settings, back.history) == (model.settings, model.history)


def test_the_model_file_is_safetensors(model):
    assert np.array_equal(safetensors.numpy.load_file(model)["left"][:, :12], starspy.load(model).left)


def test_exports_for_numpy_and_the_projector(tmp_path):
    model = starspy.train(LINES, dim=7)
    model.export(tmp_path / "m.npz")
    with np.load(tmp_path / "m.npz") as arrays:
        assert tuple(arrays["names"]) == model.vocabulary
        assert np.array_equal(arrays["left"], model.left)
    model.export(tmp_path / "board", "projector")
    assert np.allclose(np.loadtxt(tmp_path / "board" / "vectors.tsv"), model.left, rtol=1e-5)
    assert (tmp_path / "board" / "metadata.tsv").read_text("utf-8").count("\n") == len(model.vocabulary)


@pytest.mark.parametrize(
    "keywords", [{"similarity": "dot", "p": 1}, {"normalize_text": True}, {"ngrams": 2, "use_weight": True}]
)
def test_export_refuses_what_starspace_would_compute_differently(tmp_path, keywords):
    with pytest.raises(ModelError, match="cannot hold this model"):
        starspy.train(LINES, **keywords).export(tmp_path / "out", "starspace")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["cosine", "ngrams", "unshared", "docs"])
def test_a_starspace_model_is_exported_as_it_came(tmp_path, name):
    starspy.load(FIXTURES / f"{name}.model").export(tmp_path / "out", "starspace")
    assert (tmp_path / "out").read_bytes() == (FIXTURES / f"{name}.model").read_bytes()


@pytest.mark.parametrize("ending", ["tsv", "vec"])
@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text[:-1],
        lambda text: "\n" + text.replace("\n", " \n\n"),
        lambda text: text.replace(" ", "  ").replace("\t", " \t"),
        lambda text: text.replace(" ", "\xa0"),
        lambda text: unicodedata.normalize("NFD", text),
    ],
)
def test_vector_files_as_people_save_them(tmp_path, ending, change):
    text = "__label__x 1 0\ncafé 0.5 -1e-3\nb 2 3\n"
    text = "3 2\n" + text if ending == "vec" else text.replace(" ", "\t")
    model = starspy.load(write(tmp_path / f"m.{ending}", change(text)))
    assert model.vocabulary == ("café", "b", "__label__x")
    assert np.array_equal(model.left, np.float32([[0.5, -1e-3], [2, 3], [1, 0]]))


def test_starspaces_odd_names_load(tmp_path):
    names = ("", "a\r", "\r", "no\xa0break", "é", "e\u0301")
    model = starspy.load(
        write(tmp_path / "m.tsv", [f"{name}\t{n}\t1" for n, name in enumerate(names)]), similarity="dot"
    )
    assert model.vocabulary == names
    assert model.embed(["é", "e\u0301"])[:, 0].tolist() == [4, 5]


def test_a_starspace_model_keeps_starspaces_way_with_text():
    model = starspy.load(FIXTURES / "cosine.model", normalize_text=True)
    assert model.embed(["SOUP", "БОРЩ", "cafe\u0301"]).any(axis=1).tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("m.tsv", "a\t1\t2\n\nb\t1\n", "line 3: 1 number where 2"),
        ("m.tsv", "a\t1\t2\nb\t1\t0,5\n", "line 2: '0,5'"),
        ("m.tsv", "a\t1\tnan\n", "line 1: 'nan'"),
        ("m.tsv", "a\t1\n".encode("utf-16"), "UTF-16"),
        ("m.vec", "999999999999 2\na 1 2\n", "header says"),
        ("m.vec", "1 999999999\na 1 2\n", "usable length"),
        ("m", "some text __label__x\n", "no model"),
        ("m.tsv", "0.1234\t1\n" * 3, "no names"),
        ("m", "", "empty"),
    ],
)
def test_bad_vector_files_are_diagnosed(tmp_path, name, text, message):
    with pytest.raises(ModelError, match=message):
        starspy.load(write(tmp_path / name, text))


def use_model(path):
    """Returns whether it was refused. Anything but our own error fails the test."""
    try:
        model = starspy.load(path)
        is_graph = model.settings.triples
        model.nearest(["w1_1" if is_graph else "w1_1 w1_2 soup bread __label__1"], exclude_lhs=True)
        if not model.settings.documents:
            model.predict("w1_1 soup ?" if is_graph else "w1_1 soup __label__1_1", prob=True)
        assert model.vocabulary
    except starspy.StarspyError:
        return True
    return False


def damaged(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 20])):
        at = rng.randrange(min(len(data), rng.choice([150, len(data), len(data)])))
        data[at : at + 1] = rng.choice([b"\xff", b"\x7f", b"\0", b"9", b"-", b"\n", rng.randbytes(1)])
    return bytes(data)


@pytest.mark.parametrize("format", ["starspy", "starspace", "vec"])
def test_damaged_models_never_crash(tmp_path, format):
    model, path = starspy.train(LINES, dim=2, ngrams=2, bucket=50), tmp_path / "whole"
    model.save(path) if format == "starspy" else model.export(path, format)
    data, rng = path.read_bytes(), random.Random(0)
    for cut in rng.sample(range(len(data) - 12), 60):
        assert use_model(write(tmp_path / f"cut{cut}", data[:cut])) or (format == "vec" and cut < 8)
    assert sum(use_model(write(tmp_path / f"bad{n}", damaged(data, rng))) for n in range(200)) > 20


@pytest.mark.parametrize("array", ["name_starts", "name_slots", "bucket_guide"])
@pytest.mark.parametrize("value", [-5, 2**31 - 1])
def test_stored_indices_are_checked(tmp_path, array, value):
    starspy.train(LINES, ngrams=2, model=tmp_path / "m")
    metadata, arrays = model_file.contents_of(open_model(str(tmp_path / "m"), {}, Reporter()).model)
    arrays[array] = np.full_like(arrays[array], value)
    with pytest.raises(ModelError, match="damaged"):
        starspy.load(write(tmp_path / "bad", b"".join(container.serialise("embeddings", metadata, arrays)))).embed(
            "w1_1 w1_2"
        )


def test_a_model_with_an_unknown_choice_is_called_newer(model, tmp_path):
    contents = open_container(str(model), "embeddings")
    contents.metadata["settings"]["loss"] = "logistic"
    newer = write(tmp_path / "m", b"".join(container.serialise("embeddings", contents.metadata, contents.arrays)))
    assert "newer starspy, which has the loss logistic" in refusal("info", newer)


def test_a_newer_model_is_refused(model, tmp_path):
    newer = write(tmp_path / "m", model.read_bytes().replace(b'"version": "2"', b'"version": "9"'))
    assert "has format version 9, newer than" in refusal("info", newer)


def test_verify_finds_a_changed_bit(model, tmp_path):
    assert "checksum: ok" in run("info", model, "-verify", "true").stdout
    data = bytearray(model.read_bytes())
    data[len(data) // 2] ^= 1
    assert "checksum" in refusal("info", write(tmp_path / "m", bytes(data)), "-verify", "true")


@pytest.mark.parametrize("path", sorted((ROOT / "tests/fixtures/version1").glob("*.model")), ids=lambda path: path.stem)
def test_version_1_models_open(path):
    expected, model = json.loads(path.with_suffix(".json").read_text()), starspy.load(path)
    assert vars(model.settings).items() >= expected["settings"].items()
    if model.settings.encoder == "bag":
        model = starspy.load(path, train_mode=1)  # The recorded vectors are of whole lines, labels included.
    assert list(model.vocabulary) == expected["vocabulary"]
    for side in ("lhs", "rhs"):
        assert np.allclose(model.embed(expected["texts"], side), expected[side], atol=1e-5)


@pytest.mark.parametrize("bucket", [-1, 50])
def test_an_update_refuses_buckets_out_of_range(tmp_path, bucket):
    starspy.train(LINES, dim=2, ngrams=2, bucket=50, model=tmp_path / "m")
    contents = open_container(str(tmp_path / "m"), "embeddings")
    arrays = {**contents.arrays, "buckets": np.full_like(contents.arrays["buckets"], bucket)}
    bad = write(tmp_path / "bad", b"".join(container.serialise("embeddings", contents.metadata, arrays)))
    with pytest.raises(starspy.StarspyError, match="buckets are out of range"):
        starspy.train(LINES, init_model=bad)
