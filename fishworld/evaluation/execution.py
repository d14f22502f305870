"""Running independent tasks on local cores or on a Ray cluster, with a progress bar."""

import collections
import contextlib
import dataclasses
import itertools
import os
import signal
import socket
import urllib.parse
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import psutil
from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

from fishworld.settings.checks import import_extra, whole_number

Outcome = TypeVar("Outcome")
Submit = Callable[[Callable[[], Any]], Future[Any]]

MAX_WORKERS = 1024
_MAX_IN_FLIGHT = 2 * MAX_WORKERS
_IDLE_SECONDS = 60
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
        """Each task's outcome, in order."""
        if self.ray is None and self._n_local(len(tasks)) == 1:
            yield from (task() for task in tasks)
            return
        with self.open(len(tasks), processes=processes) as submit:
            # A few at a time, so that memory does not grow with the number of tasks.
            waiting = iter(tasks)
            running = collections.deque(map(submit, itertools.islice(waiting, _MAX_IN_FLIGHT)))
            while running:
                yield outcome_of(running.popleft())
                running.extend(map(submit, itertools.islice(waiting, 1)))

    @contextlib.contextmanager
    def open(self, n_tasks: int, *, processes: bool = False) -> Iterator[Submit]:
        """Yields a function that starts a task. Threads suffice for kernels: they free the GIL."""
        count = self._n_local(n_tasks)
        if self.ray is not None:
            yield from _on_ray(self.ray)
        elif count == 1:
            yield _run_now
        elif processes:
            yield from _in_processes(count)
        else:
            threads = ThreadPoolExecutor(count)
            try:
                yield threads.submit
            finally:
                threads.shutdown(cancel_futures=True)

    def _n_local(self, n_tasks: int) -> int:
        return max(min(self.count or usable_cores(), n_tasks), 1)


def outcome_of(future: Future[Outcome]) -> Outcome:
    """Wait for a task. Its error is raised as it would be locally, without Ray's wrapping."""
    error = future.exception()
    if error is not None:
        raise getattr(error, "cause", error)
    return future.result()


def _run_now(task: Callable[[], Outcome]) -> Future[Outcome]:
    future: Future[Outcome] = Future()
    future.set_result(task())
    return future


def _in_processes(count: int) -> Iterator[Submit]:
    import loky  # Unlike the standard pool, it needs no `__main__` guard in the user's script.

    # Ctrl-C is for the parent to handle, and idle workers leave if it was killed.
    pool = loky.ProcessPoolExecutor(
        count,
        timeout=_IDLE_SECONDS,
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_IGN),
    )
    try:
        yield pool.submit
    finally:
        pool.shutdown(kill_workers=True)


def _on_ray(address: str) -> Iterator[Submit]:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    ray: Any = import_extra("ray", "ray")
    if not ray.is_initialized():
        _check_reachable(address)
        ray.init(address=address, log_to_driver=False, logging_level="error")
    # Tasks are pure, so one that loses its worker gives the same outcome when run again.
    remote = ray.remote(max_retries=_RAY_RETRIES)(_call)
    unfinished = set()

    def submit(task: Callable[[], Outcome]) -> Future[Outcome]:
        reference = remote.remote(task)
        unfinished.add(reference)
        future: Future[Outcome] = reference.future()
        future.add_done_callback(lambda _: unfinished.discard(reference))
        return future

    try:
        yield submit
    finally:
        for reference in unfinished.copy():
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
