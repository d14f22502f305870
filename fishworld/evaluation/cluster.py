"""Running tasks on a Ray cluster that is already up. None is ever started here."""

import contextlib
import os
import pickle
import socket
import sys
import urllib.parse
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any

from fishworld.checks import import_extra
from fishworld.errors import BadValueError

_RETRIES = 10
_CONNECT_SECONDS = 10


@contextlib.contextmanager
def on_ray(address: str) -> Iterator[Callable[[Callable[[], Any]], Future[Any]]]:
    """Join the cluster, and yield a function that starts a task. Cancel unfinished ones after."""
    ray: Any = import_extra("ray", "ray")
    if not ray.is_initialized():
        try:
            ray.init(address=_reachable(ray, address), log_to_driver=False, logging_level="error")
        except ray.exceptions.RayError as error:
            raise ConnectionError(f"cannot join the Ray cluster at {address!r}: {error}") from error
    # Tasks are pure, so one that loses its worker gives the same outcome when run again.
    remote = ray.remote(max_retries=_RETRIES)(_call)
    unfinished = set()

    def deliver(reference: Any, future: Future[Any], sent_back: Future[bytes]) -> None:
        """Pass a finished task's outcome, or its error, on to the caller's `future`."""
        unfinished.discard(reference)
        try:
            future.set_result(pickle.loads(sent_back.result()))
        except ray.exceptions.RayTaskError as error:
            future.set_exception(error.cause)  # As it would be raised locally.
        except Exception as error:
            future.set_exception(RuntimeError(f"Ray could not finish a task: {error}"))

    def submit(task: Callable[[], Any]) -> Future[Any]:
        future: Future[Any] = Future()
        reference = remote.remote(_pickled(task), Path.cwd(), sys.path)
        unfinished.add(reference)
        reference.future().add_done_callback(partial(deliver, reference, future))
        return future

    try:
        yield submit
    finally:
        for reference in unfinished.copy():
            ray.cancel(reference)


def cores_on_ray() -> int:
    """How many cores the cluster has. One that starts its nodes on demand counts as having one."""
    resources = import_extra("ray", "ray").cluster_resources()
    return max(int(resources.get("CPU", 0)), 1)


def _pickled(value: Any) -> bytes:
    """`value` as bytes. If Ray pickled it, its arrays would arrive read-only."""
    ray: Any = import_extra("ray", "ray")
    return bytes(ray.cloudpickle.dumps(value))


def _call(task: bytes, callers_folder: Path, callers_path: list[str]) -> bytes:
    """Run a pickled task on a Ray worker, and return its pickled outcome."""
    # A relative path in the settings must mean what it means to the caller.
    with contextlib.suppress(OSError):
        os.chdir(callers_folder)
    sys.path += [folder for folder in callers_path if folder not in sys.path]  # For users' files.
    return _pickled(pickle.loads(task)())


def _reachable(ray: Any, address: str) -> str:
    """The address that Ray will dial, if it answers. Ray would retry a dead one for minutes."""
    given = (os.environ.get("RAY_ADDRESS") or address) if address == "auto" else address
    try:
        dialled = given
        if given != "auto":
            _knock(given)
        if "://" not in given:
            # Ray reads "auto" from a file that may be stale, and swaps 127.0.0.1 for the
            # machine's outward address.
            dialled = ray._private.services.canonicalize_bootstrap_address(given)
            _knock(dialled)
    except (OSError, ValueError) as error:
        place = repr(dialled)
        if dialled != address:
            place += f", which Ray takes {address!r} to mean"
        raise ConnectionError(f"no Ray cluster answers at {place}: {error}") from error
    return dialled


def _knock(address: str) -> None:
    """Raise `OSError` unless something accepts a connection at `address`."""
    parts = urllib.parse.urlsplit(address if "://" in address else f"//{address}")
    if not (parts.hostname and parts.port):
        raise BadValueError("give 'auto' or HOST:PORT")
    socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS).close()
