"""What the vector environment and `Simulator` share: arrays in, and arrays out."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.checks import one_of
from fishworld.envs.adapter import Adapter
from fishworld.errors import BadValueError
from fishworld.protocols import REFUSED, RESTART, BatchedEnv, Mask, Timestep

_COPIED_BYTES = 2**15
"""Beyond this, writing into new zeros is quicker than copying a buffer."""


class ManyWorlds(Adapter):
    """Every array begins with `shape`. With `copy`, results are the caller's own."""

    _VIEWS = ("_step", "_views", "_inbox")

    def __init__(
        self,
        env: BatchedEnv,
        shape: tuple[int, ...],
        on_done: int,
        copy: bool,
        render_mode: str | None,
        dtype: Any,
    ) -> None:
        self._shape, self._copy = shape, one_of("copy", copy, (False, True))
        super().__init__(env, on_done, render_mode, dtype)
        self._renews = copy and self._out.observations.nbytes > _COPIED_BYTES

    def _make_views(self) -> None:
        super()._make_views()
        self._inbox = self._actions.reshape(self._shape + self._check.shape)
        self._views = self._shaped(self._out)
        for view in self._views:
            view.flags.writeable = False  # The next step erases only what the last one wrote.

    def _shaped(self, out: Timestep) -> Timestep:
        return Timestep._make([rows.reshape(self._shape + rows.shape[1:]) for rows in out])

    def _reset_some(self, name: str, mask: Any, seed: Any, options: Any) -> tuple[Timestep, Mask]:
        chosen: Mask = np.array(self._everyone if mask is None else mask, order="C")
        if chosen.dtype != np.bool_ or chosen.shape != self._everyone.shape:
            raise BadValueError(
                f"{name} must hold {self._env.n_envs} booleans, "
                f"not {chosen.dtype} values of shape {chosen.shape}"
            )
        self._reset(chosen, seed, options, self._out)
        if self._renews and not chosen.all():
            self._env.observe(~chosen, self._out)
        return self._results(self._out), chosen

    def _advance(self, actions: Any) -> tuple[Timestep, int]:
        """Step. Returns what was written, and how many agents finished."""
        env, inbox, out = self._env, self._inbox, self._out
        if (
            type(actions) is not np.ndarray
            or actions.dtype is not inbox.dtype
            or actions.shape != inbox.shape
        ):
            actions = self._check.many(actions, self._shape).reshape(inbox.shape)
        inbox[...] = actions
        first = None if self._display is None else ~env.running() & (self._on_done == RESTART)
        if self._renews:
            self._require_reset()
            out = env.new_timestep()._replace(infos=out.infos)
            n_finished = env.step(self._actions, out, self._on_done, False)
        else:
            n_finished = self._step()
        if n_finished == REFUSED:
            self._check.explain(env, self._actions, self._on_done)
        if first is not None:
            self._show(out, first)
        return out, n_finished

    def _results(self, out: Timestep) -> Timestep:
        observations: NDArray[Any]
        observations, rewards, terminated, truncated, infos = results = self._views
        if out is not self._out:
            results = (out if len(self._shape) == 1 else self._shaped(out))._replace(
                infos=infos.copy()
            )
        elif self._copy:
            results = Timestep(
                observations.copy(),
                rewards.copy(),
                terminated.copy(),
                truncated.copy(),
                infos.copy(),
            )
        if self._dtype:
            return results._replace(observations=results.observations.astype(self._dtype))
        return results
