"""A user's function or callable object as a policy."""

import contextlib
import copy
import functools
import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fishworld.actions import ActionCheck
from fishworld.errors import DoesNotFitError, PolicyError
from fishworld.policies.baseline import Baseline
from fishworld.policies.copies import Copy, Snapshot
from fishworld.policies.randomness import global_generators
from fishworld.policies.users import UsersPolicy, module_generators
from fishworld.policies.wrapped import Agent, Wrapper, Wrapping, episode_seed
from fishworld.protocols import Actor, Batch
from fishworld.settings import Settings

_TRIAL_ROWS = 3

Shape = tuple[int, ...]


class FunctionPolicy(UsersPolicy):
    """Each agent gets a new copy for each episode or, if it takes only batches, all share one.

    `live` is for self-play, where a co-player must follow later updates. A batched "function", or
    also an "object", is then called itself, and so is one that takes both and keeps no memory.
    """

    def __init__(
        self,
        source: Callable[..., Any],
        wrapper: Wrapper | None = None,
        batched: bool | None = None,
        name: str | None = None,
        live: Literal["function", "object"] | None = None,
    ) -> None:
        super().__init__(name or _name_of(source), wrapper)
        self._source = source
        self._batched = batched
        self._live = live
        self._batched_by_spaces: dict[str, bool] = {}
        self._trial_rows = _TRIAL_ROWS

    def bytes_per_row(self, settings: Settings) -> int:
        if self._is_batched(self.wrapping(settings)):
            return 0
        return len(Snapshot(self._source).content)

    def code(self) -> list[object]:
        with contextlib.suppress(DoesNotFitError):  # A live function need not be copyable.
            return [*super().code(), *Snapshot(self._source).left_out]
        return super().code()

    def start(self, settings: Settings, n_rows: int, seed: int) -> Actor:
        if self._live:  # Its memory may have room for just so many rows.
            self._trial_rows = n_rows
        return super().start(settings, n_rows, seed)

    def start_inside(self, wrapping: Wrapping, n_rows: int, seed: int) -> Actor:
        if not self._is_batched(wrapping):
            snapshot = self._snapshot(wrapping.settings)
            return _EachAlone(snapshot, ActionCheck(wrapping.action_space), seed)
        if self._live:
            return _AllAtOnce(self._live_function())
        return _AllAtOnce(Copy(self._snapshot(wrapping.settings), seed))

    def copier(self, wrapping: Wrapping) -> Callable[[int], Agent] | None:
        return None if self._is_batched(wrapping) else self._snapshot(wrapping.settings).load

    def _snapshot(self, settings: Settings) -> Snapshot:
        """The callable as it is now. Any baseline that it calls must fit these settings."""
        snapshot = Snapshot(self._source)
        used = list(snapshot.left_out)
        for part in snapshot.left_out:
            used += _module_variables(part)
        for part in used:
            if isinstance(part, Baseline):
                part.check_fits(settings)
        return snapshot

    def _live_function(self) -> Callable[..., Any]:
        """A deep copy of a function is that very function, but that of an object is new."""
        return self._source if self._live == "object" else copy.deepcopy(self._source)

    def _is_batched(self, wrapping: Wrapping) -> bool:
        """A function does not declare what it takes, so copies are called and thrown away."""
        if self._batched is not None:
            return self._batched
        spaces = repr((wrapping.observation_space.shape, wrapping.action_space))
        if spaces not in self._batched_by_spaces:
            find_out = self._is_called_live if self._live else self._takes_only_batches
            with global_generators(0, module_generators([self])):
                self._batched_by_spaces[spaces] = find_out(wrapping)
        return self._batched_by_spaces[spaces]

    def _takes_only_batches(self, wrapping: Wrapping) -> bool:
        snapshot = Snapshot(self._source)
        [observation] = wrapping.first_observations(1)
        action_shape = wrapping.action_space.shape
        for_one = _try(snapshot, observation)
        if for_one == action_shape:
            return False

        for_batch = _try(snapshot, np.stack([observation] * _TRIAL_ROWS))
        if isinstance(for_batch, Exception):
            if isinstance(for_one, Exception):
                raise PolicyError(
                    f"the policy {self.name} failed on an episode's first observation "
                    f"({for_one!r}) and on a batch ({for_batch!r}); if it remembers an earlier "
                    "batch, pass a new one"
                ) from ExceptionGroup("for one observation, and for a batch", [for_one, for_batch])
            return False

        for_larger = _try(snapshot, np.stack([observation] * (_TRIAL_ROWS + 1)))
        if isinstance(for_larger, Exception):
            raise DoesNotFitError(
                f"a new copy of the policy {self.name} failed on a batch of another size "
                f"({for_larger!r}). If copies share their memory in a module's or a class's "
                "variables, keep it in an object's attributes, or write a fishworld.Policy"
            )
        if isinstance(for_one, Exception) or for_batch == (_TRIAL_ROWS, *action_shape):
            return True
        # Neither call gave an action. Playing will say what is wrong with the likelier form.
        return len(for_one) > len(action_shape)

    def _is_called_live(self, wrapping: Wrapping) -> bool:
        try:
            snapshot = Snapshot(self._source)
        except DoesNotFitError:
            return True
        observations = wrapping.first_observations(2)
        action_shape = wrapping.action_space.shape
        if _try(snapshot, observations[0]) != action_shape:
            return True  # It may fail on batches too, if its model is still to be made.
        if self._live_function() is not self._source or _remembers(snapshot, observations):
            return False
        for_batch = _try(snapshot, np.stack([observations[0]] * self._trial_rows))
        return for_batch == (self._trial_rows, *action_shape)


def _name_of(source: Callable[..., Any]) -> str:
    inner = source.func if isinstance(source, functools.partial) else source
    return str(getattr(inner, "name", getattr(inner, "__name__", type(inner).__name__)))


def _try(snapshot: Snapshot, observation: NDArray[Any]) -> Shape | Exception:
    """The shape of what a new copy returns, or what it raises."""
    try:
        return tuple(np.shape(snapshot.load(0)(observation.copy())))
    except Exception as error:
        return error


def _remembers(snapshot: Snapshot, observations: list[NDArray[Any]]) -> bool:
    """Whether these calls change a copy, or the variables that it takes from its module."""
    function = snapshot.load(0)
    before = _memory_of(function)
    for observation in observations:
        function(observation.copy())
    return _memory_of(function) != before


def _memory_of(function: Callable[..., Any]) -> bytes:
    try:
        return Snapshot((function, _module_variables(function))).content
    except DoesNotFitError:
        return Snapshot(function).content


def _module_variables(function: object) -> list[Any]:
    """The values that a plain function takes from its module."""
    if isinstance(function, FunctionType):
        with contextlib.suppress(ValueError):  # A variable of its closure has no value yet.
            return list(inspect.getclosurevars(function).globals.values())
    return []


class _EachAlone:
    """An actor that gives each row a new copy of the callable for each episode."""

    def __init__(self, snapshot: Snapshot, check: ActionCheck, seed: int) -> None:
        self._snapshot = snapshot
        self._check = check
        self._rng = np.random.default_rng(seed)
        self._copies: dict[int, Copy] = {}

    def __call__(self, batch: Batch) -> NDArray[Any]:
        actions = self._check.zeros(len(batch.active))
        is_first = batch.first.tolist()
        for row in np.flatnonzero(batch.active).tolist():
            if is_first[row] or row not in self._copies:
                self._copies[row] = Copy(self._snapshot, episode_seed(batch, row, self._rng))
            action = self._copies[row].function(batch.observations[row].copy())
            actions[row] = self._check.one(action)
        return actions


class _AllAtOnce:
    """An actor that calls one function with all the rows."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._opening: NDArray[Any] | None = None

    def __call__(self, batch: Batch) -> Any:
        observations = batch.observations.copy()
        if self._opening is None:
            self._opening = observations[batch.first.argmax()].copy()
        # A function need not know of idle rows: they look like an episode that is beginning.
        observations[~batch.active] = self._opening
        return self._function(observations)
