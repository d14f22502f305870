"""Stable-Baselines3's `VecEnv` over a native vector environment."""

from collections.abc import Callable, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from fishworld.errors import BadValueError


class OneObjectVecEnv(VecEnv):
    """A `VecEnv` whose environments are all one object, `target`."""

    target: Any

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def close(self) -> None:
        pass

    def _for_each(self, value: Any, indices: VecEnvIndices) -> list[Any]:
        return [value for _ in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return self._for_each(getattr(self.target, attr_name), indices)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise NotImplementedError(f"cannot set {attr_name}: settings are fixed at construction")

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        raise NotImplementedError(f"cannot call {method_name}: the worlds are not separate objects")

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return self._for_each(False, indices)


class SB3VecEnv(OneObjectVecEnv):
    """Wraps a Gymnasium vector environment that was made with `autoreset_mode="SameStep"`."""

    def __init__(self, env: VectorEnv[Any, Any, Any]) -> None:
        if env.metadata.get("autoreset_mode") is not AutoresetMode.SAME_STEP:
            raise BadValueError(
                'Stable-Baselines3 needs autoreset_mode="SameStep", '
                f"not {env.metadata.get('autoreset_mode')}"
            )
        self.env, self.target = env, env.unwrapped
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)

    def reset(self) -> NDArray[Any]:
        if len({repr(options) for options in self._options}) > 1:
            raise BadValueError("set_options needs the same options for every world")
        observations, info = self.env.reset(seed=self._seeds, options=self._options[0])  # type: ignore[arg-type]
        self.reset_infos = _by_row(info)
        self._reset_seeds()
        self._reset_options()
        return observations  # type: ignore[no-any-return]

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self.env.step(self._actions)
        endings, last = info.pop("final_info", {}), info.pop("final_obs", None)
        ended = terminated | truncated
        for key, values in endings.items():
            info[key] = np.where(ended, values.T, info[key].T).T
        infos = _by_row({**info, "TimeLimit.truncated": truncated & ~terminated})
        for row in np.flatnonzero(ended):
            infos[row]["terminal_observation"] = last[row]
        return observations, rewards.astype(np.float32), ended, infos

    def get_images(self) -> Sequence[NDArray[Any] | None]:
        return self.env.render() or ()  # type: ignore[return-value]

    def close(self) -> None:
        self.env.close()


def _by_row(info: dict[str, Any]) -> list[dict[str, Any]]:
    (first, values), *rest = [item for item in info.items() if not item[0].startswith("_")]
    rows = [{first: value} for value in values.tolist()]
    for key, values in rest:
        for row, value in zip(rows, values.tolist(), strict=True):
            row[key] = value
    return rows


def make_vec_env(
    env_id: str = "Fishworld-v0",
    n_envs: int = 1,
    seed: int | None = None,
    wrapper: Callable[[Any], Any] | None = None,
    **settings: Any,
) -> SB3VecEnv:
    """A native `VecEnv` of any registered id, optionally through one of our wrappers."""
    env = gymnasium.make_vec(env_id, n_envs, autoreset_mode=AutoresetMode.SAME_STEP, **settings)
    result = SB3VecEnv(env if wrapper is None else wrapper(env))
    if seed is not None:
        result.seed(seed)
    return result
