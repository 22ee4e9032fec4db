"""On a real Ray cluster, which listens on loopback only, and on stand-ins for what must not be started."""

import gzip
import os
import signal
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import starspy
from starspy.config.schema import Options, Settings
from starspy.errors import InputError, TrainingError
from starspy.system.reporting import Reporter
from starspy.text.sources import Input
from starspy.training.backends.ray import connection, driver
from starspy.training.backends.ray.shares import share_of
from tests.helpers import COMMAND, Topics, run, write
from tests.model.test_sparse import ordered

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


@pytest.fixture
def stand_in(monkeypatch):
    """A Ray that starts nothing. It records what would have been asked of the cloud, and of the cluster."""
    ray = SimpleNamespace(starts=0, requests=[], reserved=[], threads=[], is_initialized=lambda: False)
    ray.constants = SimpleNamespace(ENABLE_RAY_CLUSTER=False)
    ray.node = SimpleNamespace(start_api_server=lambda: ray.requests.append("cloud"))
    ray.tpu = SimpleNamespace(_get_tpu_metadata=lambda: ray.requests.append("tpu"))

    def init(*arguments, **keywords):
        ray.starts += 1
        ray.node.start_api_server()
        ray.tpu._get_tpu_metadata()

    def options(num_cpus, **keywords):
        ray.reserved.append(num_cpus)
        return SimpleNamespace(remote=lambda paths, number, workers, threads, folder: ray.threads.append(threads))

    ray.init, ray.shutdown, ray.remote = init, lambda: None, lambda actor: SimpleNamespace(options=options)
    for name, module in {
        "ray": ray,
        "ray._private": SimpleNamespace(),
        "ray._private.ray_constants": ray.constants,
        "ray._private.node": SimpleNamespace(Node=ray.node),
        "ray._private.accelerators": SimpleNamespace(),
        "ray._private.accelerators.tpu": ray.tpu,
    }.items():
        monkeypatch.setitem(sys.modules, name, module)
    return ray


def test_a_private_cluster_asks_for_no_metadata_and_leaves_ray_as_it_was(stand_in, monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "1")
    before = dict(os.environ), dict(vars(stand_in.node)), dict(vars(stand_in.tpu))
    with connection.connected(Options(ray="local")):
        assert os.environ["RAY_USAGE_STATS_ENABLED"] == os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == "0"
    assert (stand_in.starts, stand_in.requests) == (1, [])
    assert before == (dict(os.environ), vars(stand_in.node), vars(stand_in.tpu))


@pytest.mark.parametrize("initialized", [False, True])
def test_local_is_refused_if_ray_was_imported_for_a_network(stand_in, tagged, initialized):
    stand_in.constants.ENABLE_RAY_CLUSTER, stand_in.is_initialized = True, lambda: initialized
    with pytest.raises(TrainingError, match="ray was imported before"):
        starspy.train(tagged, ray="local")
    assert not stand_in.starts


@pytest.mark.parametrize("moved", ["constants", "node", "tpu"])
def test_local_is_refused_if_ray_has_moved_what_keeps_it_private(stand_in, tagged, moved):
    vars(getattr(stand_in, moved)).clear()
    with pytest.raises(TrainingError, match="off the network"):
        starspy.train(tagged, ray="local")
    assert not stand_in.starts


@pytest.mark.parametrize(
    ("free", "workers", "thread", "expected"),
    [
        ([0, 32, 32], 2, None, 32),
        ([32, 32], 3, None, 16),
        ([8, 4], 2, None, 4),
        ([64, 2], 2, None, 32),
        ([7.5], 2, None, 3),
        ([0], 2, None, 1),
        ([32, 32], 2, 5, 5),
    ],
)
def test_a_remote_worker_reserves_its_threads(stand_in, tagged, free, workers, thread, expected):
    nodes = {number: {"CPU": cpus} if cpus else {} for number, cpus in enumerate(free)}
    stand_in._private = SimpleNamespace(state=SimpleNamespace(available_resources_per_node=lambda: nodes))
    driver.RayBackend(Input(str(tagged)), Settings(), Options(ray="auto", workers=workers, thread=thread), Reporter())
    assert stand_in.reserved == stand_in.threads == [expected] * workers


def test_one_process_can_start_two_private_clusters(tagged):
    script = "import starspy, sys\nfor _ in 1, 2: print(len(starspy.train(sys.argv[1], ray='local', epoch=1).history))"
    assert run(tagged, program=[sys.executable, "-c", script]).stdout == "1\n1\n"


def test_a_killed_driver_resumes(tagged, tmp_path):
    flags = ["train", "-trainFile", tagged, "-model", tmp_path / "m", "-ray", "local", "-epoch", "40"]
    flags += ["-saveEveryEpoch", "true", "-resume", "true", "-verbose", "true"]
    with subprocess.Popen([*COMMAND, *flags], stderr=subprocess.PIPE, text=True) as process:
        assert any(line.startswith("epoch 3/") for line in iter(process.stderr.readline, ""))
        process.kill()
    notes = run(*flags).stderr
    assert "resuming" in notes
    assert "epoch 1/" not in notes
    assert len(starspy.load(tmp_path / "m").history) == 40


@pytest.fixture(scope="module")
def cluster():
    with connection.connected(Options(ray="local", workers=4)):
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
    undisturbed, train_round = starspy.train(tagged, **keywords), driver.RayBackend._train_round

    def with_a_death(self, epoch, round):
        if (epoch, round) == (2, 1):
            os.kill(ray.get(self._actors[1].__ray_call__.remote(lambda _: os.getpid())), signal.SIGKILL)
        return train_round(self, epoch, round)

    monkeypatch.setattr(driver.RayBackend, "_train_round", with_a_death)
    assert (starspy.train(tagged, verbose=True, **keywords).left == undisturbed.left).all()
    assert "worker 2 died" in capfd.readouterr().err


def test_the_default_threads_find_room_on_the_programs_own_cluster(cluster, tagged):
    assert starspy.train(tagged, ray="auto", epoch=1).history[0]["examples"] == 400


def test_workers_share_a_table_and_hold_out_lines_of_it(cluster, tmp_path):
    rows = [f'"{line[:-11]}",topic {line[-1]}' for line in Topics().tagged(3000)]
    path = write(tmp_path / "t.csv", ["text,label", *rows, ",topic 1"])
    model = starspy.train(path, ray="local", text_column="text", label_column="label")
    assert model.history[0]["examples"] == 3000
    [(name, probability)] = model.predict("W3_1, W3_2!", k=1, prob=True)
    assert (name, probability > 0.9) == ("topic 3", True)


def test_workers_learn_a_sparse_term_and_leave_frozen_rows(cluster, tmp_path):
    old = starspy.train(ordered(100), dim=8, norm=5, lr=0.5, model=tmp_path / "m")
    path = write(tmp_path / "t", [f"{line} !{(int(line[-1]) + 1) % 6}" for line in ordered(3000)])
    keywords = {"init_model": tmp_path / "m", "freeze": "words", "neg_label": "!", "norm": 0.1, "update": False}
    model = starspy.train(path, ray="local", sparse=True, **keywords)
    assert model.test(ordered(500, 1))["hit@1"] > 0.98
    assert np.array_equal(model.embed("k1 k2"), old.embed("k1 k2"))


def test_workers_share_triples(cluster, tmp_path):
    path = write(tmp_path / "t", [f"e{n}\tnext\te{(n + 1) % 200}" for n in range(200)] * 5)
    assert starspy.train(path, ray="local", file_format="triples", epoch=20).test(path)["hit@1"] > 0.9


def test_a_workers_diagnosis_reaches_the_user(cluster, tmp_path):
    text = write(tmp_path / "t", [*Topics().tagged(500), "a:nan __label__1"])
    with pytest.raises(InputError, match="line 501: the weight"):
        starspy.train(text, ray="local", use_weight=True)


def test_a_program_can_use_an_index_before_a_cluster(model, tagged, tmp_path):
    program = "import starspy, sys; starspy.load(sys.argv[1]).index(sys.argv[2]); "
    program += "print(len(starspy.train(sys.argv[3], ray='local', epoch=2).history))"
    words = [sys.executable, "-c", program, model, tmp_path / "index", tagged]
    assert subprocess.run(words, capture_output=True, text=True).stdout == "2\n"
