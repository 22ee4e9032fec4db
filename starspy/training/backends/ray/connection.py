"""This module connects to a Ray cluster, or starts a private one that listens only on loopback."""

import logging
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pkgutil import resolve_name
from typing import Any

from starspy.config.schema import Options
from starspy.errors import TrainingError
from starspy.system.extras import require

CLUSTER_VARIABLE = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"  # A value of 0 keeps Ray on loopback, on any system.

# These ask the cloud's metadata addresses, even with the dashboard and usage reporting off. Ray has no setting for it.
METADATA_CALLERS = [
    ("ray._private.node:Node", "start_api_server"),
    ("ray._private.accelerators.tpu", "_get_tpu_metadata"),
]


@contextmanager
def connected(options: Options) -> Iterator[None]:
    """Stay connected to the cluster of -ray within the block. A connection that the program already has is kept."""
    private = {CLUSTER_VARIABLE: "0"} if options.ray == "local" else {}
    with _environment(RAY_USAGE_STATS_ENABLED="0", **private):
        ray = require("ray", "ray", "-ray")
        if private:
            _require_loopback()
        if ray.is_initialized():
            yield
            return
        try:
            _connect(ray, options)
            yield
        finally:
            ray.shutdown()


def _connect(ray: Any, options: Options) -> None:
    """Start or join the cluster, and put back the SIGTERM handler that Ray replaces."""
    on_terminate = signal.getsignal(signal.SIGTERM)
    quiet = {"logging_level": logging.ERROR, "log_to_driver": False}
    try:
        if options.ray == "local":
            with _without_metadata_requests():
                ray.init(
                    "local", include_dashboard=False, num_cpus=options.workers, _node_ip_address="127.0.0.1", **quiet
                )
        else:
            ray.init(options.ray, **quiet)
    except (ConnectionError, ValueError, RuntimeError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise TrainingError(f"cannot use the Ray cluster {options.ray}: {reason}") from error
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_terminate)  # Ray's own handler would exit without a checkpoint.


@contextmanager
def _environment(**variables: str) -> Iterator[None]:
    """Set those environment variables within the block."""
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)


def _require_loopback() -> None:
    """Raise TrainingError if Ray would listen on the network. It reads the variable only once, on import."""
    if _internal("ray._private.ray_constants", "ENABLE_RAY_CLUSTER")[1]:
        raise TrainingError(
            "-ray local would listen on the network, because ray was imported before it; "
            f"set {CLUSTER_VARIABLE}=0 before importing ray, or give the address of your own cluster"
        )


@contextmanager
def _without_metadata_requests() -> Iterator[None]:
    """Replace Ray's `METADATA_CALLERS` within the block by functions that do nothing."""
    with ExitStack() as restore:
        for path, name in METADATA_CALLERS:
            owner, original = _internal(path, name)
            restore.callback(setattr, owner, name, original)
            setattr(owner, name, lambda *arguments, **keywords: None)
        yield


def _internal(path: str, name: str) -> tuple[Any, Any]:
    """Return the owner and the value of one of Ray's private names, which any release may move."""
    try:
        owner = resolve_name(path)
        return owner, getattr(owner, name)
    except (ImportError, AttributeError) as error:
        raise TrainingError(
            f"-ray local cannot keep this version of Ray off the network, as {path} has no {name}; "
            "install ray 2.61, or give the address of your own cluster"
        ) from error
