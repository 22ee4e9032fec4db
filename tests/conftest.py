import itertools
import os
import signal
import time
from types import SimpleNamespace

import pytest

import starspy
from starspy._native import dispatch
from starspy.system.machine import thread_count
from tests.helpers import Topics, write

# A suite that is started in the background inherits an ignored SIGINT, and would pass that on to its commands.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Tests run side by side, where a thread of PyTorch that spins takes the core of the one that it waits for.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


@pytest.fixture(scope="session", autouse=True)
def one_thread_by_default():
    """Threads race, so a model that a test judges is trained on one, unless the test asks for more."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("starspy.training.job.thread_count", lambda wanted: thread_count(wanted or 1))
        yield


@pytest.fixture(params=dispatch.available())
def kernel(request):
    dispatch.use(request.param)
    yield request.param
    dispatch.use(dispatch.available()[0])


@pytest.fixture
def many_cores(monkeypatch):
    """Lets a test run more threads than the machine has cores."""
    monkeypatch.setattr("starspy.system.machine.usable_cores", lambda: 16)


@pytest.fixture
def autotune(monkeypatch):
    """Seconds for -autotune. Its clock jumps at each reading, so the trials are the same on every machine."""
    clock = itertools.count(time.monotonic(), 400)
    monkeypatch.setattr("starspy.training.tuning.autotune.time", SimpleNamespace(monotonic=clock.__next__))
    return 10_000


@pytest.fixture(scope="session")
def tagged(tmp_path_factory):
    return write(tmp_path_factory.mktemp("data") / "tagged.txt", Topics().tagged(400))


@pytest.fixture(scope="session")
def model(tagged):
    path = tagged.with_name("model")
    starspy.train(tagged, model=path, dim=12, thread=1, lr=0.05, margin=0.5)
    return path
