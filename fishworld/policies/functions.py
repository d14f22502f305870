"""A plain callable as a policy, whose results do not depend on how it is packaged."""

import copy
import functools
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fishworld.actions import ActionCheck
from fishworld.errors import DoesNotFitError, PolicyError
from fishworld.policies.audit import Agents, Tapes, global_generators
from fishworld.policies.baseline import Baseline
from fishworld.policies.copies import Original
from fishworld.policies.wrapped import Lens, Wrapper, Wrapping
from fishworld.protocols import Actor, Batch, Policy

_TRIAL_ROWS = 3


class FunctionPolicy(Policy):
    """Each agent gets a new copy for each episode or, if it takes only batches, all share one.

    With `live`, such a function (or object too) is itself called, and so is one that takes both
    and keeps no memory.
    """

    def __init__(
        self,
        source: Callable[..., Any],
        wrapper: Wrapper | None = None,
        batched: bool | None = None,
        name: str | None = None,
        live: Literal["function", "object"] | None = None,
    ) -> None:
        inner = source.func if isinstance(source, functools.partial) else source
        self.name = name or str(
            getattr(inner, "name", getattr(inner, "__name__", type(inner).__name__))
        )
        self._source, self._batched, self._live = source, batched, live
        self._wrapping, self._tapes = Wrapping(wrapper, self.name), Tapes(f"the policy {self.name}")
        self._tried: dict[str, bool] = {}

    def bytes_per_row(self, settings: Any) -> int:
        is_batched = self._is_batched(Lens(settings, self._wrapping), 1)
        return 0 if is_batched else len(Original(self._source).pickled.content)

    def start(self, settings: Any, n_rows: int, seed: int) -> Actor:
        lens = Lens(settings, self._wrapping)
        is_batched = self._is_batched(lens, n_rows)
        if is_batched and self._live:
            return _AllAtOnce(self._living())
        original = Original(self._source)
        for inner in (*original.pickled.kept.values(), *original.generators.values()):
            if isinstance(inner, Baseline):
                inner.check_fits(settings)
        if is_batched:
            return lens.around(_AllAtOnce(original.copy(seed)), n_rows, seed, in_step=True)
        agents = Agents(original.copy, self._tapes, n_rows, seed)
        return lens.around(_EachAlone(agents, ActionCheck(lens.action_space)), n_rows, seed)

    def _is_batched(self, lens: Lens, n_rows: int) -> bool:
        spaces = f"{lens.space} {lens.action_space}"
        if self._batched is None and spaces not in self._tried:
            self._tried[spaces] = self._takes_batches(lens, n_rows if self._live else _TRIAL_ROWS)
        return self._tried.get(spaces, bool(self._batched))

    def _takes_batches(self, lens: Lens, n_rows: int) -> bool:
        """A function does not declare what it takes, so copies are called and thrown away."""
        try:
            original = Original(self._source)
        except DoesNotFitError:
            if self._live:
                return True
            raise
        shape, seen = lens.action_space.shape, lens.opening(2 if self._live else 1)
        one = _trial(original, seen[0])
        follows_updates = self._live and self._living() is self._source
        if one == shape and not (follows_updates and _forgets(original, seen)):
            return False
        many = _trial(original, np.stack([seen[0]] * n_rows))
        if self._live:  # It may well fail for now, if the model that it calls is still to be made.
            return many == (n_rows, *shape) or one != shape
        if isinstance(one, Exception) and isinstance(many, Exception):
            raise PolicyError(
                f"the policy {self.name} failed on an episode's first observation ({one!r}) "
                f"and on a batch ({many!r}); if it remembers an earlier batch, pass a new one"
            ) from ExceptionGroup("for one observation, and for a batch", [one, many])
        # If neither gives an action, playing will say what is wrong with the likelier one.
        return isinstance(many, tuple) and (
            isinstance(one, Exception) or many == (n_rows, *shape) or len(one) > len(shape)
        )

    def _living(self) -> Callable[..., Any]:
        """A deep copy of a function is that function."""
        return self._source if self._live == "object" else copy.deepcopy(self._source)


def _trial(original: Original, observation: NDArray[Any]) -> tuple[int, ...] | Exception:
    """The shape of what a copy returns, or what it raises."""
    try:
        with global_generators(0):
            return tuple(np.shape(original.copy(0)(observation.copy())))
    except Exception as error:
        return error


def _forgets(original: Original, seen: list[NDArray[Any]]) -> bool:
    """Whether being called leaves a copy as it was.

    This is a guess from two steps. It stays because self-play must call the function itself, to
    follow its updates, and no replay can check one whose weights are learning.
    """
    function = original.copy(0)
    before = function.memory().content
    with global_generators(0):
        for observation in seen:
            function(observation.copy())
    return function.memory().content == before


class _EachAlone:
    def __init__(self, agents: Agents, check: ActionCheck) -> None:
        self._agents, self._check = agents, check

    def __call__(self, batch: Batch) -> NDArray[Any]:
        self._agents.renew(batch)
        copies, checked = self._agents.in_row, self._check.one
        actions = self._check.zeros(len(batch.active))
        for row in np.flatnonzero(batch.active).tolist():
            actions[row] = checked(copies[row](batch.observations[row].copy()))
        return actions


class _AllAtOnce:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._idle: NDArray[Any] | None = None

    def __call__(self, batch: Batch) -> Any:
        rows = batch.observations.copy()
        if self._idle is None:
            self._idle = rows[batch.first.argmax()].copy()
        # A function need not know of idle rows: they look like an episode that is beginning.
        rows[~batch.active] = self._idle
        return self._function(rows)
