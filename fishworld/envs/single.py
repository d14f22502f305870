"""Any registered environment with Gymnasium's interface, for one agent."""

import sys
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from fishworld.envs.adapter import Adapter
from fishworld.envs.making import MAX_STEP_LIMIT, from_keywords
from fishworld.errors import BadValueError
from fishworld.protocols import REFUSE, REFUSED, BatchedEnv
from fishworld.registry import DEFAULT_ID
from fishworld.rendering.display import render_metadata


class FishworldEnv(Adapter, gymnasium.Env[Any, Any]):
    """One agent in the environment `env`. Other keywords are its settings."""

    metadata = render_metadata()
    _VIEWS = ("_step", "_views")

    def __init__(
        self,
        render_mode: str | None = None,
        *,
        env: str = DEFAULT_ID,
        dtype: Any = None,
        **settings: Any,
    ) -> None:
        self._given_limit = settings.get("max_steps")
        self._take_over(from_keywords(env, 1, settings, many=False), render_mode, dtype)

    def _take_over(self, batch: BatchedEnv, render_mode: str | None, dtype: Any) -> None:
        """Become the interface of a batch of one environment."""
        self._spec: EnvSpec | None = None
        super().__init__(batch, REFUSE, render_mode, dtype)
        self.metadata = render_metadata(self.settings)
        self.observation_space = self._space(batch.observation_space)
        self.action_space = batch.action_space

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        """`gym.make` sets it just before it adds a `TimeLimit`, which ours must not forestall.

        That limit can be read only from the caller's frame: Gymnasium passes it to no environment,
        and its one later hook, `additional_wrappers`, would rule out `make_vec`.
        """
        self._spec = spec
        caller = sys._getframe(1)
        if caller.f_code is not gymnasium.make.__code__:
            return
        call = caller.f_locals
        if call["env"] is self:  # The limit of a wrapper that someone registered is its own.
            self._last_for(call["max_episode_steps"] or call["env_spec"].max_episode_steps or 0)

    def _last_for(self, n_steps: int) -> None:
        """Let episodes last for at least so many steps."""
        if self._env.step_limit and n_steps > self._env.step_limit:
            if self._given_limit is not None:
                raise BadValueError(
                    f"max_steps ({self._given_limit}) and max_episode_steps ({n_steps}) disagree, "
                    "but they are names for one setting"
                )
            self._env.step_limit = min(n_steps, MAX_STEP_LIMIT)
            self._make_views()

    def _make_views(self) -> None:
        super()._make_views()
        # A memoryview gives plain Python numbers, several times faster than NumPy's indexing.
        actions = self._actions.data if self._check.is_discrete else self._actions
        numbers = (array.data for array in self._out[1:])
        self._views: Any = actions, self._out.observations[0], *numbers, self._env.info_name

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._reset(self._everyone, seed, options, self._out)
        if seed is not None:
            super().reset(seed=int(seed))
        observation = self._out.observations[0].astype(self.observation_space.dtype)
        return observation, {self._env.info_name: self._out.infos.item()}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        actions, observation, rewards, terminated, truncated, infos, info_name = self._views
        actions[0] = self._check.one(action)
        if self._step() == REFUSED:
            self._check.explain(self._env, self._actions, REFUSE)
        self.n_world_steps += 1
        if self._display is not None:
            self._show(self._out)
        observation = observation.astype(self._dtype) if self._dtype else observation.copy()
        return observation, rewards[0], terminated[0], truncated[0], {info_name: infos[0]}

    def render(self) -> Any:
        return self._render(0)
