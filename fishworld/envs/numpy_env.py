"""The bookkeeping of `BatchedEnv`, for a game that brings only its rules."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import NDArray

from fishworld.actions import ActionCheck
from fishworld.checks import fits_in_memory
from fishworld.errors import BadValueError
from fishworld.protocols import (
    REFUSED,
    RESTART,
    SEARCH_TIME,
    BatchedEnv,
    Mask,
    Scores,
    Streams,
    Timestep,
)


class NumpyEnv(BatchedEnv):
    """Write `_reset`, `_step` and `_observe`, over arrays that begin `[env, agent]`.

    Draw all chance from `self.rngs[env]`. The number of agents, the background agents and the step
    limit are those of `GridSettings`, if the settings are such. Otherwise give them here.
    """

    info_name = "steps"

    def __init__(
        self,
        settings: Any,
        n_envs: int,
        observation_space: "spaces.Box[Any]",
        action_space: Space[Any],
        *,
        n_agents: int | None = None,
        step_limit: int | None = None,
    ) -> None:
        fits_in_memory(f"{n_envs:,} environments", n_envs * settings.bytes_per_env)
        if not isinstance(observation_space, spaces.Box):
            raise BadValueError(f"observations must be a Box, not {observation_space}")
        self.settings, self.n_envs = settings, n_envs
        self.observation_space, self.action_space = observation_space, action_space
        self.n_agents = n_agents or getattr(settings, "n_fish", 1)
        self.background = getattr(settings, "mix", ())
        self.step_limit = step_limit or getattr(settings, "step_limit", None)
        self.rngs: list[Any] = [None] * n_envs
        shape = n_envs, self.n_agents
        low, high = (
            np.stack([end] * self.n_agents)
            for end in (observation_space.low, observation_space.high)
        )
        self.state_space = spaces.Box(low, high, dtype=low.dtype)
        self._n_awaited = self.n_agents - sum(count for _, count in self.background)
        self._check = ActionCheck(action_space, self.action_help)
        self._seeds = np.zeros((n_envs, 2), np.uint64)  # A stream, and the episodes drawn from it.
        self._streams, self._returns = np.zeros(shape, np.uint64), np.zeros(shape)
        self._steps = np.zeros(shape, np.int64)
        self._active, self._shown, self._cut = np.zeros((3, *shape), np.bool_)

    @abstractmethod
    def _reset(self, env: int, options: Mapping[str, Any]) -> None:
        """Begin an episode in one environment."""

    @abstractmethod
    def _step(self, actions: NDArray[Any], active: Mask) -> tuple[NDArray[Any], Mask]:
        """Play the `active` agents' actions. Returns every agent's reward, and who has finished."""

    @abstractmethod
    def _observe(self) -> NDArray[Any]:
        """Every agent's observation. It must change nothing, and so draw no random numbers."""

    def state(self) -> NDArray[Any]:
        """Every agent's observation. A game that has more to tell also sets `state_space`."""
        return np.array(self._observe(), self.observation_space.dtype)

    def seed(self, mask: Mask, streams: Streams) -> None:
        self._seeds[mask, 0], self._seeds[mask, 1] = streams[mask], 0

    def reset(self, mask: Mask, options: Mapping[str, Any] | None = None) -> None:
        for env in np.flatnonzero(mask).tolist():
            rng = self.rngs[env] = np.random.default_rng(self._seeds[env])
            self._streams[env] = rng.bit_generator.random_raw(self.n_agents)
            self._reset(env, options or {})
        self._seeds[mask, 1] += 1
        self._steps[mask], self._returns[mask], self._cut[mask] = 0, 0, False
        self._active[mask] = self._shown[mask] = True

    def observe(self, mask: Mask, out: Timestep) -> None:
        space, rows = self.observation_space, mask.repeat(self.n_agents)
        seen = self._checked("_observe's result", self._observe(), space.shape or ())
        out.observations[rows] = seen.reshape(out.observations.shape)[rows]
        out.observations[rows & ~self._shown.ravel()] = 0
        out.infos[rows] = self._steps[mask].ravel()
        out.rewards[rows] = out.terminated[rows] = out.truncated[rows] = 0

    def step(self, actions: NDArray[Any], out: Timestep, on_done: int, reused: bool) -> int:
        over, active = ~self.running(), self.active()
        if self._check.would_refuse(self, actions, on_done):
            return REFUSED
        actions = actions.copy()
        actions[self._check.outside(actions)] = self._check.low
        paid, finished = self._step(
            actions.reshape(active.shape + self._check.shape), active.copy()
        )
        rewards = np.where(active, self._checked("_step's rewards", paid), 0.0)
        terminated = active & (self._checked("_step's finished agents", finished) > 0)
        self._steps += active
        self._returns += rewards
        truncated = active & ~terminated & (self._steps >= (self.step_limit or np.inf))
        self._active, self._shown = active & ~terminated & ~truncated, active
        self._cut |= truncated
        if on_done == RESTART:
            self.reset(over)
        self.observe(np.ones_like(over), out)
        out.rewards[:], out.terminated[:] = rewards.ravel(), terminated.ravel()
        out.truncated[:] = truncated.ravel()
        return int((terminated | truncated).sum())

    def _checked(self, what: str, values: Any, shape: tuple[int, ...] = ()) -> NDArray[Any]:
        array, wanted = np.asarray(values), (self.n_envs, self.n_agents, *shape)
        if array.shape != wanted or not np.isfinite(array).all():
            found = f"shape {array.shape}" if array.shape != wanted else "NaN or infinity"
            raise BadValueError(
                f"in {type(self).__name__}, {what} must be finite numbers in shape {wanted}, "
                f"which begins [env, agent], not {found}"
            )
        return array

    def running(self) -> Mask:
        return self._active[:, : self._n_awaited].any(axis=1)  # type: ignore[no-any-return]

    def active(self) -> Mask:
        return self._active & self.running()[:, None]  # type: ignore[no-any-return]

    def scores(self) -> Scores:
        if self.settings.game.metric == SEARCH_TIME:
            return Scores(self._steps, self._cut)
        return Scores(self._returns, np.zeros_like(self._cut))

    def policy_streams(self) -> Streams:
        return self._streams

    def wait_for_everyone(self) -> None:
        self._n_awaited = self.n_agents
