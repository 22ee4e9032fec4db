"""Input that is not what starspy reads gets a message that names the cause and the cure."""

import gzip
import io
import lzma
import struct
import tarfile
import zipfile

import numpy as np
import pytest
from helpers import Topics, write

import starspy
from starspy.errors import InputError, ModelError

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
    "zst": (b"\x28\xb5\x2f\xfd\x04\x58a b __label__x\n", "zstd -d"),
    "lz4": (b"\x04\x22\x4d\x18\x64\x40\xa7", "lz4 -d"),
    "7z": (b"7z\xbc\xaf\x27\x1c\x00\x04", "7z x"),
    "bin": (struct.pack("<3i", 793712314, 12, 100), r"fastText.*\.vec"),
}


@pytest.mark.parametrize("kind", FOREIGN)
def test_a_foreign_file_is_named_as_text(tmp_path, kind):
    data, message = FOREIGN[kind]
    with pytest.raises(InputError, match=message):
        starspy.train(write(tmp_path / "file", data))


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
