"""What this process may use, within the limits of its container or batch job."""

import os
from contextlib import suppress
from functools import cache

MEMBERSHIP, GROUPS = "/proc/self/cgroup", "/sys/fs/cgroup"


def _folders(controller: str) -> list[str]:
    """Those of our control group, and of each above it. Only version 1 has controllers."""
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
    """The numbers in those files, for each group that has them."""
    found = []
    for folder in _folders(controller):
        with suppress(OSError, ValueError):  # no such limit, or "max"
            found.append([number for name in names for number in _numbers(f"{folder}/{name}")])
    return found


def _numbers(path: str) -> list[int]:
    with open(path, "rb") as file:
        return [int(word) for word in file.read().split()]


@cache
def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = [*_limits("cpu.max"), *_limits("cpu.cfs_quota_us", "cpu.cfs_period_us", controller="cpu")]
    return min([cores, *(-(-quota // period) for quota, period in quotas if quota > 0)])  # -1 is no quota


def thread_count(wanted: int | None) -> int:
    return min(wanted or usable_cores(), usable_cores())


@cache
def usable_memory() -> int:
    limits = [*_limits("memory.max"), *_limits("memory.limit_in_bytes", controller="memory")]
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *(limit for [limit] in limits)])
