"""What this process may use, within its container's limits."""

import os
from functools import cache


def _cgroup_numbers(name: str) -> list[int]:
    try:
        with open(f"/sys/fs/cgroup/{name}", "rb") as file:
            return [int(word) for word in file.read().split()]
    except (OSError, ValueError):  # no such limit, or "max"
        return []


@cache
def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota = _cgroup_numbers("cpu.max")
    return min(cores, -(-quota[0] // quota[1])) if quota else cores


def thread_count(wanted: int | None) -> int:
    return min(wanted or usable_cores(), usable_cores())


def usable_memory() -> int:
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *_cgroup_numbers("memory.max")])
