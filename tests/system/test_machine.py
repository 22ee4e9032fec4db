"""The limits of control groups, on a fake tree."""

import os

import pytest

from starspy.system import machine


def quota(folder, microseconds):
    return {f"{folder}/cpu.cfs_quota_us": microseconds, f"{folder}/cpu.cfs_period_us": 100_000}


@pytest.fixture
def tree(tmp_path, monkeypatch):
    def make(membership, files):
        for name, content in {"membership": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    monkeypatch.setattr(machine, "MEMBERSHIP", str(tmp_path / "membership"))
    monkeypatch.setattr(machine, "GROUPS", str(tmp_path))
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    return make


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("3:cpu:/job", quota("cpu/job", 250_000), 3),
        ("4:cpuset:/other\n3:cpu,cpuacct:/job\n0::/", quota("cpu,cpuacct/job", 200_000), 2),
        ("3:cpuacct,cpu:/job", quota("cpu,cpuacct/job", 200_000), 2),
        ("3:cpu,cpuacct:/docker/abc", quota("cpu,cpuacct", 400_000), 4),
        ("3:cpu,cpuacct:/docker/abc", quota("cpu", 50_000), 1),
        ("3:cpu:/job/step", quota("cpu/job", 500_000) | quota("cpu/job/step", -1), 5),
        ("3:cpu:/job", quota("cpu/job", -1) | quota("cpu/other", 100_000), 64),
        ("3:cpu:/job", quota("cpu/job", 10**8), 64),
        ("3:cpu:/job", {"cpu/job/cpu.cfs_quota_us": 100_000}, 64),
        ("0::/job/step", {"job/cpu.max": "600000 100000", "job/step/cpu.max": "max 100000"}, 6),
    ],
)
def test_a_cpu_quota_limits_the_cores(tree, membership, files, cores):
    tree(membership, files)
    assert machine.usable_cores.__wrapped__() == cores


@pytest.mark.parametrize(
    ("membership", "name"), [("5:memory:/docker/abc", "memory/memory.limit_in_bytes"), ("0::/job", "job/memory.max")]
)
def test_a_memory_limit_is_found(tree, membership, name):
    tree(membership, {name: 12345})
    assert machine.usable_memory.__wrapped__() == 12345
