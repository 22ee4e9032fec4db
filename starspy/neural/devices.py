"""This module says where a network runs, and on how many threads."""

import ctypes
import os
import platform
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import torch

from starspy.errors import SettingError, StarspyError
from starspy.system.machine import Runtime, thread_count

MALLOC_OPTIONS = {"M_TRIM_THRESHOLD": (-1, 1 << 28), "M_TOP_PAD": (-2, 1 << 26), "M_MMAP_THRESHOLD": (-3, 1 << 25)}


def device_of(runtime: Runtime) -> torch.device:
    """Return the device, or raise a SettingError if this machine lacks it."""
    if runtime.device == "cuda" and not torch.cuda.is_available():
        raise SettingError("-device cuda needs a GPU and a CUDA build of PyTorch, and one of them is missing here")
    return torch.device(runtime.device)


def run[Result](call: Callable[[], Result], runtime: Runtime | None = None) -> Result:
    """Make a call on the one thread that uses PyTorch, and return its result.

    Each thread that calls PyTorch gets a team of threads. With more of those than cores, they all sleep between
    operations, and waking them takes longer than a small operation does.
    """

    def with_threads() -> Result:
        threads = thread_count((runtime and runtime.threads) or torch.get_num_threads())
        if threads != torch.get_num_threads():  # Setting it throws away the compiled kernels.
            torch.set_num_threads(threads)
        return call()

    try:
        return _executor(os.getpid()).submit(with_threads).result()
    except RuntimeError as error:
        if isinstance(error, torch.OutOfMemoryError) or "can't allocate memory" in str(error):
            raise StarspyError("the network ran out of memory; lower -batchSize, -beam or -dim") from error
        raise


@cache
def _executor(process: int) -> ThreadPoolExecutor:
    """Return this process's executor. A forked process lacks the thread of its parent's."""
    _keep_freed_memory()
    return ThreadPoolExecutor(1)


def _keep_freed_memory() -> None:
    """Have glibc keep freed tensors' memory. By default it hands it back, and each step faults it in again."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in MALLOC_OPTIONS.values():
            ctypes.CDLL(None).mallopt(option, value)


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Draw random numbers from that seed, and leave those of the user's own program as they were."""
    on_gpu = device is not None and device.type == "cuda"
    with torch.random.fork_rng([torch.cuda.current_device()] if on_gpu else []):
        torch.default_generator.manual_seed(seed)
        if on_gpu:
            torch.cuda.manual_seed(seed)
        yield
