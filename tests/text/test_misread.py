"""Input that is not what starspy reads gets a message that names the cause and the cure."""

import gzip
import io
import lzma
import random
import struct
import tarfile
import zipfile

import numpy as np
import pytest

import starspy
from starspy.config.schema import Settings
from starspy.errors import InputError, ModelError, StarspyWarning
from starspy.system.reporting import Reporter
from starspy.text.reading import read_training
from starspy.text.sources import Input
from starspy.training.cache import read_cached
from tests.helpers import ROOT, Topics, posts, run, write

LINES = Topics().tagged(60)


def archive(kind, format=tarfile.PAX_FORMAT):
    file, text = io.BytesIO(), "\n".join(LINES).encode()
    if kind == "zip":
        with zipfile.ZipFile(file, "w") as packed:
            packed.writestr("a.txt", text)
    else:
        with tarfile.open(fileobj=file, mode="w", format=format) as packed:
            packed.addfile(tarfile.TarInfo("a.txt"), io.BytesIO(text))
    return file.getvalue()


FOREIGN = {
    "zip": (archive("zip"), "zip archive.*unzip"),
    "tar": (archive("tar"), "tar archive.*tar -xf"),
    "gnu.tar": (archive("tar", tarfile.GNU_FORMAT), "tar archive"),
    "tar.gz": (gzip.compress(archive("tar")), "tar archive"),
    "tar.xz": (lzma.compress(archive("tar")), "tar archive"),
    "lz4": (b"\x04\x22\x4d\x18\x64\x40\xa7", "lz4 -d"),
    "7z": (b"7z\xbc\xaf\x27\x1c\x00\x04", "7z x"),
    "bin": (struct.pack("<3i", 793712314, 12, 100), r"fastText.*\.vec"),
}


@pytest.mark.parametrize("kind", FOREIGN)
def test_a_foreign_file_is_named_as_text(tmp_path, kind):
    data, message = FOREIGN[kind]
    with pytest.raises(InputError, match=message):
        starspy.train(write(tmp_path / "file", data))


WORD2VEC = b"2 3\n" + b"".join(name + np.float32([0.1, -0.7, 0.3]).tobytes() + b"\n" for name in (b"</s> ", b"the "))
MODELS = FOREIGN | {"w2v": (WORD2VEC, "word2vec.*-binary 0"), "w2v.gz": (gzip.compress(WORD2VEC), "word2vec")}


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("name", ["file", "file.vec"])
def test_a_foreign_file_is_named_as_a_model(tmp_path, kind, name):
    data, message = MODELS[kind]
    with pytest.raises(ModelError, match=message):
        starspy.load(write(tmp_path / name, data))


def test_text_is_not_taken_for_a_foreign_file(tmp_path):
    for start in ("a" * 255 + " mustard", "2 3\nthé é", "PK 7z"):
        assert starspy.train(write(tmp_path / "file", [f"{start} __label__x", *LINES]), epoch=0).words


class Frame(list):
    """It behaves as a DataFrame does."""

    shape = (60, 2)


@pytest.mark.parametrize(
    ("texts", "advice"),
    [(Frame(["text", "label"]), "one column"), (np.array([LINES]), "one column"), ({"text": LINES}, "values")],
)
def test_a_table_is_refused(model, texts, advice):
    loaded = starspy.load(model)
    for call in (starspy.train, loaded.test, loaded.embed, loaded.predict, loaded.documents):
        with pytest.raises(InputError, match=advice):
            call(texts)
    assert np.array_equal(loaded.embed(np.array(LINES)), loaded.embed(LINES))


@pytest.mark.parametrize("value", [None, float("nan"), b"bytes", "\ud800"], ids=ascii)
def test_what_is_no_text_is_reported_at_its_place(model, value):
    for call in (starspy.train, starspy.load(model).embed):
        with pytest.raises(InputError, match=r"line 5001 \(index 5000\)"):
            call([LINES[0]] * 5000 + [value, *LINES])


def shaped(form):
    return [form.format(*line.rsplit(" ", 1)) for line in LINES]


def warnings_on(source, **settings):
    return read_training(Input(source), Settings(**settings), 1)[0].warnings


@pytest.mark.parametrize("form", ["{0},{1}", "{0};{1}", '"{1}" {0}', '"{1}","{0}"', "{0} ['{1}']", "7,{1},{0}"])
def test_stuck_labels_are_an_error_if_no_line_is_usable(model, form):
    for call in (starspy.train, starspy.load(model).test):
        with pytest.raises(InputError, match=r"stuck to commas.*__label__\d.*CSV"):
            call(shaped(form))
    [warning] = warnings_on(shaped(form)[:5] + LINES)
    assert "stuck to commas" in warning


@pytest.mark.parametrize("form", ["{1},{0}", "{1};{0}", "{1}, {0}", '"{0} {1}"', "{1},{1} {0}", "\ufeff{1}\uff0c{0}"])
def test_stuck_labels_get_a_warning_if_lines_are_usable(form):
    dataset = read_training(Input(shaped(form)), Settings(), 1)[0]
    assert not dataset.notes
    assert ["stuck to commas" in warning for warning in dataset.warnings] == [True]


def test_a_test_whose_answers_are_all_stuck_is_an_error(model):
    lines = shaped("{1}, {0}")
    with pytest.raises(InputError, match="stuck to commas"):
        starspy.load(model).test(lines)
    assert starspy.train(lines).test(lines)["unranked"] == 0


def test_csv_without_a_prefix_is_named():
    with pytest.raises(InputError, match="CSV"):
        starspy.train([line.replace(" __label__", ",") for line in LINES])


def chinese(seed):
    return "".join(random.Random(seed).choices("今天我们这个已经可能非常因为所以比赛球队", k=8))


def test_text_without_spaces_is_named():
    lines = [f"__label__{n % 2} {chinese(n)}" for n in range(50)]
    assert "-subwords" in warnings_on(lines)[0]
    assert (
        "-subwords" in warnings_on([f"{chinese(n)}\t{chinese(n + 50)}" for n in range(50)], file_format="labelDoc")[0]
    )
    with pytest.raises(InputError, match="-tokenizer words"):
        starspy.train(lines, min_count=2)


@pytest.mark.parametrize("path", sorted((ROOT / "data").glob("*.t*.txt")), ids=lambda path: path.name)
def test_the_samples_get_no_warning(path):
    own = {
        "baskets": {"label": "item_", "train_mode": 1},
        "fruit": {"use_weight": True},
        "passages": {"file_format": "labelDoc"},
        "posts": {"label": "#"},
    }
    assert not warnings_on(path, **own.get(path.name.split(".")[0], {}))


def test_ordinary_punctuation_and_identifiers_get_no_warning():
    labels = ["Paris,_Texas", "kids'", 'The_"Best"', "x"]
    assert not warnings_on([f'__label__{label} well, "so"; it is' for label in labels])
    assert not warnings_on([f"user{n} __label__{n % 3}" for n in range(50)])


def test_the_cache_keeps_the_warnings(tmp_path):
    source = Input(write(tmp_path / "text", shaped("{1}, {0}")))
    first, again = (read_cached(source, Settings(), 1, None, str(tmp_path), Reporter())[0] for _ in range(2))
    assert first.warnings == again.warnings != []


def test_misread_text_is_named_in_training_and_in_python(tmp_path):
    lines = [line.replace(" ", ",", 1) for line in posts(300, range(3))]
    assert "commas" in run("train", "-trainFile", write(tmp_path / "t", lines), "-model", tmp_path / "m").stderr
    with pytest.warns(StarspyWarning, match="commas"):
        starspy.train(lines)


def test_lines_that_a_minimum_count_drops_are_blamed_on_it(tmp_path):
    lines = ["a b __label__x", "b c __label__y"] * 9 + ["a c __label__rare", "unseen __label__x"]
    notes = run(
        "train",
        "-trainFile",
        "-",
        "-model",
        tmp_path / "m",
        "-tsv",
        "false",
        "-minCount",
        2,
        "-minCountLabel",
        2,
        input="\n".join(lines),
    ).stderr
    assert all(f"lower {flag}\n" in notes for flag in ("-minCount", "-minCountLabel"))
