"""Showing a policy the world through the wrapper that it was trained behind."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from fishworld.actions import ActionCheck
from fishworld.errors import BadTypeError, DoesNotFitError
from fishworld.protocols import Actor, Batch, Policy

Wrapper = Callable[[Any], Any]


class _Replay(gymnasium.Env[Any, Any]):
    """Gives wrappers the observation that it was handed."""

    def __init__(self, settings: Any, observation_space: Any, action_space: Any) -> None:
        self.settings, self.observation_space, self.action_space = (
            settings,
            observation_space,
            action_space,
        )
        self.observation: Any = None
        self.actions: list[Any] = []

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        super().reset(seed=seed)
        return self.observation, {}

    def step(self, action: Any) -> Any:
        self.actions.append(action)
        return self.observation, np.nan, False, False, {}  # A policy is shown no reward.


def _layers(env: Any) -> list[Any]:
    """Its wrappers, from the inside out."""
    return [*_layers(env.env), env] if isinstance(env, gymnasium.Wrapper) else []


class Lens:
    """A wrapper for each row. Ours take all rows at once, and any other is built for each."""

    def __init__(self, settings: Any, wrapper: Wrapper | None, n_rows: int) -> None:
        env = settings.game.make_env(settings, 1)
        self._spaces = settings, env.observation_space, env.action_space
        self._wrapper, self._views, self._envs = wrapper, [], None
        example = self._wrapped()
        self.space, self.action_space = example.observation_space, example.action_space
        if all("new_view" in dir(type(layer)) for layer in _layers(example)):
            self._views = [layer.new_view(n_rows) for layer in _layers(example)]
        else:
            self._envs = [self._wrapped() for _ in range(n_rows)]
            self._last: dict[int, tuple[Any, Any]] = {}

    def _wrapped(self) -> Any:
        env = _Replay(*self._spaces)
        if self._wrapper is None:
            return env
        try:
            wrapped = self._wrapper(env)
        except (AssertionError, AttributeError, TypeError) as error:
            raise BadTypeError(f"wrapper must take one Gymnasium environment: {error!r}") from error
        if not isinstance(wrapped, gymnasium.Env) or not isinstance(
            wrapped.observation_space, gymnasium.spaces.Box
        ):
            raise BadTypeError(
                f"wrapper must give an environment that observes a Box, not {wrapped!r}"
            )
        return wrapped

    def around(self, actor: Actor) -> Actor:
        return actor if self._wrapper is None else _Behind(self, actor)

    def show(self, batch: Batch) -> Batch:
        rows = np.flatnonzero(batch.active)
        shown = np.zeros((len(batch.active), *self.space.shape), self.space.dtype)
        if self._envs is None:
            seen = batch.observations[rows]
            for view in self._views:
                seen = view(seen, rows)
            shown[rows] = seen
        else:
            for row in rows.tolist():
                shown[row] = self._replay(self._envs[row], row, batch)
        return batch._replace(observations=shown)

    def _replay(self, env: Any, row: int, batch: Batch) -> Any:
        env.unwrapped.observation = batch.observations[row].copy()
        if batch.first[row] or row not in self._last:
            return env.reset(seed=None if batch.streams is None else int(batch.streams[row]))[0]
        chosen, played = self._last[row]
        env.unwrapped.actions = []
        observation = env.step(chosen)[0]
        if not np.array_equal(env.unwrapped.actions, [played]):
            raise DoesNotFitError(
                f"{env} changes or repeats actions in step(); only an ActionWrapper may"
            )
        return observation

    def translate(self, actions: NDArray[Any], batch: Batch) -> NDArray[Any]:
        """The world's own actions, for those that the policy chose."""
        rows, inner = np.flatnonzero(batch.active), self._spaces[2]
        played = np.zeros((len(actions), *inner.shape), inner.dtype)
        if self._envs is None:
            chosen = actions[rows]
            for view in reversed(self._views):
                chosen = view.actions(chosen, rows)
            played[rows] = chosen
            return played
        for row in rows.tolist():
            action = actions[row]
            for layer in reversed(_layers(self._envs[row])):
                action = layer.action(action) if "action" in dir(type(layer)) else action
            played[row] = action
            self._last[row] = actions[row], played[row]
        return played


class _Behind:
    def __init__(self, lens: Lens, actor: Actor) -> None:
        self._lens, self._actor, self._check = lens, actor, ActionCheck(lens.action_space)

    def __call__(self, batch: Batch) -> NDArray[Any]:
        actions = self._check.many(self._actor(self._lens.show(batch)), batch.active.shape)
        for row in np.flatnonzero(self._check.outside(actions) & batch.active):
            self._check.refuse(actions[row], "the agent")
        return self._lens.translate(actions, batch)


class Wrapped(Policy):
    """A `Policy` behind a wrapper."""

    def __init__(self, policy: Policy, wrapper: Wrapper) -> None:
        self._policy, self._wrapper = policy, wrapper

    @property
    def name(self) -> str:
        return self._policy.name

    def start(self, settings: Any, n_rows: int, seed: int) -> Actor:
        lens = Lens(settings, self._wrapper, n_rows)
        return lens.around(self._policy.start(settings, n_rows, seed))
