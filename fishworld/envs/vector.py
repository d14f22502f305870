"""Any registered environment as a native Gymnasium vector environment."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from fishworld.checks import one_of
from fishworld.envs.array_adapter import ArrayAdapter
from fishworld.envs.making import from_keywords
from fishworld.errors import BadValueError
from fishworld.protocols import REFUSE, RESTART, Mask, Timestep
from fishworld.registry import DEFAULT_ID
from fishworld.rendering.display import render_metadata

Info = dict[str, Any]
Step = tuple[NDArray[Any], NDArray[np.float64], Mask, Mask, Info]


class FishworldVectorEnv(ArrayAdapter, VectorEnv[Any, Any, Any]):
    """`num_envs` of `FishworldEnv` in one call. It equals `SyncVectorEnv` over them.

    With `copy=False`, results are read-only views that the next call overwrites. `threads` share
    out the environments, and change no result.
    """

    metadata = render_metadata()
    _VIEWS = (*ArrayAdapter._VIEWS, "_moves", "_lent_info")
    closed = True  # Gymnasium 1.2 closes what it deletes, even if the constructor refused it.

    def __init__(
        self,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        *,
        env: str = DEFAULT_ID,
        dtype: Any = None,
        copy: bool = True,
        threads: int = 1,
        **settings: Any,
    ) -> None:
        modes = [mode.value for mode in AutoresetMode]
        mode = one_of("autoreset_mode", getattr(autoreset_mode, "value", autoreset_mode), modes)
        self.autoreset_mode = AutoresetMode(mode)
        self._same_step = self.autoreset_mode is AutoresetMode.SAME_STEP
        batch = from_keywords(env, num_envs, settings, many=False, threads=threads)
        on_done = RESTART if self.autoreset_mode is AutoresetMode.NEXT_STEP else REFUSE
        self.num_envs = batch.n_envs
        self._keys = batch.info_name, f"_{batch.info_name}"
        """Those of the info's values, and of Gymnasium's mask for them."""
        super().__init__(batch, (batch.n_envs,), on_done, copy, render_mode, dtype)
        self.copy = copy
        self.single_observation_space = self._space(batch.observation_space)
        self.single_action_space = batch.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(batch.action_space, self.num_envs)
        self.metadata = render_metadata(self.settings) | {"autoreset_mode": self.autoreset_mode}
        self.closed = False

    def _make_views(self) -> None:
        super()._make_views()
        self._moves: Any = self._inbox.data
        columns = self._views[-1], np.broadcast_to(True, self.num_envs)
        self._lent_info = dict(zip(self._keys, columns, strict=True))

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[NDArray[Any], Info]:
        options = dict(options or {})
        mask = options.pop("reset_mask", None)
        if not self._started and mask is not None and not np.all(mask):
            raise ResetNeeded("reset every environment once before using reset_mask")
        is_list = isinstance(seed, list | tuple | np.ndarray)
        if is_list and (count := len(cast(Any, seed))) != self.num_envs:
            raise BadValueError(f"a list of seeds must hold {self.num_envs}, not {count}")
        results, mask = self._reset_some("reset_mask", mask, seed, options)
        observations, *_, infos = results
        if seed is not None and not is_list:
            VectorEnv.reset(self, seed=int(cast(int, seed)))
        return observations, self._info(infos, mask)

    def step(self, actions: Any) -> Step:
        try:
            self._moves[:] = actions  # One call checks the type and length, and copies.
        except (TypeError, ValueError, NotImplementedError):
            self._take(actions)
        if self._advance() and self._same_step:
            return self._restart(self._latest)
        if self._copy:
            observations, rewards, terminated, truncated, infos = self._results()
            name, mask = self._keys
            info = {name: infos, mask: self._everyone.copy()}
        else:
            arrays = self._results() if self._dtype else self._views
            observations, rewards, terminated, truncated, _ = arrays
            info = self._lent_info.copy()
        return observations, rewards, terminated, truncated, info

    def _restart(self, out: Timestep) -> Step:
        """Begin the next episodes at once, and put the ends of the last in the info."""
        rewards = out.rewards.copy()
        terminated = out.terminated.copy()
        truncated = out.truncated.copy()
        ended = terminated | truncated
        endings: Info = {}
        (rows,) = ended.nonzero()
        if len(rows):
            final = np.empty(self.num_envs, object)
            last = np.asarray(out.observations[rows], self._dtype)
            final[rows] = np.fromiter(last, object, len(rows))
            endings = {"final_obs": final, "_final_obs": ended, "_final_info": ended.copy()}
            endings["final_info"] = self._info(out.infos, ended)
            self._reset(ended, None, None, out)
        observations, *_, infos = self._results()
        name, mask = self._keys
        info = {name: infos, mask: self._everyone.copy(), **endings}
        return observations, rewards, terminated, truncated, info

    def _info(self, values: NDArray[Any], rows: Mask) -> Info:
        """The info of these rows only, in Gymnasium's form: zeros elsewhere, and a mask."""
        return dict(zip(self._keys, (values * rows, rows.copy()), strict=True))

    def render(self) -> Any:
        """One frame or text for each environment. A window shows only the first."""
        return self._render(range(self.num_envs))

    def close(self, **kwargs: Any) -> None:
        if not self.closed:
            ArrayAdapter.close(self)
        self.closed = True
