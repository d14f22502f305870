"""What every interface shares: a batched environment, its buffers, seeding and rendering."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from fishworld.actions import ActionCheck
from fishworld.errors import BadValueError
from fishworld.kernels.streams import environment_streams
from fishworld.protocols import BatchedEnv, Mask, Timestep
from fishworld.rendering.display import Display


class Adapter:
    """The base of every interface: Gymnasium's, PettingZoo's and `Simulator`.

    A subclass writes the actions into `_actions`, calls `_step()`, and presents `_out` in its way.
    """

    _VIEWS: tuple[str, ...] = ("_step",)
    """What refers to the buffers, and so must be made again in a copy."""

    def __init__(self, env: BatchedEnv, on_done: int, render_mode: str | None, dtype: Any) -> None:
        self.settings = env.settings
        self.render_mode = render_mode
        self._env = env
        self._on_done = on_done
        self._dtype = checked_dtype(dtype, env.observation_space)
        self._check = ActionCheck(env.action_space, env.action_help)
        self._display = None if render_mode is None else Display(env.unwrapped, render_mode)
        self._out = env.new_timestep()
        self._actions = self._check.zeros(env.n_envs * env.n_agents)
        self._everyone = np.ones(env.n_envs, np.bool_)
        self._started = False
        self.n_world_steps = 0
        """Over all episodes. A wrapper can tell from it that an inner one has skipped frames."""
        self._make_views()

    @property
    def layout(self) -> Mapping[str, slice]:
        """The slice of an observation that each of its named parts takes."""
        return self._env.layout

    @property
    def state_layout(self) -> Mapping[str, slice | NDArray[np.int64]]:
        """Where each named part of `state()` lies: `state[..., env.state_layout[name]]`."""
        return self._env.state_layout

    def _make_views(self) -> None:
        """Make the attributes that `_VIEWS` names."""
        self._step: Callable[[], int] = self._first_step

    def _first_step(self) -> int:
        """Check once that there was a reset, and leave later steps to the environment's stepper."""
        self._require_reset()
        self._step = self._env.stepper(self._actions, self._out, self._on_done)
        return self._step()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in self._VIEWS}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        self._make_views()

    def _require_reset(self) -> None:
        if not self._started:
            raise ResetNeeded("call reset() first")

    def _reset(
        self, mask: Mask, seed: Any, options: Mapping[str, Any] | None, out: Timestep
    ) -> None:
        """Begin new episodes in the `mask` environments. `seed` may list one for each."""
        env = self._env
        if options:
            env.reset(np.zeros_like(mask), options)  # Refuses bad ones before any stream changes.
        # Entropy is taken at the first reset, so that copies of a new environment differ.
        if isinstance(seed, list | tuple | np.ndarray):
            given = np.array([one is not None or not self._started for one in seed])
            env.seed(mask & given, np.concatenate([environment_streams(one, 1) for one in seed]))
        elif seed is not None or not self._started:
            seeded = mask if self._started else self._everyone
            env.seed(seeded, environment_streams(seed, env.n_envs))
        env.reset(mask, options)
        env.observe(mask, out)
        self._started = True
        self._show(out, mask, mask)

    def _show(self, out: Timestep, first: Mask | None = None, moved: Mask | None = None) -> None:
        """Tell any display of new observations: by default, that every environment has moved."""
        if self._display is not None:
            first = ~self._everyone if first is None else first
            moved = self._everyone if moved is None else moved
            self._display.follow(out.observations[:: self._env.n_agents], first, moved)

    def _render(self, envs: int | range) -> Any:
        if self._display is None:
            return None
        self._require_reset()
        return self._display.render(envs)

    def _space(self, space: Space[Any]) -> Any:
        """`space` in the type that was asked for."""
        if self._dtype is None or not isinstance(space, spaces.Box):
            return space
        return spaces.Box(
            space.low.astype(self._dtype), space.high.astype(self._dtype), dtype=self._dtype
        )

    def _state(self) -> NDArray[Any]:
        self._require_reset()
        return np.asarray(self._env.state(), self._dtype)

    def close(self) -> None:
        if self._display is not None:
            self._display.close()


def checked_dtype(dtype: Any, space: Space[Any]) -> Any:
    """The type to convert observations to, or None if it is the space's own."""
    if dtype is None or dtype in (space.dtype, str(space.dtype)):
        return None
    if dtype not in ("float32", np.float32, np.dtype(np.float32)):
        raise BadValueError(f"dtype must be 'float32' or '{space.dtype}', not {dtype!r}")
    return np.float32
