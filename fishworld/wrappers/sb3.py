"""Stable-Baselines3's `VecEnv` over a native vector environment."""

import itertools
import time
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from numpy.typing import NDArray
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from fishworld.errors import BadValueError

_TIMED_OUT = "TimeLimit.truncated"


class OneObjectVecEnv(VecEnv):
    """A `VecEnv` whose environments are all one object, `target`."""

    target: Any

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def close(self) -> None:
        pass

    def _for_each(self, value: Any = None, indices: VecEnvIndices = None) -> list[Any]:
        return [value for _ in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        holder = self if attr_name in ("observation_space", "action_space") else self.target
        return self._for_each(getattr(holder, attr_name), indices)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise NotImplementedError(f"cannot set {attr_name}: settings are fixed at construction")

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name == "get_wrapper_attr":
            return self.get_attr(*args, indices=indices)  # type: ignore[misc]
        raise NotImplementedError(f"cannot call {method_name}: the environments are one object")

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return self._for_each(False, indices)


class SB3VecEnv(OneObjectVecEnv):
    """Wraps a Gymnasium vector environment that was made with `autoreset_mode="SameStep"`.

    It reports each episode's return and length as Stable-Baselines3's `Monitor` does.
    """

    def __init__(self, env: VectorEnv[Any, Any, Any]) -> None:
        if env.metadata.get("autoreset_mode") is not AutoresetMode.SAME_STEP:
            raise BadValueError(
                'Stable-Baselines3 needs autoreset_mode="SameStep", '
                f"not {env.metadata.get('autoreset_mode')}"
            )
        if not getattr(env.unwrapped, "copy", True):
            raise BadValueError(
                "Stable-Baselines3 stores an observation after the next step, so it needs copy=True"
            )
        self.env = env
        self.target = env.unwrapped
        self._returns = np.zeros(env.num_envs)
        self._n_steps = 0
        self._began = np.zeros(env.num_envs, np.int64)
        """The value of `_n_steps` when each environment's episode began."""
        self._made_at = time.time()
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)

    def reset(self) -> NDArray[Any]:
        if len({repr(options) for options in self._options}) > 1:
            raise BadValueError("set_options needs the same options for every environment")
        observations, info = self.env.reset(seed=self._seeds, options=self._options[0])  # type: ignore[arg-type]
        self.reset_infos = _by_row(info, np.arange(self.num_envs))
        self._returns[:] = 0
        self._began[:] = self._n_steps
        self._reset_seeds()
        self._reset_options()
        return observations  # type: ignore[no-any-return]

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self.env.step(self._actions)
        self._returns += rewards
        self._n_steps += 1
        final_infos = info.pop("final_info", {})
        final_observations = info.pop("final_obs", None)
        infos = _step_infos(info, self.num_envs)
        ended = terminated | truncated
        (rows,) = ended.nonzero()
        if not len(rows):
            return observations, rewards.astype(np.float32), ended, infos
        seconds = round(time.time() - self._made_at, 6)
        for row, ending in zip(rows.tolist(), _by_row(final_infos, rows), strict=True):
            self.reset_infos[row] = beginning = infos[row]
            del beginning[_TIMED_OUT]
            total = self._returns.item(row)
            length = self._n_steps - self._began.item(row)
            self._returns[row] = 0
            self._began[row] = self._n_steps
            infos[row] = {
                **beginning,
                **ending,
                "episode": {"r": round(total, 6), "l": length, "t": seconds},
                _TIMED_OUT: not terminated[row],
                "terminal_observation": final_observations[row],
            }
        return observations, rewards.astype(np.float32), ended, infos

    def get_images(self) -> Sequence[NDArray[Any] | None]:
        return self.env_method("render") if self.render_mode == "rgb_array" else self._for_each()

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name == "render":
            frames = self.env.render() or self._for_each()
            return [frames[row] for row in self._get_indices(indices)]
        return super().env_method(method_name, *args, indices=indices, **kwargs)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return self._for_each(wrapper_class is Monitor, indices)

    def close(self) -> None:
        self.env.close()


def _step_infos(info: dict[str, Any], n_envs: int) -> list[dict[str, Any]]:
    """Each environment's info, as a dictionary.

    Making these takes as long as a step, so the usual case, one number for each, has a short cut.
    """
    keys = [key for key in info if not key.startswith("_")]
    if len(keys) == 1:
        [key] = keys
        column = info[key]
        has_all_rows = np.count_nonzero(info.get(f"_{key}", False)) == n_envs
        if has_all_rows and isinstance(column, np.ndarray) and column.ndim == 1:
            return [{key: value, _TIMED_OUT: False} for value in column.tolist()]
    return [each | {_TIMED_OUT: False} for each in _by_row(info, np.arange(n_envs))]


def _by_row(info: dict[str, Any], rows: NDArray[np.int64]) -> list[dict[str, Any]]:
    """A dictionary for each of `rows`, from Gymnasium's columns and their `_key` masks."""
    result: list[dict[str, Any]] = [{} for _ in range(len(rows))]
    for key, column in info.items():
        if key.startswith("_"):
            continue
        if isinstance(column, dict):
            values: Any = _by_row(column, rows)
        else:
            values = column[rows].tolist() if column.ndim == 1 else column[rows]
        pairs: Any = zip(result, values, strict=True)
        if f"_{key}" in info:
            pairs = itertools.compress(pairs, info[f"_{key}"][rows].tolist())
        for each, value in pairs:
            each[key] = value
    return result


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
