"""Any game as a native Gymnasium vector environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from fishworld.checks import one_of
from fishworld.envs.adapter import Adapter
from fishworld.envs.making import from_keywords
from fishworld.errors import BadValueError
from fishworld.protocols import REFUSE, REFUSED, RESTART, Mask, Timestep
from fishworld.registry import DEFAULT_ID
from fishworld.rendering.display import render_metadata

Info = dict[str, Any]
Step = tuple[NDArray[Any], NDArray[np.float64], Mask, Mask, Info]


class FishworldVectorEnv(Adapter, VectorEnv[Any, Any, Any]):
    """`num_envs` of `FishworldEnv` in one call. It equals `SyncVectorEnv` over them."""

    metadata = render_metadata()
    closed = True  # Gymnasium 1.2 closes what it deletes, even if the constructor refused it.

    def __init__(
        self,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        *,
        env: str = DEFAULT_ID,
        dtype: Any = None,
        **settings: Any,
    ) -> None:
        modes = [mode.value for mode in AutoresetMode]
        mode = one_of("autoreset_mode", getattr(autoreset_mode, "value", autoreset_mode), modes)
        self.autoreset_mode = AutoresetMode(mode)
        self._same_step = self.autoreset_mode is AutoresetMode.SAME_STEP
        batch = from_keywords(env, num_envs, settings, many=False)
        on_done = RESTART if self.autoreset_mode is AutoresetMode.NEXT_STEP else REFUSE
        super().__init__(batch, on_done, render_mode, dtype)
        self.num_envs = batch.n_envs
        self.single_observation_space = self._space(batch.observation_space)
        self.single_action_space = batch.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(batch.action_space, self.num_envs)
        self.metadata = render_metadata(self.settings) | {"autoreset_mode": self.autoreset_mode}
        self.closed = False

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[NDArray[Any], Info]:
        options = dict(options or {})
        mask = self._checked_mask("reset_mask", options.pop("reset_mask", self._everyone))
        if not self._started and not mask.all():
            raise ResetNeeded("reset every world once before using reset_mask")
        is_list = isinstance(seed, list | tuple | np.ndarray)
        if is_list and np.shape(seed) != mask.shape:  # type: ignore[arg-type]
            raise BadValueError(f"a list of seeds must hold {self.num_envs}, not {np.size(seed)}")  # type: ignore[arg-type]
        out = self._env.new_timestep()
        if not mask.all():
            self._env.observe(~mask, out)
        self._reset(mask, seed, options, out)
        if seed is not None and not is_list:
            VectorEnv.reset(self, seed=int(seed))  # type: ignore[arg-type]
        return np.asarray(out.observations, self._dtype), self._info(out.infos * mask, mask)

    def step(self, actions: Any) -> Step:
        env = self._env
        self._require_reset()
        rows, out = self._check.many(actions, (self.num_envs,)), env.new_timestep()
        first = None if self._display is None else ~env.running()
        n_finished = env.step(rows, out, self._on_done, False)
        if n_finished == REFUSED:
            self._check.explain(env, rows, self._on_done)
        self._show(out, first)
        if n_finished and self._same_step:
            return self._restart(out)
        observations, rewards, terminated, truncated, infos = out
        info = self._info(infos, self._everyone)
        return np.asarray(observations, self._dtype), rewards, terminated, truncated, info

    def _restart(self, out: Timestep) -> Step:
        """Begin the next episodes at once, and put the ends of the last in the info."""
        rewards, terminated, truncated = (
            out.rewards.copy(),
            out.terminated.copy(),
            out.truncated.copy(),
        )
        ended, endings = terminated | truncated, {}
        if ended.any():
            final = np.full(self.num_envs, None, object)
            last = np.asarray(out.observations[ended], self._dtype)
            for row, observation in zip(ended.nonzero()[0], last, strict=True):
                final[row] = observation
            endings = {"final_obs": final, "_final_obs": ended, "_final_info": ended.copy()}
            endings["final_info"] = self._info(out.infos * ended, ended)
            self._reset(ended, None, None, out)
        info = self._info(out.infos, self._everyone) | endings
        return np.asarray(out.observations, self._dtype), rewards, terminated, truncated, info

    def _info(self, values: NDArray[Any], mask: Mask) -> Info:
        return {self._env.info_name: values, f"_{self._env.info_name}": mask.copy()}

    def render(self) -> Any:
        """One frame or text for each world. A window shows the first world only."""
        return self._render(range(self.num_envs))

    def close(self, **kwargs: Any) -> None:
        if not self.closed:
            Adapter.close(self)
        self.closed = True
