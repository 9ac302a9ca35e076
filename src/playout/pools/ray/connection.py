"""Start Ray on this machine or join a cluster, and stop only what was started here."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import urllib.parse
from collections.abc import Iterator

from playout.common.errors import PlayoutError, needs_extra
from playout.pools.ray.cluster import LOCAL

with needs_extra("ray", "ray"):
    import ray as ray
    from ray._private import ray_constants

AUTO = "auto"
_KNOCK_SECONDS, _JOIN_SECONDS = 4, 20
_TRIAL = "import ray, sys; ray.init(sys.argv[1], logging_level='ERROR')"

_lock = threading.RLock()
_users: list[str] = []  # The address that each gave.
_ours = contextlib.ExitStack()


@contextlib.contextmanager
def connected(address: str) -> Iterator[None]:
    """A process has one connection, which lasts until its last user here is done."""
    with _lock:
        if not ray.is_initialized():
            _ours.enter_context(_started() if address == LOCAL else _joined(address))
        elif address not in (AUTO, cluster_address(), *_users):
            raise PlayoutError(
                f"This process is already connected to Ray at {cluster_address()}, so it cannot "
                f"use ray={address!r}. To share that connection, give ray={AUTO!r}."
            )
        _users.append(address)
    try:
        yield
    finally:
        with _lock:
            _users.remove(address)
            if not _users:
                _ours.close()


def cluster_address() -> str:
    return ray.get_runtime_context().gcs_address


@contextlib.contextmanager
def _started() -> Iterator[None]:
    with _on_loopback():
        try:
            _init(LOCAL, include_dashboard=False)
        except Exception as error:
            ray.shutdown()
            advice = " Set RAY_TMPDIR to a shorter path." * ("AF_UNIX" in str(error))
            raise PlayoutError(f"Ray could not be started: {error}.{advice}") from error
        try:
            yield
        finally:
            ray.shutdown()


@contextlib.contextmanager
def _joined(address: str) -> Iterator[None]:
    is_loopback = address != AUTO and _knock(address).startswith(("127.", "::1"))
    with _on_loopback() if is_loopback else contextlib.nullcontext():
        _try_to_join(address)
        _init(address)
        try:
            yield
        finally:
            ray.shutdown()


def _init(address: str, **keywords: bool) -> None:
    handler = signal.getsignal(signal.SIGTERM)
    ray.init(address, logging_level="ERROR", **keywords)
    if signal.getsignal(signal.SIGTERM) is not handler:
        signal.signal(signal.SIGTERM, handler)


@contextlib.contextmanager
def _on_loopback() -> Iterator[None]:
    """Otherwise Ray puts the machine's outward address in place of 127.0.0.1, and listens there."""
    settings = {ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0", "RAY_USAGE_STATS_ENABLED": "0"}
    with contextlib.ExitStack() as undo:
        undo.callback(os.environ.update, {n: os.environ[n] for n in settings if n in os.environ})
        for name, value in settings.items():
            os.environ[name] = value
            undo.callback(os.environ.pop, name)
        # This process read the variable when it imported Ray.
        undo.callback(
            setattr, ray_constants, "ENABLE_RAY_CLUSTER", ray_constants.ENABLE_RAY_CLUSTER
        )
        ray_constants.ENABLE_RAY_CLUSTER = False
        yield


def _knock(address: str) -> str:
    """Return the IP address that answers."""
    try:
        place = urllib.parse.urlsplit(f"//{address}")
        if not (place.hostname and place.port) or place.path:
            raise ValueError(address)
    except ValueError as error:
        raise PlayoutError(
            f"ray must be {LOCAL}, {AUTO} or the HOST:PORT that `ray start --head` printed, not "
            f"{address!r}."
        ) from error
    try:
        with socket.create_connection((place.hostname, place.port), _KNOCK_SECONDS) as connection:
            return connection.getpeername()[0]
    except OSError as error:
        raise PlayoutError(f"No Ray cluster can be reached at {address}: {error}.") from error


def _try_to_join(address: str) -> None:
    """In a process of its own, since a `ray.init` that cannot succeed tries for minutes."""
    command = [sys.executable, "-c", _TRIAL, address]
    try:
        trial = subprocess.run(command, capture_output=True, text=True, timeout=_JOIN_SECONDS)
    except subprocess.TimeoutExpired:
        raise PlayoutError(
            f"Ray at {address} did not let this process in within {_JOIN_SECONDS} s. Either no "
            "Ray head is there, or this machine is not one of its nodes: run `ray start "
            f"--address {address}` here."
        ) from None
    if trial.returncode:
        last_error = re.split(r"\n(?=[\w.]+Error: )", trial.stderr)[-1]
        raise PlayoutError(f"Ray at {address} cannot be joined. {' '.join(last_error.split())}")
