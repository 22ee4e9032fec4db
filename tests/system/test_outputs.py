"""Files reach the disk whole and in pairs, and streams get what files get."""

import errno
import fcntl
import io
import os
import subprocess
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import starspy
from starspy.errors import OutputError, StarspyWarning
from tests.helpers import COMMAND, Topics, peak_megabytes, run, write


def test_a_model_reaches_the_disk_before_its_name_and_before_its_checkpoint_goes(tagged, tmp_path, monkeypatch):
    events, names = [], {}

    def spy(name, subject):
        real = getattr(os, name)
        monkeypatch.setattr(os, name, lambda *args: (events.append((name, subject(*args))), real(*args))[1])

    spy("fsync", lambda descriptor: os.fstat(descriptor).st_ino)
    spy("replace", lambda draft, target: names.setdefault(os.stat(draft).st_ino, os.path.basename(target)))
    spy("unlink", os.path.basename)
    starspy.train(tagged, model=tmp_path / "m", epoch=2, save_every_epoch=True)
    names[tmp_path.stat().st_ino] = "folder"
    calls = [(call, names.get(subject, subject)) for call, subject in events if not str(subject).endswith(".tmp")]
    assert calls[-5:] == [
        ("fsync", "m"),
        ("replace", "m.tsv"),
        ("replace", "m"),
        ("fsync", "folder"),
        ("unlink", "m.checkpoint"),
    ]
    events.clear()
    names.clear()
    starspy.train(tagged, model=tmp_path / "m", epoch=10**6, max_train_time=0.01)
    assert [(call, names.get(it, it)) for call, it in events if not str(it).endswith(".tmp")][:2] == [
        ("fsync", "m.checkpoint"),
        ("replace", "m.checkpoint"),
    ]


def test_a_draft_that_cannot_be_renamed_is_kept_and_named(tagged, tmp_path, monkeypatch):
    def busy(draft, target):
        raise OSError(errno.EBUSY, os.strerror(errno.EBUSY))

    monkeypatch.setattr(os, "replace", busy)
    with pytest.raises(OutputError, match="busy") as caught:
        starspy.train(tagged, model=tmp_path / "m")
    drafts = list(tmp_path.iterdir())
    assert all(str(draft) in str(caught.value) for draft in drafts)
    assert [len(starspy.load(draft).labels) for draft in drafts] == [8, 8]


def test_two_runs_leave_no_mixed_pair(tagged, tmp_path, monkeypatch):
    first, second = (starspy.train(tagged, dim=dim) for dim in (3, 4))
    rival, replace = threading.Thread(target=second.save, args=[tmp_path / "m", True]), os.replace

    def slowly(draft, target):
        replace(draft, target)
        if rival.ident is None:
            rival.start()
            rival.join(0.5)

    monkeypatch.setattr(os, "replace", slowly)
    first.save(tmp_path / "m", tsv=True)
    rival.join()
    assert [starspy.load(tmp_path / name).settings.dim for name in ("m", "m.tsv")] == [4, 4]


@pytest.mark.parametrize("redirection", ["/dev/stdout > out", "/dev/stdout | cat > out", "/dev/fd/3 3>> out"])
def test_an_npz_can_go_to_a_descriptor(model, tmp_path, redirection):
    command = f'"$@" -format npz {redirection}'
    run("-c", command, "sh", *COMMAND, "export", model, program=["sh"], cwd=tmp_path)
    with np.load(tmp_path / "out") as arrays:
        assert np.array_equal(arrays["left"], starspy.load(model).left)


def test_an_npy_can_go_to_a_pipe(model, tmp_path):
    (tmp_path / "out.npy").symlink_to("/dev/stdout")
    data = run("embed", model, "-output", tmp_path / "out.npy", input="w1_1\nw2_2\n").stdout
    vectors = np.load(io.BytesIO(data.encode("utf-8", "surrogateescape")))
    assert np.array_equal(vectors, starspy.load(model).embed(["w1_1", "w2_2"]))


@pytest.mark.parametrize(
    "words", [["embed", "M", "T", "-output"], ["test", "-model", "M", "-testFile", "T", "-predictionFile"]]
)
def test_an_output_named_stdout_ends_quietly_under_head(model, tmp_path, words):
    files = {"M": model, "T": write(tmp_path / "t", Topics().tagged(20_000))}
    command = [*COMMAND, *(files.get(word, word) for word in words), "/dev/stdout"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_a_non_blocking_standard_output_gets_everything(model, tmp_path):
    reading, writing = os.pipe()
    fcntl.fcntl(writing, fcntl.F_SETFL, os.O_NONBLOCK)
    command = [*COMMAND, "embed", model, write(tmp_path / "t", Topics().tagged(20_000))]
    with subprocess.Popen(command, stdout=writing) as process, open(reading, "rb") as pipe:
        os.close(writing)
        lines = [pipe.readline()]
        time.sleep(0.2)  # The pipe fills meanwhile.
        lines += pipe.readlines()
    assert (len(lines), process.returncode) == (20_000, 0)


@pytest.mark.unsanitized
def test_one_long_token_does_not_swell_an_npz(tmp_path):
    lines = [*(f"w{n} __label__{n % 2}" for n in range(4000)), "A" * 10_000 + " __label__0"]
    model = starspy.train(lines, model=tmp_path / "m", epoch=0)
    assert peak_megabytes("export", tmp_path / "m", tmp_path / "m.npz") < 120
    assert (tmp_path / "m.npz").stat().st_size < 1.5 * (tmp_path / "m").stat().st_size
    with np.load(tmp_path / "m.npz") as arrays:
        assert tuple(arrays["names"]) == tuple(arrays["name_text"].tobytes().decode().split()) == model.vocabulary


def test_names_too_wide_for_an_array_are_still_in_the_npz(tmp_path):
    model = starspy.train([*(f"w{n} __label__{n % 2}" for n in range(4000)), "A" * 10**6 + " __label__0"], epoch=0)
    with pytest.warns(StarspyWarning, match="names is left out"):
        model.export(tmp_path / "m.npz")
    with np.load(tmp_path / "m.npz") as arrays:
        assert tuple(arrays["name_text"].tobytes().decode().split()) == model.vocabulary


def test_the_projectors_config_names_its_files(model, tmp_path):
    run("export", model, tmp_path, "-format", "projector")
    fields = dict(
        line.split(": ")
        for line in map(str.strip, Path(tmp_path, "projector_config.pbtxt").read_text().splitlines()[1:-1])
    )
    assert (fields["tensor_path"], fields["metadata_path"]) == ('"vectors.tsv"', '"metadata.tsv"')


def test_predictions_can_share_a_redirected_standard_output(model, tagged, tmp_path):
    with open(tmp_path / "out", "w") as output:
        flags = ["-model", model, "-testFile", tagged, "-predictionFile", "/dev/stdout"]
        subprocess.run([*COMMAND, "test", *flags], stdout=output, check=True)
    lines = (tmp_path / "out").read_text().splitlines()
    assert (lines[0], lines[-2]) == ("Example 0:", "Evaluation Metrics : ")
