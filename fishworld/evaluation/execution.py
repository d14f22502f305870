"""Running independent tasks on local cores or on a Ray cluster, with a progress bar."""

import collections
import contextlib
import dataclasses
import itertools
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import psutil
from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

from fishworld.checks import whole_number
from fishworld.errors import BadValueError
from fishworld.evaluation.cluster import on_ray

Outcome = TypeVar("Outcome")
Submit = Callable[[Callable[[], Any]], Future[Any]]

MAX_WORKERS = 1024
_MAX_IN_FLIGHT = 2 * MAX_WORKERS
_IDLE_SECONDS = 60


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
            raise BadValueError(f"ray must be 'auto' or a cluster's address, not {self.ray!r}")

    def map(self, tasks: Sequence[Callable[[], Outcome]]) -> Iterator[Outcome]:
        """Each task's outcome, in order."""
        if self.ray is None and self._n_local(len(tasks)) == 1:
            yield from (task() for task in tasks)
            return
        with self.open(len(tasks)) as submit:
            # A few at a time, so that memory does not grow with the number of tasks.
            waiting = iter(tasks)
            running = collections.deque(map(submit, itertools.islice(waiting, _MAX_IN_FLIGHT)))
            while running:
                yield running.popleft().result()
                running.extend(map(submit, itertools.islice(waiting, 1)))

    @contextlib.contextmanager
    def open(self, n_tasks: int, *, processes: bool = False) -> Iterator[Submit]:
        """Yields a function that starts a task. Threads suffice for kernels: they free the GIL."""
        count = self._n_local(n_tasks)
        if self.ray is not None:
            yield from on_ray(self.ray)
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
