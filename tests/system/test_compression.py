"""Text is compressed where its name asks for that, and every such file is read again."""

from compression import bz2, gzip, lzma, zstd

import pytest

import starspy
from starspy.errors import InputError
from starspy.language import lm
from tests.helpers import run, write

LINES = ["a b __label__x", "c d __label__y"]


@pytest.mark.parametrize(("ending", "library"), [("gz", gzip), ("bz2", bz2), ("xz", lzma), ("zst", zstd)])
def test_an_export_is_compressed_as_it_is_named(ending, library, tmp_path):
    model, words, plain, packed = starspy.train(LINES), lm.train(LINES), tmp_path / "x", tmp_path / f"x.{ending}"
    for export, load in (lambda path: model.export(path, "vec"), starspy.load), (words.export, lm.load):
        export(plain)
        export(packed)
        assert library.decompress(packed.read_bytes()) == plain.read_bytes()
        load(packed)


def test_answers_are_compressed_as_they_are_named(model, tmp_path):
    run("embed", model, "-output", tmp_path / "x.gz", input="w1_1\n")
    assert gzip.decompress((tmp_path / "x.gz").read_bytes()).decode() == run("embed", model, input="w1_1\n").stdout


def test_zstd_is_read_to_its_end(tmp_path):
    frames = b"".join(zstd.compress(text) for text in (b"text,tag\r\na b,x\n", b"c d,y\r\n"))
    columns = {"text_column": "text", "label_column": "tag"}
    assert sorted(starspy.train(write(tmp_path / "t.csv.zst", frames), **columns).labels) == ["x", "y"]
    with pytest.raises(InputError, match="cut-off"):
        starspy.train(write(tmp_path / "t.csv.zst", frames[:-3]), **columns)
