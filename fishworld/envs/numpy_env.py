"""The bookkeeping of `BatchedEnv`, for a game that brings only its rules."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import NDArray

from fishworld.actions import ActionCheck
from fishworld.checks import fits_in_memory
from fishworld.errors import BadValueError
from fishworld.grid.settings import GridSettings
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

_FIXED = ("settings", "n_envs", "n_agents", "action_space", "rngs")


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
        if isinstance(settings, GridSettings):
            if n_agents not in (None, settings.n_fish):
                raise BadValueError(f"n_agents is {n_agents}, but n_fish is {settings.n_fish}")
            n_agents, self.background = settings.n_fish, settings.mix
            step_limit = step_limit or settings.step_limit
        self.n_agents, self.step_limit = n_agents or 1, step_limit
        self.rngs: list[Any] = [None] * n_envs
        shape = n_envs, self.n_agents
        low, high = (
            np.stack([end] * self.n_agents)
            for end in (observation_space.low, observation_space.high)
        )
        self.state_space = spaces.Box(low, high, dtype=low.dtype)
        # Two underscores keep the bookkeeping apart from whatever a game names its own arrays.
        self.__waits_for_everyone = False
        self.__check = ActionCheck(action_space, self.action_help)
        self.__seeds = np.zeros((n_envs, 2), np.uint64)  # A stream, and the episodes drawn from it.
        self.__streams, self.__returns = np.zeros(shape, np.uint64), np.zeros(shape)
        self.__steps = np.zeros(shape, np.int64)
        self.__active, self.__shown, self.__cut = np.zeros((3, *shape), np.bool_)

    def __setattr__(self, name: str, value: Any) -> None:
        held = vars(self).get(name, value)
        if name in _FIXED and held is not value and np.any(held != value):
            raise BadValueError(
                f"{type(self).__name__} overwrites self.{name}, which NumpyEnv.__init__ sets; "
                "pass it there or, if it is something of your own, rename it"
            )
        super().__setattr__(name, value)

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
        return self.__seen()

    @cached_property
    def state_layout(self) -> Mapping[str, slice | NDArray[np.int64]]:  # type: ignore[override]
        """The parts of the last axis of `state()`. If you write your own `state`, set this too."""
        if type(self).state is not NumpyEnv.state:
            return {}
        return dict(self.layout) or {"observation": slice(None)}

    def seed(self, mask: Mask, streams: Streams) -> None:
        self.__seeds[mask, 0], self.__seeds[mask, 1] = streams[mask], 0

    def reset(self, mask: Mask, options: Mapping[str, Any] | None = None) -> None:
        for env in np.flatnonzero(mask).tolist():
            rng = self.rngs[env] = np.random.default_rng(self.__seeds[env])
            self.__streams[env] = rng.bit_generator.random_raw(self.n_agents)
            self._reset(env, options or {})
        self.__seeds[mask, 1] += 1
        self.__steps[mask], self.__returns[mask], self.__cut[mask] = 0, 0, False
        self.__active[mask] = self.__shown[mask] = True

    def observe(self, mask: Mask, out: Timestep) -> None:
        rows = mask.repeat(self.n_agents)
        out.observations[rows] = self.__seen().reshape(out.observations.shape)[rows]
        out.observations[rows & ~self.__shown.ravel()] = 0
        out.infos[rows] = self.__steps[mask].ravel()
        out.rewards[rows] = out.terminated[rows] = out.truncated[rows] = 0

    def __seen(self) -> NDArray[Any]:
        """The observations in their space's type, which may round a fraction and do no more."""
        space = self.observation_space
        given = self.__checked("_observe's result", self._observe(), space.shape or ())
        with np.errstate(over="ignore", invalid="ignore"):
            seen = given.astype(space.dtype)
        is_rounded = given.dtype.kind == seen.dtype.kind == "f"
        changed = (np.isinf(seen) if is_rounded else seen != given)[self.__shown]
        if changed.any():
            raise BadValueError(
                f"in {type(self).__name__}, _observe gave {given[self.__shown][changed][0]}, which "
                f"its space's {space.dtype} cannot hold; change the value or the space"
            )
        return seen

    def step(self, actions: NDArray[Any], out: Timestep, on_done: int, reused: bool) -> int:
        over, active = ~self.running(), self.active()
        if self.__check.would_refuse(self, actions, on_done):
            return REFUSED
        actions = actions.copy()
        actions[self.__check.outside(actions)] = self.__check.low
        paid, finished = self.__outcome(actions.reshape(active.shape + self.__check.shape), active)
        rewards, terminated = np.where(active, paid, 0.0), active & finished
        self.__steps += active
        self.__returns += rewards
        truncated = active & ~terminated & (self.__steps >= (self.step_limit or np.inf))
        self.__active, self.__shown = active & ~terminated & ~truncated, active
        self.__cut |= truncated
        if on_done == RESTART:
            self.reset(over)
        self.observe(np.ones_like(over), out)
        out.rewards[:], out.terminated[:] = rewards.ravel(), terminated.ravel()
        out.truncated[:] = truncated.ravel()
        return int((terminated | truncated).sum())

    def __outcome(self, actions: NDArray[Any], active: Mask) -> tuple[NDArray[Any], Mask]:
        outcome: Any = self._step(actions, active.copy())
        if isinstance(outcome, tuple | list) and len(outcome) == 2:
            paid = self.__checked("_step's rewards", outcome[0])
            finished = self.__checked("_step's finished agents", outcome[1])
            if finished.dtype == bool or (paid.dtype != bool and np.isin(finished, (0, 1)).all()):
                return paid, finished > 0
        raise BadValueError(
            f"in {type(self).__name__}, _step must return two arrays, in this order: "
            "the rewards, and booleans that say who has finished"
        )

    def __checked(self, what: str, values: Any, shape: tuple[int, ...] = ()) -> NDArray[Any]:
        array, wanted = np.asarray(values), (self.n_envs, self.n_agents, *shape)
        if array.shape != wanted or not np.isfinite(array).all():
            found = f"shape {array.shape}" if array.shape != wanted else "NaN or infinity"
            raise BadValueError(
                f"in {type(self).__name__}, {what} must be finite numbers in shape {wanted}, "
                f"which begins [env, agent], not {found}"
            )
        return array

    def running(self) -> Mask:
        n_ignored = 0 if self.__waits_for_everyone else sum(count for _, count in self.background)
        return self.__active[:, : self.n_agents - n_ignored].any(axis=1)  # type: ignore[return-value]

    def active(self) -> Mask:
        return self.__active & self.running()[:, None]

    def scores(self) -> Scores:
        if self.settings.game.metric == SEARCH_TIME:
            return Scores(self.__steps, self.__cut)
        return Scores(self.__returns, np.zeros_like(self.__cut))

    def policy_streams(self) -> Streams:
        return self.__streams

    def wait_for_everyone(self) -> None:
        self.__waits_for_everyone = True
