"""Running independent tasks on local cores or on a Ray cluster."""

import collections
import contextlib
import ctypes
import dataclasses
import itertools
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import psutil

from fishworld.checks import free_memory, whole_number
from fishworld.errors import BadValueError
from fishworld.evaluation.cluster import cores_on_ray, on_ray
from fishworld.evaluation.progress import progress_bar as progress_bar  # TEMPORARY

Outcome = TypeVar("Outcome")
Submit = Callable[[Callable[[], Any]], Future[Any]]

MAX_WORKERS = 1024
TASKS_PER_WORKER = 4
"""How many tasks `map` keeps in flight for each worker, and so how many outcomes may wait."""


def usable_cores() -> int:
    """This process's share: by affinity, a container's quota and a Slurm job's allocation."""
    import loky

    allotted = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE")
    return int(min(loky.cpu_count(), int(allotted or MAX_WORKERS)))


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

    @property
    def n_cores(self) -> int:
        return self.count or usable_cores()

    def suited_to(self, thread_safe: bool, n_bytes: int) -> "Workers":
        """These, or a single one where threads that need so many bytes each cannot do the work."""
        can_share = thread_safe and self.n_cores * n_bytes < free_memory()
        return self if can_share or self.ray else Workers(1)

    def map(self, tasks: Sequence[Callable[[], Outcome]]) -> Iterator[Outcome]:
        """Each task's outcome, in order."""
        if self.ray is None and self._n_local(len(tasks)) == 1:
            yield from (task() for task in tasks)
            return
        with self.open(len(tasks)) as submit:
            count = self._n_local(len(tasks)) if self.ray is None else cores_on_ray()
            waiting = iter(tasks)
            running = collections.deque(
                map(submit, itertools.islice(waiting, TASKS_PER_WORKER * count))
            )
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
            yield from _in_threads(count)

    def _n_local(self, n_tasks: int) -> int:
        return max(min(self.n_cores, n_tasks), 1)


def _run_now(task: Callable[[], Outcome]) -> Future[Outcome]:
    future: Future[Outcome] = Future()
    future.set_result(task())
    return future


def _in_threads(count: int) -> Iterator[Submit]:
    busy: set[int] = set()

    def run(task: Callable[[], Outcome]) -> Outcome:
        try:
            busy.add(threading.get_ident())
            return task()
        finally:
            busy.discard(threading.get_ident())

    pool = ThreadPoolExecutor(count)
    try:
        yield lambda task: pool.submit(run, task)
    except (KeyboardInterrupt, GeneratorExit):
        # Ctrl-C reaches the main thread only. Each task gets it as soon as it is back in Python.
        pool.shutdown(wait=False, cancel_futures=True)
        for thread in busy.copy():
            interrupt = ctypes.py_object(KeyboardInterrupt)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), interrupt)
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _in_processes(count: int) -> Iterator[Submit]:
    import loky  # Unlike the standard pool, it needs no `__main__` guard in the user's script.

    pool = loky.ProcessPoolExecutor(count, initializer=_serve, initargs=(os.getpid(),))
    try:
        yield pool.submit
    finally:
        pool.shutdown(kill_workers=True)


def _serve(parent_id: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, even in the middle of a task."""

    def watch() -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
