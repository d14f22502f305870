"""A plain callable as a policy, whose results do not depend on how it is packaged."""

import contextlib
import copy
import functools
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fishworld.actions import ActionCheck
from fishworld.errors import DoesNotFitError, PolicyError
from fishworld.policies.copies import Snapshot, global_generators
from fishworld.policies.wrapped import Lens
from fishworld.protocols import SKIP, Actor, Batch, Policy

_TRIAL_ROWS = 3
_TRIAL_STEPS = 64


class FunctionPolicy(Policy):
    """Each agent gets a new copy for each episode or, if it takes only batches, all share one.

    With `live`, a batch is tried first, and such a function (or object too) is itself called.
    """

    def __init__(
        self,
        source: Callable[..., Any],
        wrapper: Callable[[Any], Any] | None = None,
        batched: bool | None = None,
        name: str | None = None,
        live: Literal["function", "object"] | None = None,
    ) -> None:
        self._source, self._wrapper, self._batched, self._live = source, wrapper, batched, live
        inner = source.func if isinstance(source, functools.partial) else source
        self._name = name or str(
            getattr(inner, "name", getattr(inner, "__name__", type(inner).__name__))
        )
        self._tried: dict[str, bool] = {}

    @property
    def name(self) -> str:
        return self._name

    @property
    def bytes_per_row(self) -> int:  # type: ignore[override]
        return 0 if self._batched else len(Snapshot(self._source).content)

    def start(self, settings: Any, n_rows: int, seed: int) -> Actor:
        lens = Lens(settings, self._wrapper, n_rows)
        check, spaces = ActionCheck(lens.action_space), f"{lens.space} {lens.action_space}"
        if spaces not in self._tried:
            self._tried[spaces] = self._takes_batches(settings, check.shape, n_rows)
        if not self._tried[spaces]:
            return lens.around(_EachAlone(Snapshot(self._source), check, seed))
        if self._live:
            own = self._source if self._live == "object" else copy.deepcopy(self._source)
            return lens.around(_AllAtOnce(own))
        return lens.around(_AllAtOnce(Snapshot(self._source).copy(seed), is_copy=True))

    def _takes_batches(self, settings: Any, shape: tuple[int, ...], n_rows: int) -> bool:
        """Found by calling copies that are then thrown away."""
        try:
            snapshot = Snapshot(self._source)
        except DoesNotFitError:
            if self._live:
                return True
            raise
        ones = self._examples(settings)
        batches = [np.stack([one] * (n_rows if self._live else _TRIAL_ROWS)) for one in ones]
        if self._live:  # It may well fail for now, if the model that it calls is still to be made.
            takes_many = _trial(snapshot, batches[0]) == (n_rows, *shape)
            if takes_many or _trial(snapshot, ones[0]) != shape:
                return True
        batched = self._batched
        if batched is None:
            one = _trial(snapshot, ones[0])
            many = None if one == shape else _trial(snapshot, batches[0])
            if isinstance(one, Exception) and isinstance(many, Exception):
                raise PolicyError(
                    f"the policy {self.name} failed on an episode's first observation ({one!r}) "
                    f"and on a batch ({many!r}); if it remembers an earlier batch, pass a new one"
                ) from ExceptionGroup("for one observation, and for a batch", [one, many])
            # If neither gives an action, playing will say what is wrong with the likelier one.
            batched = isinstance(many, tuple) and (
                isinstance(one, Exception) or many == (_TRIAL_ROWS, *shape) or len(one) > len(shape)
            )
        self._refuse_shared_memory(snapshot, *(batches if batched else ones))
        return batched

    def _examples(self, settings: Any) -> list[NDArray[Any]]:
        """An episode's first observation and its second."""
        env, lens = settings.game.make_env(settings, 1), Lens(settings, self._wrapper, 1)
        out, everyone, examples = env.new_timestep(), np.ones(1, np.bool_), []
        check = ActionCheck(env.action_space)
        env.seed(everyone, np.zeros(1, np.uint64))
        env.reset(everyone)
        env.observe(everyone, out)
        for first in (everyone, ~everyone):
            examples.append(
                lens.show(Batch(out.observations[:1], first, everyone)).observations[0].copy()
            )
            env.step(check.zeros(env.n_agents) + check.low.astype(check.dtype), out, SKIP, True)
        return examples

    def _refuse_shared_memory(self, snapshot: Snapshot, first: Any, second: Any) -> None:
        """A copy must act alike whether or not another one is beginning an episode meanwhile."""

        def actions(disturbed: bool) -> list[Any]:
            function, played = snapshot.copy(0), []
            other = snapshot.copy(0)
            for step in range(_TRIAL_STEPS):
                with global_generators(step):
                    played.append(np.asarray(function((second if step else first).copy())).tolist())
                    if disturbed:
                        other(first.copy())
            return played

        is_shared = False
        with contextlib.suppress(Exception):  # These observations are no real episode.
            alone = actions(False)
            is_shared = actions(True) != alone and actions(False) == alone
        if is_shared:
            raise DoesNotFitError(
                f"copies of the policy {self.name} share their memory, through a module's or a "
                "class's variable; keep it in an object's attributes, or write a fishworld.Policy"
            )


def _trial(snapshot: Snapshot, observation: NDArray[Any]) -> tuple[int, ...] | Exception:
    """The shape of what a copy returns, or what it raises."""
    try:
        with global_generators(0):
            return tuple(np.shape(snapshot.copy(0)(observation.copy())))
    except Exception as error:
        return error


class _EachAlone:
    def __init__(self, snapshot: Snapshot, check: ActionCheck, seed: int) -> None:
        self._snapshot, self._check, self._rng = snapshot, check, np.random.default_rng(seed)
        self._copies: dict[int, Callable[..., Any]] = {}

    def __call__(self, batch: Batch) -> NDArray[Any]:
        actions, copies, checked = (
            self._check.zeros(len(batch.active)),
            self._copies,
            self._check.one,
        )
        for row in np.flatnonzero(batch.active).tolist():
            if batch.first[row] or row not in copies:
                seed = self._rng.integers(2**63) if batch.streams is None else batch.streams[row]
                copies[row] = self._snapshot.copy(int(seed))
            actions[row] = checked(copies[row](batch.observations[row].copy()))
        return actions

    def __deepcopy__(self, memo: object) -> "_EachAlone":
        twin = copy.copy(self)
        twin._copies, twin._rng = Snapshot((self._copies, self._rng)).copy()
        return twin


class _AllAtOnce:
    def __init__(self, function: Callable[..., Any], is_copy: bool = False) -> None:
        self._function, self._is_copy = function, is_copy
        self._idle: NDArray[Any] | None = None

    def __call__(self, batch: Batch) -> Any:
        rows = batch.observations.copy()
        if self._idle is None:
            self._idle = rows[batch.first.argmax()].copy()
        # A function need not know of idle rows: they look like an episode that is beginning.
        rows[~batch.active] = self._idle
        return self._function(rows)

    def __deepcopy__(self, memo: dict[int, Any]) -> "_AllAtOnce":
        twin = copy.copy(self)
        twin._function = (
            Snapshot(self._function).copy()
            if self._is_copy
            else copy.deepcopy(self._function, memo)
        )
        return twin
