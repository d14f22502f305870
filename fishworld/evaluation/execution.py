"""Running independent tasks on local cores or on a Ray cluster, with a progress bar."""

import contextlib
import dataclasses
import multiprocessing
import os
import socket
import urllib.parse
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from typing import Any, TypeVar

import psutil
from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

from fishworld.settings.checks import import_extra, whole_number

Outcome = TypeVar("Outcome")

MAX_WORKERS = 1024
_RAY_RETRIES = 10


def usable_cores() -> int:
    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1


@contextlib.contextmanager
def progress_bar(label: str, total: float, shown: bool) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the amount done. The bar goes to standard error."""
    if not shown:
        yield lambda done: None
        return
    with Progress(console=Console(stderr=True)) as progress:
        task = progress.add_task(escape(label), total=total)
        yield lambda done: progress.update(task, completed=done)


@dataclasses.dataclass(frozen=True)
class Workers:
    """Where tasks run: on `count` local cores (all by default), or on the Ray cluster at `ray`."""

    count: int | None = None
    ray: str | None = None

    def __post_init__(self) -> None:
        if self.count is not None:
            whole_number("workers", self.count, 1, MAX_WORKERS)
        if self.ray is not None and not (isinstance(self.ray, str) and self.ray):
            raise ValueError(f"ray must be 'auto' or a cluster's address, not {self.ray!r}")

    def map(
        self, tasks: Sequence[Callable[[], Outcome]], *, processes: bool = False
    ) -> Iterator[Outcome]:
        """Each task's outcome, in order. Threads suffice for kernels, which release the GIL."""
        if self.ray is not None:
            yield from self._map_on_ray(tasks)
            return
        count = min(self.count or usable_cores(), len(tasks))
        if count <= 1:
            yield from map(_call, tasks)
            return
        pool: Executor = (
            ProcessPoolExecutor(count, multiprocessing.get_context("spawn"))
            if processes
            else ThreadPoolExecutor(count)
        )
        try:
            yield from pool.map(_call, tasks)
        finally:
            pool.shutdown(cancel_futures=True)

    def _map_on_ray(self, tasks: Sequence[Callable[[], Outcome]]) -> Iterator[Outcome]:
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        ray: Any = import_extra("ray", "ray")
        if not ray.is_initialized():
            _check_reachable(str(self.ray))
            ray.init(address=self.ray, log_to_driver=False, logging_level="error")
        # Tasks are pure, so one that loses its worker gives the same outcome when run again.
        remote = ray.remote(max_retries=_RAY_RETRIES)(_call)
        pending = [remote.remote(task) for task in tasks]
        try:
            while pending:
                yield ray.get(pending[0])
                del pending[0]
        except ray.exceptions.RayTaskError as error:
            raise error.cause from error
        finally:
            for reference in pending:
                ray.cancel(reference)


def _call(task: Callable[[], Outcome]) -> Outcome:
    return task()


def _check_reachable(address: str) -> None:
    """Ray itself retries a wrong address for many minutes."""
    if address == "auto":
        return
    try:
        parts = urllib.parse.urlsplit(address if "://" in address else f"//{address}")
        if not (parts.hostname and parts.port):
            raise ValueError("give 'auto' or HOST:PORT")
        socket.create_connection((parts.hostname, parts.port), timeout=10).close()
    except (OSError, ValueError) as error:
        raise ConnectionError(f"no Ray cluster answers at {address!r}: {error}") from error
