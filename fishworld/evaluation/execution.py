"""Running independent tasks, such as chunks of episodes, on local cores or on a Ray cluster."""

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
from functools import partial
from typing import Any, TypeVar

import psutil

from fishworld.baselines.learned.user_networks import given_networks, introduce
from fishworld.checks import free_memory, whole_number
from fishworld.errors import BadValueError
from fishworld.evaluation.cluster import cores_on_ray, on_ray

Outcome = TypeVar("Outcome")
Submit = Callable[[Callable[[], Any]], Future[Any]]
"""Starts a task, and returns the future of its outcome."""

MAX_WORKERS = 1024
TASKS_PER_WORKER = 4
"""How many tasks `map` keeps in flight for each worker, and so how many outcomes may wait."""


def usable_cores() -> int:
    """How many cores this process may use, given its affinity, container and Slurm job."""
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
        """These workers, or a single one if the tasks cannot run in several threads at once.

        They can if they are `thread_safe`, and there is room for `n_bytes` in each thread.
        """
        can_use_threads = thread_safe and self.n_cores * n_bytes < free_memory()
        return self if can_use_threads or self.ray else Workers(1)

    def map(self, tasks: Sequence[Callable[[], Outcome]]) -> Iterator[Outcome]:
        """Run the tasks, and yield each one's outcome, in the order of the tasks."""
        if self.ray is None and self._n_local(len(tasks)) == 1:
            yield from (task() for task in tasks)
            return
        with self.open(len(tasks)) as submit:
            count = self._n_local(len(tasks)) if self.ray is None else cores_on_ray()
            waiting = iter(tasks)
            first_tasks = itertools.islice(waiting, TASKS_PER_WORKER * count)
            running = collections.deque(submit(task) for task in first_tasks)
            while running:
                yield running.popleft().result()
                if (task := next(waiting, None)) is not None:
                    running.append(submit(task))

    @contextlib.contextmanager
    def open(self, n_tasks: int, *, processes: bool = False) -> Iterator[Submit]:
        """Start workers for `n_tasks`, and yield a function that gives them a task.

        Local workers are threads, since compiled kernels release the GIL. Ask for `processes` if
        the tasks spend their time in Python.
        """
        count = self._n_local(n_tasks)
        if self.ray is not None:
            with on_ray(self.ray) as submit:
                yield _sending_networks(submit)
        elif count == 1:
            yield _run_now
        elif processes:
            with _in_processes(count) as submit:
                yield _sending_networks(submit)
        else:
            with _in_threads(count) as submit:
                yield submit

    def _n_local(self, n_tasks: int) -> int:
        """How many local workers are worth starting."""
        return max(min(self.n_cores, n_tasks), 1)


def _run_now(task: Callable[[], Outcome]) -> Future[Outcome]:
    future: Future[Outcome] = Future()
    future.set_result(task())
    return future


def _sending_networks(submit: Submit) -> Submit:
    """`submit`, for workers in other processes, which must be given the user's networks too."""
    return lambda task: submit(partial(_run_with_networks, given_networks(), task))


def _run_with_networks(networks: list[type[Any]], task: Callable[[], Outcome]) -> Outcome:
    for network in reversed(networks):
        introduce(network)
    return task()


@contextlib.contextmanager
def _in_threads(count: int) -> Iterator[Submit]:
    """A pool of threads whose running tasks stop at Ctrl-C."""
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


@contextlib.contextmanager
def _in_processes(count: int) -> Iterator[Submit]:
    """A pool of processes that never outlive this one."""
    import loky  # Unlike the standard pool, it needs no `__main__` guard in the user's script.

    pool = loky.ProcessPoolExecutor(count, initializer=_follow_parent, initargs=(os.getpid(),))
    try:
        yield pool.submit
    finally:
        pool.shutdown(kill_workers=True)


def _follow_parent(parent_id: int) -> None:
    """Make a worker leave Ctrl-C to its parent, and end when it does, even during a task."""

    def watch() -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
