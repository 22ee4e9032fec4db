"""On a real Ray cluster, which listens on loopback only."""

import gzip
import os
import signal
import subprocess

import pytest
from helpers import COMMAND, Topics, run, write

import starspy
from starspy.cluster import driver
from starspy.cluster.shares import share_of
from starspy.config import Options
from starspy.errors import InputError

pytestmark = [pytest.mark.unsanitized, pytest.mark.filterwarnings("ignore")]


@pytest.mark.parametrize("workers", [1, 3, 4])
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_the_shares_hold_each_line_once(tmp_path, workers, compress):
    lines = [f"line{n} {'x' * (n * n % 37)}".encode() for n in range(1500)] + [b"y" * 9000, b"last"]
    path = write(
        tmp_path / "t", compress(b"".join(line + [b"\n", b"\r\n", b"\r"][len(line) % 3] for line in lines)[:-2])
    )
    blocks = [block for number in range(workers) for block in share_of([str(path)], number, workers)]
    found = {block.where(place): line for block in blocks for place, line in enumerate(block.split())}
    assert found == {f"{path}, line {number}": line for number, line in enumerate(lines, 1)}
    assert sum(block.lines for block in blocks) == len(lines)


def test_a_killed_driver_resumes(tagged, tmp_path):
    flags = ["train", "-trainFile", tagged, "-model", tmp_path / "m", "-ray", "local", "-epoch", "40"]
    flags += ["-saveEveryEpoch", "true", "-resume", "true"]
    with subprocess.Popen([*COMMAND, *flags], stderr=subprocess.PIPE, text=True) as process:
        assert any(line.startswith("epoch 3/") for line in iter(process.stderr.readline, ""))
        process.kill()
    notes = run(*flags).stderr
    assert "resuming" in notes
    assert "epoch 1/" not in notes
    assert len(starspy.load(tmp_path / "m").history) == 40


@pytest.fixture(scope="module")
def cluster():
    with driver.connected(Options(ray="local", workers=4)):
        yield


@pytest.mark.parametrize(("workers", "keywords"), [(2, {"ngrams": 2}), (4, {"preset": "strong", "epoch": 5})])
def test_workers_learn_as_one_process_does(cluster, tmp_path, workers, keywords, capfd):
    lines = sorted(Topics().tagged(2000), key=lambda line: line[-1])
    text, test = write(tmp_path / "t", [*lines[:1500], "unlabelled", *lines[1500:]]), Topics(1).tagged(500)
    alone = starspy.train(text, margin=0.3, **keywords)
    shared = starspy.train(
        text, margin=0.3, ray="local", workers=workers, validation_file=test, verbose=True, **keywords
    )
    assert "line 1501" in capfd.readouterr().err
    assert sorted(shared.vocabulary) == sorted(alone.vocabulary)
    assert [record["examples"] for record in shared.history] == [2000] * 5
    assert shared.test(test)["hit@1"] >= alone.test(test)["hit@1"] - 0.015


def test_a_killed_worker_is_replaced(cluster, tagged, monkeypatch, capfd):
    import ray

    keywords = {"ray": "local", "thread": 1, "margin": 0.3, "ngrams": 2}
    undisturbed, train_round = starspy.train(tagged, **keywords), driver.Cluster._train_round

    def with_a_death(self, epoch, round):
        if (epoch, round) == (2, 1):
            os.kill(ray.get(self._actors[1].__ray_call__.remote(lambda _: os.getpid())), signal.SIGKILL)
        return train_round(self, epoch, round)

    monkeypatch.setattr(driver.Cluster, "_train_round", with_a_death)
    assert (starspy.train(tagged, verbose=True, **keywords).left == undisturbed.left).all()
    assert "worker 2 died" in capfd.readouterr().err


def test_a_workers_diagnosis_reaches_the_user(cluster, tmp_path):
    text = write(tmp_path / "t", [*Topics().tagged(500), "a:nan __label__1"])
    with pytest.raises(InputError, match="line 501: the weight"):
        starspy.train(text, ray="local", use_weight=True)
