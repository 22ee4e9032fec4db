"""What a text file of vectors lacks, and model files that change while they are open."""

import pickle
import shutil
import subprocess
from operator import attrgetter

import pytest

import starspy
from starspy.errors import ModelError, StarspyWarning
from tests.helpers import COMMAND, FIXTURES, refusal, run, write


@pytest.mark.parametrize(
    ("flags", "missing"),
    [
        (["-ngrams", 2], "n-gram"),
        (["-encoder", "conv", "-convFilters", 4], "network"),
        (["-subwords", 50], "pieces"),
        (["-shareEmb", "false", "-trainWord", "true"], "second matrix"),
    ],
)
def test_a_text_file_says_what_it_lacks(tagged, tmp_path, flags, missing):
    model = tmp_path / "m"
    assert missing in run("train", "-trainFile", tagged, "-model", model, *flags).stderr
    assert missing in run("export", model, tmp_path / "other.vec").stderr
    assert missing in run("embed", tmp_path / "m.tsv").stderr
    with pytest.warns(StarspyWarning, match=missing) as caught:
        starspy.load(model).export(tmp_path / "other.vec")
    assert caught[0].filename == __file__


def test_a_text_file_is_compared_with_the_model_beside_it(tagged, tmp_path):
    starspy.train(tagged, model=tmp_path / "m", similarity="dot")
    assert "without -similarity dot" in run("embed", tmp_path / "m.tsv").stderr
    assert run("embed", tmp_path / "m.tsv", "-similarity", "dot").stderr == ""
    starspy.train(tagged, model=tmp_path / "m", seed=1, tsv=False)
    assert "other rows" in run("embed", tmp_path / "m.tsv").stderr
    assert "n-gram" in run("embed", FIXTURES / "ngrams.model.tsv").stderr


def test_a_model_that_is_overwritten_in_place_is_refused(model, tagged, tmp_path):
    shutil.copy(model, tmp_path / "m")
    starspy.train(tagged, model=tmp_path / "other", dim=12, seed=1)
    loaded = starspy.load(tmp_path / "m")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "predict", tmp_path / "m"], bufsize=0, **pipes) as process:
        process.stdin.write(b"w1_1\n")
        process.stdout.readline()
        shutil.copy(tmp_path / "other", tmp_path / "m")
        answer, error = process.communicate(b"w1_1\n")
    assert (process.returncode, answer, error.count(b"\n")) == (1, b"", 1)
    assert b"overwritten while in use" in error
    write(tmp_path / "m", "")
    with pytest.raises(ModelError, match="overwritten while in use"):
        loaded.embed("w1_1")


def test_a_bus_error_ends_with_one_line(tmp_path):
    code = "import mmap\ndef main(words):\n file = open(words[0], 'r+b')\n data = mmap.mmap(file.fileno(), 0)\n"
    write(tmp_path / "reader.py", code + " file.truncate(0)\n data[9000]\n")
    start = "import sys; sys.path.append('.'); from starspy.cli.process import run_program; run_program('reader')"
    assert "overwritten" in refusal(write(tmp_path / "f", "x" * 9999), program=[COMMAND[0], "-c", start], cwd=tmp_path)


def test_a_damaged_model_is_not_copied_under_a_new_checksum(model, tagged, tmp_path):
    data = bytearray(model.read_bytes())
    data[8 + int.from_bytes(data[:8], "little")] ^= 1
    damaged, out = write(tmp_path / "damaged", bytes(data)), tmp_path / "out"
    assert "checksum" in refusal("quantize", damaged, out)
    assert "checksum" in refusal("export", damaged, out, "-format", "vec")
    assert "checksum" in refusal("calibrate", damaged, tagged)
    assert "checksum" in refusal("train", "-trainFile", tagged, "-initModel", damaged, "-model", out)
    with pytest.raises(ModelError, match="checksum"):
        starspy.load(damaged).save(out)
    assert not out.exists()


@pytest.mark.parametrize("use", [pickle.dumps, attrgetter("left"), attrgetter("labels")])
def test_an_overwritten_model_gives_out_none_of_its_arrays(model, tagged, tmp_path, use):
    opened = starspy.load(shutil.copy(model, tmp_path / "m"))
    starspy.train(tagged, model=tmp_path / "larger", dim=50)
    shutil.copy(tmp_path / "larger", tmp_path / "m")
    with pytest.raises(ModelError, match="overwritten"):
        use(opened)
