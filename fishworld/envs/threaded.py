"""A batch that is stepped by several threads, each with a share of the environments."""

import itertools
import os
import queue
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from fishworld.actions import ActionCheck
from fishworld.errors import BadValueError
from fishworld.kernels.compiler import Bound, spin_while
from fishworld.protocols import REFUSED, BatchedEnv, Mask, Scores, Streams, Timestep

_SPINS = 500_000
"""About a fifth of a millisecond. Waking a thread that has slept takes as long as a small step."""


class _Mailbox:
    """A queue from one thread to another, whose reader looks for a while before it sleeps."""

    def __init__(self) -> None:
        self._items: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._n_put = np.zeros(1, np.int64)
        self._n_got = 0
        self._spin = Bound(spin_while)

    def put(self, item: Any) -> None:
        self._items.put(item)
        self._n_put.data[0] += 1

    def get(self) -> Any:
        self._spin.call(self._n_put, self._n_got, _SPINS)
        item = self._items.get()
        self._n_got += 1
        return item


def _serve(tasks: _Mailbox, outcomes: _Mailbox) -> None:
    """A thread's life: run each task and hand back its outcome, until None arrives."""
    while task := tasks.get():
        try:
            outcomes.put(task())
        except BaseException as error:
            outcomes.put(error)
        del task  # It would keep the environments, and so this thread, alive.


class _Threads:
    """Threads that start at their first task, and again in a forked child or a copy."""

    def __init__(self) -> None:
        self._process = -1

    def __reduce__(self) -> tuple[type["_Threads"], tuple[()]]:
        return _Threads, ()

    def run(self, tasks: Sequence[Callable[[], int]]) -> int:
        """The sum of the tasks' outcomes. The first runs in this thread."""
        if self._process != os.getpid():
            self._mailboxes = [(_Mailbox(), _Mailbox()) for _ in tasks[1:]]
            for pair in self._mailboxes:
                threading.Thread(target=_serve, args=pair, daemon=True).start()
                weakref.finalize(self, pair[0].put, None)
            self._process = os.getpid()
        try:
            for (inbox, _), task in zip(self._mailboxes, tasks[1:], strict=True):
                inbox.put(task)
            total = tasks[0]()
            for _, outbox in self._mailboxes:
                if isinstance(outcome := outbox.get(), BaseException):
                    raise outcome
                total += outcome
        except BaseException:
            self._process = -1  # Outcomes that were not collected must not pass for the next.
            raise
        return total


class Threaded(BatchedEnv):
    """Several batches, its `shares`, as one. Each is stepped by a thread of its own."""

    def __init__(self, shares: Sequence[BatchedEnv]) -> None:
        self.take_after(shares[0])
        self.shares = shares
        self.n_envs = sum(share.n_envs for share in shares)
        self.background = shares[0].background
        ends = itertools.accumulate((share.n_envs for share in shares), initial=0)
        self._spans = list(itertools.pairwise(ends))
        self._check = ActionCheck(self.action_space)
        self._threads = _Threads()

    @property
    def unwrapped(self) -> BatchedEnv:
        raise BadValueError(
            "environments that are shared among threads cannot be drawn; use threads=1"
        )

    @property
    def step_limit(self) -> int | None:
        return self.shares[0].step_limit

    @step_limit.setter
    def step_limit(self, limit: int | None) -> None:
        for share in self.shares:
            share.step_limit = limit

    def _split(self, *wholes: Any) -> list[tuple[Any, ...]]:
        """Each share, with its part of each array or timestep."""

        def part(whole: Any, start: int, stop: int) -> Any:
            if isinstance(whole, Timestep):
                return Timestep._make([part(array, start, stop) for array in whole])
            rows = len(whole) // self.n_envs
            return whole[start * rows : stop * rows]

        return [
            (share, *[part(whole, *span) for whole in wholes])
            for share, span in zip(self.shares, self._spans, strict=True)
        ]

    def seed(self, mask: Mask, streams: Streams) -> None:
        for share, *parts in self._split(mask, streams):
            share.seed(*parts)

    def reset(self, mask: Mask, options: Mapping[str, Any] | None = None) -> None:
        for share, part in self._split(mask):
            share.reset(part, options)

    def observe(self, mask: Mask, out: Timestep) -> None:
        for share, *parts in self._split(mask, out):
            share.observe(*parts)

    def step(self, actions: NDArray[Any], out: Timestep, on_done: int, reused: bool) -> int:
        """Unless `reused`, the observations may hold anything: each thread zeroes its share."""

        def step(share: BatchedEnv, actions: NDArray[Any], out: Timestep) -> int:
            if not reused:
                out.observations.fill(0)
            return share.step(actions, out, on_done, reused)

        tasks = [partial(step, *parts) for parts in self._split(actions, out)]
        return self._run(tasks, actions, on_done)

    def stepper(self, actions: NDArray[Any], out: Timestep, on_done: int) -> Callable[[], int]:
        tasks = [share.stepper(*parts, on_done) for share, *parts in self._split(actions, out)]
        return partial(self._run, tasks, actions, on_done)

    def _run(self, tasks: Sequence[Callable[[], int]], actions: NDArray[Any], on_done: int) -> int:
        # Checked here, since one share must not step if another would refuse.
        if self._check.would_refuse(self, actions, on_done):
            return REFUSED
        return self._threads.run(tasks)

    def _joined(self, method: str) -> Any:
        """What this method of each share returns, laid end to end."""
        parts = [getattr(share, method)() for share in self.shares]
        if isinstance(parts[0], tuple):
            return type(parts[0])(*map(np.concatenate, zip(*parts, strict=True)))
        return np.concatenate(parts)

    def running(self) -> Mask:
        return cast(Mask, self._joined("running"))

    def active(self) -> Mask:
        return cast(Mask, self._joined("active"))

    def scores(self) -> Scores:
        return cast(Scores, self._joined("scores"))

    def state(self) -> NDArray[Any]:
        return cast(NDArray[Any], self._joined("state"))

    def policy_streams(self) -> Streams:
        return cast(Streams, self._joined("policy_streams"))
