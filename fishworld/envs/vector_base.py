"""Gymnasium's vector protocol (seeds, masks, autoreset), once for both games."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from fishworld.checks import seed_or_entropy
from fishworld.errors import BadValueError
from fishworld.kernels.streams import environment_streams

Mask = NDArray[np.bool_]
Info = dict[str, Any]
Step = tuple[NDArray[Any], NDArray[np.float64], Mask, Mask, Info]

_NEXT_STEP, _SAME_STEP = AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP  # Slow to look up.


class NativeVectorEnv(VectorEnv[NDArray[Any], NDArray[Any], NDArray[Any]], ABC):
    """A batch of compiled worlds that equals `SyncVectorEnv` over single ones, step for step.

    Subclasses check `num_envs` and allocate their state before calling this constructor.
    """

    closed = True  # Gymnasium 1.2 closes what it deletes, even if the constructor refused it.

    def __init__(
        self,
        num_envs: int,
        observation_space: Space[Any],
        action_space: Space[Any],
        autoreset_mode: AutoresetMode | str,
    ) -> None:
        modes = [mode.value for mode in AutoresetMode]
        if not isinstance(autoreset_mode, AutoresetMode) and autoreset_mode not in modes:
            raise BadValueError(f"autoreset_mode must be one of {modes}, not {autoreset_mode!r}")
        self.num_envs = num_envs
        self.single_observation_space = observation_space
        self.single_action_space = action_space
        self.observation_space = batch_space(observation_space, num_envs)
        self.action_space = batch_space(action_space, num_envs)
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self._everyone = np.ones(num_envs, np.bool_)
        self._started = False
        self.closed = False

    @abstractmethod
    def _begin(
        self, mask: Mask, seeded: Mask, streams: NDArray[np.uint64], options: dict[str, Any]
    ) -> None:
        """Check `options`, give the `seeded` worlds their `streams`, and reset those in `mask`."""

    @abstractmethod
    def _observe(self, mask: Mask, observations: NDArray[Any]) -> Info:
        """Overwrite the `mask` rows of `observations`; return fresh info arrays for all rows."""

    @abstractmethod
    def _advance(self, actions: Any, restart: bool) -> Step:
        """Check `actions` and step, returning fresh arrays and info without `_key` masks.

        A world whose episode is over begins the next if `restart`, and else raises `ResetNeeded`.
        """

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[NDArray[Any], Info]:
        options = dict(options or {})
        mask = self._checked_mask(options.pop("reset_mask", self._everyone))
        seeded, streams = self._streams(seed)
        self._begin(mask, seeded & mask, streams, options)
        self._started = True
        space = self.observation_space
        observations = np.zeros(space.shape or (), space.dtype)
        return observations, _masked(self._observe(self._everyone, observations), mask)

    def step(self, actions: Any) -> Step:
        if not self._started:
            raise ResetNeeded("call reset() before step()")
        restart = self.autoreset_mode is _NEXT_STEP
        observations, rewards, terminated, truncated, info = self._advance(actions, restart)
        for key in tuple(info):
            info["_" + key] = self._everyone.copy()
        if self.autoreset_mode is _SAME_STEP:
            ended = terminated | truncated
            if ended.any():
                final = np.full(self.num_envs, None, object)
                for row, observation in zip(ended.nonzero()[0], observations[ended], strict=True):
                    final[row] = observation
                endings = _masked({key: info[key] for key in info if key[0] != "_"}, ended)
                info = _masked(self._restart(ended, observations), self._everyone)
                info.update(final_obs=final, _final_obs=ended)
                info.update(final_info=endings, _final_info=ended.copy())
        return observations, rewards, terminated, truncated, info

    def _restart(self, mask: Mask, observations: NDArray[Any]) -> Info:
        """Begin new episodes in the `mask` worlds, and write their rows of `observations`."""
        self._begin(mask, ~self._everyone, np.zeros(self.num_envs, np.uint64), {})
        return self._observe(mask, observations)

    def _checked_mask(self, mask: Any) -> Mask:
        mask = np.array(mask, order="C")
        if mask.dtype != np.bool_ or mask.shape != (self.num_envs,):
            raise BadValueError(
                f"reset_mask must hold {self.num_envs} booleans, "
                f"not {mask.dtype} values of shape {mask.shape}"
            )
        if not self._started and not mask.all():
            raise ResetNeeded("reset every world once before using reset_mask")
        return mask  # type: ignore[no-any-return]

    def _streams(self, seed: Any) -> tuple[Mask, NDArray[np.uint64]]:
        # Entropy is taken at the first reset, so that copies of a new environment differ.
        if not isinstance(seed, list | tuple | np.ndarray):
            given = seed is not None or not self._started
            return self._everyone & given, environment_streams(seed_or_entropy(seed), self.num_envs)
        if len(seed) != self.num_envs:
            raise BadValueError(f"a list of seeds must hold {self.num_envs}, not {len(seed)}")
        seeded = np.array([one is not None or not self._started for one in seed])
        return seeded, np.concatenate(
            [environment_streams(seed_or_entropy(one), 1) for one in seed]
        )


def _masked(info: Info, mask: Mask) -> Info:
    """Info for the `mask` rows only, in Gymnasium's form: zeros elsewhere, and a `_key` mask."""
    result = {}
    for key, values in info.items():
        result[key] = values.copy()
        result[key][~mask] = 0
        result[f"_{key}"] = mask.copy()
    return result
