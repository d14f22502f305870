"""A plain callable as a policy, whose results do not depend on how it is packaged."""

import contextlib
import copy
import functools
from collections.abc import Callable, Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fishworld.actions import ActionCheck
from fishworld.errors import DoesNotFitError, PolicyError
from fishworld.policies.baseline import Baseline
from fishworld.policies.copies import Snapshot, global_generators, standing_in
from fishworld.policies.wrapped import Lens
from fishworld.protocols import RESTART, Actor, Batch, Policy

_TRIAL_ROWS = 3
_TRIAL_STEPS = 128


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

    def bytes_per_row(self, settings: Any) -> int:
        is_batched = self._is_batched(settings, Lens(settings, self._wrapper, 1), 1)
        return 0 if is_batched else len(Snapshot(self._source).content)

    def start(self, settings: Any, n_rows: int, seed: int) -> Actor:
        lens = Lens(settings, self._wrapper, n_rows)
        is_batched = self._is_batched(settings, lens, n_rows)
        if is_batched and self._live:
            own = self._source if self._live == "object" else copy.deepcopy(self._source)
            return lens.around(_AllAtOnce(own))
        snapshot = Snapshot(self._source)
        for inner in snapshot.kept.values():
            if isinstance(inner, Baseline):
                inner.check_fits(settings)
        actor: Actor = (
            _AllAtOnce(snapshot.copy(seed), is_copy=True)
            if is_batched
            else _EachAlone(snapshot, ActionCheck(lens.action_space), seed)
        )
        twins = snapshot.outside_generators(seed)
        return lens.around(functools.partial(_act_with, twins, actor) if twins else actor)

    def _is_batched(self, settings: Any, lens: Lens, n_rows: int) -> bool:
        spaces = f"{lens.space} {lens.action_space}"
        if spaces not in self._tried:
            self._tried[spaces] = self._takes_batches(settings, lens.action_space.shape, n_rows)
        return self._tried[spaces]

    def _takes_batches(self, settings: Any, shape: tuple[int, ...], n_rows: int) -> bool:
        """Found by calling copies that are then thrown away."""
        try:
            snapshot = Snapshot(self._source)
        except DoesNotFitError:
            if self._live:
                return True
            raise
        ones = self._examples(settings)
        first = next(ones)
        batch = np.stack([first] * (n_rows if self._live else _TRIAL_ROWS))
        if self._live:  # It may well fail for now, if the model that it calls is still to be made.
            takes_many = _trial(snapshot, batch) == (n_rows, *shape)
            if takes_many or _trial(snapshot, first) != shape:
                return True
        batched = self._batched
        if batched is None:
            one = _trial(snapshot, first)
            many = None if one == shape else _trial(snapshot, batch)
            if isinstance(one, Exception) and isinstance(many, Exception):
                raise PolicyError(
                    f"the policy {self.name} failed on an episode's first observation ({one!r}) "
                    f"and on a batch ({many!r}); if it remembers an earlier batch, pass a new one"
                ) from ExceptionGroup("for one observation, and for a batch", [one, many])
            # If neither gives an action, playing will say what is wrong with the likelier one.
            batched = isinstance(many, tuple) and (
                isinstance(one, Exception) or many == (_TRIAL_ROWS, *shape) or len(one) > len(shape)
            )
        seen = [first, *ones]
        self._refuse_shared_memory(
            snapshot, [np.stack([each] * _TRIAL_ROWS) for each in seen] if batched else seen
        )
        return batched

    def _examples(self, settings: Any) -> Iterator[NDArray[Any]]:
        """What the first agent sees while all act at random, episode after episode."""
        env, lens = settings.game.make_env(settings, 1), Lens(settings, self._wrapper, 1)
        out, everyone = env.new_timestep(), np.ones(1, np.bool_)
        env.seed(everyone, np.zeros(1, np.uint64))
        env.reset(everyone)
        env.observe(everyone, out)
        env.action_space.seed(0)
        lens.action_space.seed(0)
        first, check = everyone, ActionCheck(env.action_space)
        for _ in range(_TRIAL_STEPS):
            actions = [env.action_space.sample() for _ in range(env.n_agents)]
            if env.active()[0, 0]:
                batch = Batch(out.observations[:1], first, everyone)
                yield lens.show(batch).observations[0]
                actions[0] = lens.translate(np.array([lens.action_space.sample()]), batch)[0]
            first = ~env.running()
            env.step(check.many(actions, (env.n_agents,)), out, RESTART, True)

    def _refuse_shared_memory(self, snapshot: Snapshot, seen: list[NDArray[Any]]) -> None:
        """A copy must act alike whether or not another one is playing meanwhile."""

        def actions(disturbed: bool) -> list[Any]:
            function, other, played = snapshot.copy(0), snapshot.copy(0), []
            for step, observation in enumerate(seen):
                with global_generators(step), standing_in(snapshot.outside_generators(step)):
                    played.append(np.asarray(function(observation.copy())).tolist())
                    if disturbed:  # It begins an episode, and then sees a later step.
                        other(seen[-step * (step % 2)].copy())
            return played

        is_shared = False
        with contextlib.suppress(Exception):  # The moves that it is shown are not its own.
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
        with global_generators(0), standing_in(snapshot.outside_generators(0)):
            return tuple(np.shape(snapshot.copy(0)(observation.copy())))
    except Exception as error:
        return error


def _act_with(generators: list[tuple[Any, str, Any]], actor: Actor, batch: Batch) -> Any:
    with standing_in(generators):
        return actor(batch)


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
