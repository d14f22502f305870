"""The bookkeeping of `BatchedEnv`, for an environment that is written in NumPy."""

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
from fishworld.settings import Settings

_FIXED = ("settings", "n_envs", "n_agents", "action_space", "rngs")


class NumpyEnv(BatchedEnv):
    """The base class of an environment in NumPy, which keeps track of episodes and scores for you.

    Write `_reset`, `_step` and `_observe`, over arrays that begin `[env, agent]`, and draw all
    random numbers from `self.rngs[env]`. If the settings extend `GridSettings`, they give the
    number of agents, the co-players and the step limit. Otherwise give those here.
    """

    info_name = "steps"

    def __init__(
        self,
        settings: Settings,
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
        self.settings = settings
        self.n_envs = n_envs
        self.observation_space = observation_space
        self.action_space = action_space
        if isinstance(settings, GridSettings):
            if n_agents not in (None, settings.n_fish):
                raise BadValueError(f"n_agents is {n_agents}, but n_fish is {settings.n_fish}")
            n_agents = settings.n_fish
            self.background = settings.mix
            step_limit = step_limit or settings.step_limit
        self.n_agents = n_agents or 1
        self.step_limit = step_limit
        self.rngs: list[Any] = [None] * n_envs
        low = np.stack([observation_space.low] * self.n_agents)
        high = np.stack([observation_space.high] * self.n_agents)
        self.state_space = spaces.Box(low, high, dtype=low.dtype)

        # Two underscores keep the bookkeeping apart from whatever a subclass names its own arrays.
        shape = n_envs, self.n_agents
        self.__waits_for_everyone = False
        self.__check = ActionCheck(action_space, self.action_help)
        self.__seeds = np.zeros((n_envs, 2), np.uint64)  # A stream, and the episodes drawn from it.
        self.__policy_streams = np.zeros(shape, np.uint64)
        self.__returns = np.zeros(shape)
        self.__steps = np.zeros(shape, np.int64)
        self.__active = np.zeros(shape, np.bool_)
        self.__shown = np.zeros(shape, np.bool_)  # The active agents, and those that just finished.
        self.__truncated = np.zeros(shape, np.bool_)

    def __setattr__(self, name: str, value: Any) -> None:
        """Refuse a subclass's attribute that would replace one that the bookkeeping needs."""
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
        """Every agent's observation. A subclass that overrides this also sets `state_space`."""
        return self.__seen()

    @cached_property
    def state_layout(self) -> Mapping[str, slice | NDArray[np.int64]]:  # type: ignore[override]
        """The parts of the last axis of `state()`. If you write your own `state`, set this too."""
        if type(self).state is not NumpyEnv.state:
            return {}
        return dict(self.layout) or {"observation": slice(None)}

    def seed(self, mask: Mask, streams: Streams) -> None:
        self.__seeds[mask, 0] = streams[mask]
        self.__seeds[mask, 1] = 0

    def reset(self, mask: Mask, options: Mapping[str, Any] | None = None) -> None:
        for env in np.flatnonzero(mask).tolist():
            rng = self.rngs[env] = np.random.default_rng(self.__seeds[env])
            self.__policy_streams[env] = rng.bit_generator.random_raw(self.n_agents)
            self._reset(env, options or {})
        self.__seeds[mask, 1] += 1
        self.__steps[mask] = 0
        self.__returns[mask] = 0
        self.__truncated[mask] = False
        self.__active[mask] = True
        self.__shown[mask] = True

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
        over = ~self.running()
        active = self.active()
        if self.__check.would_refuse(self, actions, on_done):
            return REFUSED
        actions = actions.copy()
        actions[self.__check.outside(actions)] = self.__check.low  # Inactive agents give anything.
        actions = actions.reshape(active.shape + self.__check.shape)
        rewards, finished = self.__outcome(actions, active)

        rewards = np.where(active, rewards, 0.0)
        terminated = active & finished
        self.__steps += active
        self.__returns += rewards
        truncated = active & ~terminated & (self.__steps >= (self.step_limit or np.inf))
        self.__active = active & ~terminated & ~truncated
        self.__shown = active
        self.__truncated |= truncated

        if on_done == RESTART:
            self.reset(over)
        self.observe(np.ones_like(over), out)
        out.rewards[:] = rewards.ravel()
        out.terminated[:] = terminated.ravel()
        out.truncated[:] = truncated.ravel()
        return int((terminated | truncated).sum())

    def __outcome(self, actions: NDArray[Any], active: Mask) -> tuple[NDArray[Any], Mask]:
        """What `_step` returns, checked. Numbers pass for booleans if the order is clear."""
        outcome: Any = self._step(actions, active.copy())
        if isinstance(outcome, tuple | list) and len(outcome) == 2:
            rewards = self.__checked("_step's rewards", outcome[0])
            finished = self.__checked("_step's finished agents", outcome[1])
            if finished.dtype == bool:
                return rewards, finished
            if rewards.dtype != bool and np.isin(finished, (0, 1)).all():
                return rewards, finished > 0
        raise BadValueError(
            f"in {type(self).__name__}, _step must return two arrays, in this order: "
            "the rewards, and booleans that say who has finished"
        )

    def __checked(self, what: str, values: Any, shape: tuple[int, ...] = ()) -> NDArray[Any]:
        """The values as an array, which must be finite and have this shape for each agent."""
        array = np.asarray(values)
        wanted = (self.n_envs, self.n_agents, *shape)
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
            return Scores(self.__steps, self.__truncated)
        return Scores(self.__returns, np.zeros_like(self.__truncated))

    def policy_streams(self) -> Streams:
        return self.__policy_streams

    def wait_for_everyone(self) -> None:
        self.__waits_for_everyone = True
