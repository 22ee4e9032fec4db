"""The cores and memory that this process may use, within the limits of its container or batch job."""

import os
from contextlib import suppress
from functools import cache
from typing import NamedTuple

MEMBERSHIP, GROUPS = "/proc/self/cgroup", "/sys/fs/cgroup"


class Runtime(NamedTuple):
    """This says where a neural network runs. Without a number of threads, PyTorch's own setting holds."""

    device: str = "cpu"
    threads: int | None = None


def _cgroup_folders(controller: str) -> list[str]:
    """Return the folders of our control group and of each above it. Only cgroup version 1 has controllers."""
    mounted, group = controller, "/"
    with suppress(OSError), open(MEMBERSHIP, errors="surrogateescape") as file:
        for line in file:
            _, controllers, path = line.rstrip("\n").split(":", 2)
            if controller in controllers.split(","):
                mounted, group = controllers, path
    # Controllers that are mounted together share a folder, such as cpu,cpuacct.
    roots, parts = {controller, mounted, ",".join(sorted(mounted.split(",")))}, group.rstrip("/").split("/")
    # The root counts too: a container finds its own group there, while the path is still the host's.
    return [f"{GROUPS}/{root}{'/'.join(parts[: depth + 1])}" for root in roots for depth in range(len(parts))]


def _limits(*names: str, controller: str = "") -> list[list[int]]:
    """Return the numbers in the named files, as a list for each control group that has those files."""
    found = []
    for folder in _cgroup_folders(controller):
        with suppress(OSError, ValueError):  # The group has no such limit, or it is "max".
            found.append([number for name in names for number in _numbers(f"{folder}/{name}")])
    return found


def _numbers(path: str) -> list[int]:
    with open(path, "rb") as file:
        return [int(word) for word in file.read().split()]


@cache
def usable_cores() -> int:
    """Return how many cores this process may use, given its CPU affinity and any quota."""
    cores = os.process_cpu_count() or 1
    quotas = [*_limits("cpu.max"), *_limits("cpu.cfs_quota_us", "cpu.cfs_period_us", controller="cpu")]
    return min([cores, *(-(-quota // period) for quota, period in quotas if quota > 0)])  # -1 means no quota.


def thread_count(wanted: int | None) -> int:
    """Return how many threads to run: as many as are wanted, but no more than the usable cores."""
    return min(wanted or usable_cores(), usable_cores())


@cache
def usable_memory() -> int:
    """Return how many bytes of memory this process may use."""
    limits = [*_limits("memory.max"), *_limits("memory.limit_in_bytes", controller="memory")]
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *(limit for [limit] in limits)])
