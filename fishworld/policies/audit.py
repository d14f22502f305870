"""The one check on users' code: a few agents' episodes are taped, and then replayed alone.

A policy's score is what a plain loop gives it, with a new copy and a new wrapper for each episode.
Playing many episodes side by side gives the same, unless the code has memory or chance that is
not copied with it. Then a new copy, alone with a tape, does not act as the taped one did.
"""

import contextlib
import contextvars
import copy
import dataclasses
import itertools
import random
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from fishworld.errors import DoesNotFitError
from fishworld.protocols import Batch

Agent = Callable[[Any], Any]

_TAPED_ROWS = 8
_TAPED_CALLS = 512
"""An episode that begins after so many is not taped."""
_CHECKS_IN_PLAY = (64, _TAPED_CALLS)
"""After how many taped calls an environment that the user steps is checked."""


class NeedsPlainLoopError(DoesNotFitError):
    """These episodes must be played again, one world at a time."""


class SharedStateError(NeedsPlainLoopError):
    """So must all the others, since only a few of each batch were checked."""


def _torch_generators() -> list[Any]:
    torch = sys.modules.get("torch")
    return [torch.default_generator, *torch.cuda.default_generators] if torch else []


def _seed_globally(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    for generator in _torch_generators():
        generator.manual_seed(seed)


@contextlib.contextmanager
def global_generators(seed: int) -> Iterator[None]:
    """Seed Python's, NumPy's and torch's own generators, and afterwards put them back."""
    with contextlib.ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        for generator in _torch_generators():
            undo.callback(generator.set_state, generator.get_state())
        _seed_globally(seed)
        yield


@dataclasses.dataclass
class _Tape:
    new: Callable[[], Agent]
    seed: int
    shown: list[Any] = dataclasses.field(default_factory=list)
    answers: list[Any] = dataclasses.field(default_factory=list)

    def seed_step(self, step: int) -> None:
        """So that the global generators give a replay the same numbers."""
        _seed_globally(hash((self.seed, step)) % 2**63)

    def replay(self) -> Iterator[Any]:
        try:
            self.seed_step(-1)
            agent = self.new()
            for step, shown in enumerate(self.shown):
                self.seed_step(step)
                yield _comparable(agent(copy.deepcopy(shown)))
        except Exception as error:
            yield repr(error)


def _comparable(answer: Any) -> list[bytes]:
    return [np.asarray(part).tobytes() for part in (answer if type(answer) is tuple else [answer])]


class Tapes:
    """Some episodes of one policy, or of its wrapper. A copy of this begins empty."""

    def __init__(self, name: str, number: int = 0) -> None:
        """Those of an evaluation are numbered from 1."""
        self.name, self._number, self._in_evaluation = name, number, number > 0
        self._tapes, self._rows, self._n_calls = list[_Tape](), set[int](), 0
        self.is_alone = True
        """Whether no other copy played meanwhile."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Tapes, (self.name,)

    def begin(self, new: Callable[[int], Agent], seed: int, row: int) -> Agent:
        if len(self._rows) < _TAPED_ROWS:
            self._rows.add(row)
        if row not in self._rows or self._n_calls >= _TAPED_CALLS:
            return new(seed)
        self._tapes.append(tape := _Tape(partial(new, seed), hash((seed, self._number))))
        if self._in_evaluation:
            tape.seed_step(-1)
        return _Taped(self, tape, new(seed))

    def ask(self, tape: _Tape, agent: Agent, shown: Any) -> Any:
        if self._in_evaluation:
            tape.seed_step(len(tape.shown))
        elif self._n_calls >= _TAPED_CALLS:
            return agent(shown)
        kept, answer = copy.deepcopy(shown), agent(shown)
        tape.shown.append(kept)
        tape.answers.append(_comparable(answer))
        self._n_calls += 1
        if not self._in_evaluation and self._n_calls in _CHECKS_IN_PLAY:
            self._check_now()
        return answer

    def _alone(self) -> list[list[Any]]:
        return [list(tape.replay()) for tape in self._tapes]

    def replay_alike(self) -> bool:
        return self._alone() == [tape.answers for tape in self._tapes]

    def _check_now(self) -> None:
        """Weights may have learned since the taping, so replays are held against one another."""
        with global_generators(0):
            alone, replays = self._alone(), [tape.replay() for tape in 2 * self._tapes]
            in_turn = list(itertools.zip_longest(*replays))
            if in_turn != list(itertools.zip_longest(*2 * alone)) and alone == self._alone():
                raise self.refusal()

    def refusal(self) -> SharedStateError:
        return SharedStateError(
            f"copies of {self.name} share their memory or their chance: one that is replayed alone "
            "acts otherwise. Keep memory and generators in an object's attributes, not in a "
            "class's or a module's variables, or write a fishworld.Policy"
        )


@dataclasses.dataclass
class _Taped:
    tapes: Tapes
    tape: _Tape
    agent: Agent

    def __call__(self, shown: Any) -> Any:
        return self.tapes.ask(self.tape, self.agent, shown)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial, (self.agent,)


class Audit:
    """An evaluation's check of the actors that are started inside `with audit.current()`.

    If `plain`, the evaluation plays one world at a time.
    """

    _CURRENT = contextvars.ContextVar["Audit | None"]("audit", default=None)

    def __init__(self, plain: bool) -> None:
        self.plain, self.tapes = plain, dict[Tapes, Tapes]()
        self.last_steps: list[Callable[[], None]] = []
        """Checks that wait for the episodes to end."""

    @classmethod
    def under_way(cls) -> "Audit | None":
        return cls._CURRENT.get()

    @contextlib.contextmanager
    def current(self) -> Iterator[None]:
        token = self._CURRENT.set(self)
        try:
            yield
        finally:
            self._CURRENT.reset(token)

    def close(self) -> None:
        """Call it when all episodes have ended."""
        for check in self.last_steps:
            check()
        unlike = [tapes for tapes in self.tapes.values() if not tapes.replay_alike()]
        # One agent that plays episode after episode is the plain loop itself.
        if unlike and not (self.plain and len(unlike) == 1 and unlike[0].is_alone):
            raise unlike[0].refusal()


class Agents:
    """For each row, a callable that lasts one episode. `new` makes one from a seed."""

    def __init__(
        self, new: Callable[[int], Agent], tapes: Tapes | None, n_rows: int, seed: int
    ) -> None:
        if tapes and (audit := Audit.under_way()):
            tapes = audit.tapes.setdefault(tapes, Tapes(tapes.name, len(audit.tapes) + 1))
            tapes.is_alone &= n_rows == 1
        self._new, self._tapes, self._rng = new, tapes, np.random.default_rng(seed)
        self._begun, self.in_row = np.zeros(n_rows, np.bool_), dict[int, Agent]()

    def renew(self, batch: Batch) -> None:
        for row in np.flatnonzero(batch.active & (batch.first | ~self._begun)).tolist():
            seed = int(self._rng.integers(2**63) if batch.streams is None else batch.streams[row])
            agent = self._tapes.begin(self._new, seed, row) if self._tapes else self._new(seed)
            self.in_row[row], self._begun[row] = agent, True
