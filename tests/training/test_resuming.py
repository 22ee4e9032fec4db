"""A run that stops, for whatever reason, can go on."""

import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

import starspy
from starspy.errors import StarspyError, TrainingError
from starspy.training.backends.threads import ThreadBackend
from tests.helpers import COMMAND, Topics, refusal, run, write


@pytest.fixture
def one_epoch_a_job(monkeypatch):
    """Lets -maxTrainTime end each job after exactly one epoch, however fast the machine is."""
    clock, run_chunks = [0.0], ThreadBackend.run

    def timed(self, first, end, watch):
        run_chunks(self, first, min(end, first + self.chunks), watch)
        clock[0] += 1000

    monkeypatch.setattr(ThreadBackend, "run", timed)
    monkeypatch.setattr("starspy.training.epochs.time", type("Clock", (), {"monotonic": lambda: clock[0]}))
    return {"max_train_time": 500, "resume": True, "epoch": 3, "thread": 1}


@pytest.mark.parametrize("start", [None, "old", "m"])
def test_a_chain_of_timed_jobs_gives_the_unbroken_model(tagged, tmp_path, one_epoch_a_job, start):
    for name in ("old", "m"):
        starspy.train(Topics(1).tagged(300), model=tmp_path / name, thread=1)
    keywords = one_epoch_a_job | {"init_model": start and tmp_path / start}
    whole = starspy.train(tagged, **keywords | {"resume": False, "max_train_time": 9999})
    for done in (1, 2, 3):
        assert len(starspy.train(tagged, model=tmp_path / "m", **keywords).history) == done
        assert (tmp_path / "m.checkpoint").exists() == (done < 3)
    assert np.array_equal(starspy.load(tmp_path / "m").left, whole.left)


def test_a_spare_job_leaves_the_finished_model_alone(tagged, tmp_path, one_epoch_a_job):
    keywords = one_epoch_a_job | {"model": tmp_path / "m"}
    assert [len(starspy.train(tagged, **keywords).history) for _ in range(5)] == [1, 2, 3, 3, 3]
    assert len(starspy.train(Topics(1).tagged(99), **keywords).history) == 1


def test_resuming_refuses_another_start(tagged, tmp_path, one_epoch_a_job):
    keywords = one_epoch_a_job | {"model": tmp_path / "m", "init_model": tmp_path / "old"}
    starspy.train(tagged, model=tmp_path / "old")
    starspy.train(tagged, **keywords)
    starspy.train(tagged, model=tmp_path / "old", seed=1)
    for start in (tmp_path / "old", None):
        with pytest.raises(TrainingError, match="another -initModel"):
            starspy.train(tagged, **keywords | {"init_model": start})


def test_another_runs_checkpoint_is_kept(tagged, tmp_path, one_epoch_a_job):
    keywords, saved = one_epoch_a_job | {"model": tmp_path / "m", "resume": False}, []
    for seed in (1, 2):
        starspy.train(tagged, seed=seed, **keywords)
        saved.append((tmp_path / "m.checkpoint").read_bytes())
    assert "m.checkpoint.2" in run("train", "-trainFile", tagged, "-model", tmp_path / "m").stderr
    assert [path.read_bytes() for path in sorted(tmp_path.glob("m.checkpoint*"))] == saved
    (tmp_path / "m.checkpoint.1").rename(tmp_path / "m.checkpoint")
    assert len(starspy.train(tagged, seed=1, **keywords | {"resume": True}).history) == 2


def test_a_signal_as_a_thread_starts_waits_for_that_thread(tmp_path, monkeypatch):
    lines, start = Topics().tagged(5000), threading.Thread.start
    keywords = {"thread": 1, "epoch": 20, "loss": "softmax", "model": tmp_path / "m", "resume": True}

    def start_and_signal(thread):
        start(thread)
        if any(frame.f_code is ThreadBackend.run.__code__ for frame in (sys._getframe(1), sys._getframe(2))):
            signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch:
        patch.setattr(threading.Thread, "start", start_and_signal)
        with pytest.raises(KeyboardInterrupt):
            starspy.train(lines, **keywords)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert np.array_equal(starspy.train(lines, **keywords).left, starspy.train(lines, **keywords).left)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_stops_a_long_convolution_and_ends_the_process(tmp_path, number):
    text = write(tmp_path / "t", [f"{Topics().words(n, 60_000)} __label__{n}" for n in range(2)])
    flags = ["-trainFile", text, "-model", tmp_path / "m", "-encoder", "conv", "-convWidth", "99", "-dim", "64"]
    command = [*COMMAND, "train", *flags, "-convFilters", "4000", "-verbose", "true"]  # A batch takes minutes.
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as process:
        try:
            assert any("training starts" in line for line in iter(process.stderr.readline, ""))
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.5)
            process.send_signal(number)
            assert process.wait(20) == -number
        finally:
            process.kill()
    assert "checksum: ok" in run("info", tmp_path / "m.checkpoint", "-verify", "true").stdout


@pytest.mark.parametrize("allowed", range(7))
def test_a_thread_that_cannot_start_is_an_error(many_cores, tmp_path, monkeypatch, allowed):
    start, starts = threading.Thread.start, iter(range(allowed))

    def limited(thread):
        if next(starts, None) is None:
            raise RuntimeError("can't start new thread")
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", limited)
    with pytest.raises(StarspyError, match="cannot start a thread"):
        starspy.train(Topics().tagged(9000), thread=4, model=tmp_path / "m")
    assert not os.listdir(tmp_path)


def test_a_checkpoint_of_other_settings_is_named(tagged, tmp_path):
    flags = ["train", "-trainFile", tagged, "-model", tmp_path / "m", "-epoch", 10**8, "-maxTrainTime", 0.05]
    assert "-resume true" in run(*flags).stderr
    assert "-dim 100, not 7" in refusal(*flags, "-resume", "true", "-dim", 7)


@pytest.mark.parametrize("jobs", [[{"resume": False, "max_train_time": 9999}], [{}, {"max_train_time": 8_640_000}]])
def test_a_spare_job_knows_the_model_however_it_was_finished(tagged, tmp_path, one_epoch_a_job, jobs):
    for job in [*jobs, {}]:
        model = starspy.train(tagged, model=tmp_path / "m", **one_epoch_a_job | job)
    assert len(model.history) == 3


def test_two_runs_at_once_leave_no_heap_of_checkpoints(tagged, tmp_path):
    flags = ["train", "-trainFile", tagged, "-model", tmp_path / "m", "-saveEveryEpoch", "true", "-epoch", "100"]
    processes = [subprocess.Popen([*COMMAND, *flags, "-seed", seed], stderr=subprocess.DEVNULL) for seed in "12"]
    assert [process.wait() for process in processes] == [0, 0]
    assert sorted(os.listdir(tmp_path)) == ["m", "m.tsv"]
