"""A run that fails or is stopped loses nothing."""

import os
import resource
import signal
import subprocess
import time

import numpy as np
import pytest

import starspy
from tests.helpers import COMMAND, Topics, refusal, run, write


def test_outputs_are_checked_before_training(tagged, model, tmp_path):
    text = write(tmp_path / "m.tsv", tagged.read_bytes())
    os.link(text, tmp_path / "link")
    assert "No such file" in refusal("train", "-trainFile", text, "-model", tmp_path / "no" / "m")
    assert "folder" in refusal("train", "-trainFile", text, "-model", tmp_path)
    for command in (
        ["train", "-trainFile", text, "-model", text],
        ["train", "-trainFile", text, "-model", tmp_path / "m"],
        ["train", "-trainFile", tagged, "-validationFile", text, "-model", tmp_path / "link"],
        ["test", "-testFile", text, "-model", model, "-predictionFile", text],
        ["test", "-testFile", text, "-model", model, "-predictionFile", model],
        ["train", "-trainFile", tagged, "-initModel", f"{model}.tsv", "-model", model],
        ["embed", model, text, "-output", text],
        ["export", model, model, "-format", "tsv"],
    ):
        assert "would destroy the input" in refusal(*command)
    assert text.read_bytes() == tagged.read_bytes()


def test_a_model_can_be_continued_in_place_while_it_is_mapped(tagged, tmp_path):
    path = tmp_path / "m"
    starspy.train(tagged, model=path)
    mapped = starspy.load(path)
    before = mapped.left.copy()
    run("train", "-trainFile", tagged, "-model", path, "-initModel", path, "-margin", 1)
    assert np.array_equal(mapped.left, before)
    assert not np.array_equal(starspy.load(path).left, before)


def test_a_full_disk_leaves_the_old_files(tagged, tmp_path):
    for name in ("m", "m.tsv"):
        write(tmp_path / name, "old")
    result = run(
        "train", "-trainFile", tagged, "-model", tmp_path / "m", status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (70_000, 70_000)),
    )  # fmt: skip
    assert "cannot write" in result.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"m": "old", "m.tsv": "old"}


@pytest.mark.parametrize("flags", [["-lr", "1e30"], ["-lr", "1e30", "-loss", "softmax", "-similarity", "dot"]])
def test_divergence_stops_with_advice(tagged, tmp_path, flags):
    assert "lower -lr" in run("train", "-trainFile", tagged, "-model", tmp_path / "m", *flags, status=1).stderr
    assert not list(tmp_path.iterdir())


def started(*flags):
    """A run that has finished an epoch."""
    process = subprocess.Popen([*COMMAND, "train", *map(str, flags)], stderr=subprocess.PIPE, text=True)
    assert any(line.startswith("epoch") for line in iter(process.stderr.readline, ""))
    return process


@pytest.mark.parametrize(("number", "validate"), [(signal.SIGINT, False), (signal.SIGTERM, True)])
def test_an_interrupted_run_resumes_to_the_same_model(tmp_path, tagged, number, validate):
    text, model = write(tmp_path / "t", Topics().tagged(4000)), write(tmp_path / "m", "old")
    flags = [
        "-trainFile",
        text,
        "-thread",
        1,
        "-epoch",
        100,
        "-margin",
        2,
        "-dropoutLHS",
        0.2,
        "-validationPatience",
        100,
    ]
    flags += ["-validationFile", tagged] * validate
    with started(*flags, "-model", model) as process:
        process.send_signal(number)
        assert "m.checkpoint" in process.stderr.read()
    assert process.returncode == -number
    assert model.read_text() == "old"

    resume = ["train", *flags, "-model", model, "-resume", "true"]
    assert "-margin 2, not 1" in refusal(*resume, "-margin", 1)
    assert "other data" in run(*resume, "-trainFile", tagged, status=1).stderr
    assert "epoch 1/" not in run(*resume).stderr
    assert not (tmp_path / "m.checkpoint").exists()
    run("train", *flags, "-model", tmp_path / "whole")
    assert np.array_equal(starspy.load(model).left, starspy.load(tmp_path / "whole").left)


def test_a_killed_run_leaves_whole_files_and_resumes(tagged, tmp_path):
    flags = [
        "-trainFile",
        tagged,
        "-model",
        tmp_path / "m",
        "-epoch",
        400,
        "-saveEveryEpoch",
        "true",
        "-resume",
        "true",
    ]
    run("train", *flags[:4])
    for delay in (0.001, 0.004, 0.009):
        with started(*flags) as process:
            time.sleep(delay)
            process.kill()
        assert "checksum: ok" in run("info", tmp_path / "m", "-verify", "true").stdout
        assert len(starspy.load(tmp_path / "m.tsv").vocabulary) == 105
    run("train", *flags)
    assert [record["epoch"] for record in starspy.load(tmp_path / "m").history] == list(range(1, 401))


def test_a_signal_ends_a_wait_for_input(tmp_path):
    command = [*COMMAND, "train", "-trainFile", "-", "-model", tmp_path / "m", "-debug", "true"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stderr.readline()
        process.terminate()
        assert process.wait(timeout=30) == -signal.SIGTERM
    assert not list(tmp_path.iterdir())


def test_temporary_models_are_named_by_epoch(tagged, tmp_path):
    starspy.train(tagged, model=tmp_path / "m", epoch=3, save_every_epoch=True, save_temp_model=True)
    assert sorted(os.listdir(tmp_path)) == [
        f"m{epoch}{end}" for epoch in ("", "_epoch1", "_epoch2") for end in ("", ".tsv")
    ]


def test_a_run_that_continues_a_model_in_place_resumes(tagged, tmp_path):
    starspy.train(Topics(1).tagged(50), model=tmp_path / "m")
    flags = ["-trainFile", tagged, "-model", tmp_path / "m", "-initModel", tmp_path / "m", "-saveEveryEpoch", "true"]
    with started(*flags, "-epoch", 200) as process:
        process.stderr.readline()
        process.terminate()
    assert "resuming" in run("train", *flags, "-epoch", 200, "-resume", "true").stderr
