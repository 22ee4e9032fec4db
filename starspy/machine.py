"""What this process may use, within the limits of its container or batch job."""

import os
from contextlib import suppress
from functools import cache


def _limits(name: str, controller: str = "") -> list[list[int]]:
    """The numbers in that file of our control group, and of each above it. Only version 1 has controllers."""
    found, group = [], "/"
    with suppress(OSError, StopIteration), open("/proc/self/cgroup") as file:
        group = next(line.split(":", 2)[2].strip() for line in file if controller in line.split(":")[1].split(","))
    parts = group.rstrip("/").split("/")
    for depth in range(len(parts)):
        path = f"/sys/fs/cgroup/{controller}{'/'.join(parts[: depth + 1])}/{name}"
        with suppress(OSError, ValueError), open(path, "rb") as numbers:  # no such limit, or "max"
            found.append([int(word) for word in numbers.read().split()])
    return found


@cache
def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *(-(-quota // period) for quota, period in _limits("cpu.max"))])


def thread_count(wanted: int | None) -> int:
    return min(wanted or usable_cores(), usable_cores())


@cache
def usable_memory() -> int:
    limits = [*_limits("memory.max"), *_limits("memory.limit_in_bytes", "memory")]
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *(limit for [limit] in limits)])
