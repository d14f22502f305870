"""What the vector environment and `Simulator` share: arrays in, and arrays out."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.checks import one_of
from fishworld.envs.adapter import Adapter
from fishworld.envs.threaded import Threaded
from fishworld.errors import BadValueError
from fishworld.protocols import REFUSED, RESTART, BatchedEnv, Mask, Timestep

_COPIED_BYTES = 2**18
"""Beyond this, writing into new zeros is quicker than copying a buffer."""

Arrays = tuple[NDArray[Any], ...]
"""A `Timestep`'s, in a plain tuple: making and unpacking a named one takes longer than a step."""


class ArrayAdapter(Adapter):
    """The base of the interfaces that step a whole batch. Every array begins with `shape`.

    With `copy`, results are the caller's own. Small ones are copied out of the fixed buffers, and
    large ones are written straight into new arrays, which is called renewing here.
    """

    _VIEWS: tuple[str, ...] = ("_step", "_views", "_inbox")

    def __init__(
        self,
        env: BatchedEnv,
        shape: tuple[int, ...],
        on_done: int,
        copy: bool,
        render_mode: str | None,
        dtype: Any,
    ) -> None:
        self._shape = shape
        self._copy = one_of("copy", copy, (False, True))
        super().__init__(env, on_done, render_mode, dtype)
        self._renews = copy and self._out.observations.nbytes > _COPIED_BYTES
        self._is_plain = not self._renews and self._display is None
        self._latest = self._out
        """Where the last step or reset wrote."""

    def _make_views(self) -> None:
        super()._make_views()
        self._inbox = self._actions.reshape(self._shape + self._check.shape)
        self._views = self._shaped(self._out)
        for view in self._views:
            view.flags.writeable = False  # The next step erases only what the last one wrote.

    def _shaped(self, out: Timestep) -> Arrays:
        """Views of these arrays that begin with `shape`, in place of a row for each agent."""
        return tuple([rows.reshape(self._shape + rows.shape[1:]) for rows in out])

    def _reset_some(self, name: str, mask: Any, seed: Any, options: Any) -> tuple[Arrays, Mask]:
        """Reset the environments in `mask`, which errors call `name`, or else all of them.

        Returns everyone's results, and the mask as an array.
        """
        chosen: Mask = np.array(self._everyone if mask is None else mask, order="C")
        if chosen.dtype != np.bool_ or chosen.shape != self._everyone.shape:
            raise BadValueError(
                f"{name} must hold {self._env.n_envs} booleans, "
                f"not {chosen.dtype} values of shape {chosen.shape}"
            )
        self._reset(chosen, seed, options, self._out)
        self._latest = self._out
        if self._renews and not chosen.all():
            self._env.observe(~chosen, self._out)
        return self._results(), chosen

    def _take(self, actions: Any) -> None:
        """Check the actions' type and shape, and copy them to where the next step reads them."""
        inbox = self._inbox
        if (
            type(actions) is not np.ndarray
            or actions.dtype is not inbox.dtype
            or actions.shape != inbox.shape
        ):
            actions = self._check.many(actions, self._shape).reshape(inbox.shape)
        inbox[...] = actions

    def _advance(self) -> int:
        """Play the actions that were taken. Returns how many agents finished."""
        step = self._step if self._is_plain else self._renew_or_show
        n_finished = step()
        if n_finished == REFUSED:
            self._check.explain(self._env, self._actions, self._on_done)
        self.n_world_steps += 1
        return n_finished

    def _renew_or_show(self) -> int:
        """A step that writes into new arrays, or that a display must follow."""
        env = self._env
        out = self._out
        first = None
        if self._display is not None:
            first = ~env.running() & (self._on_done == RESTART)
        if self._renews:
            self._require_reset()
            out = self._new_arrays()
            n_finished = env.step(self._actions, out, self._on_done, False)
        else:
            n_finished = self._step()
        self._latest = out
        if first is not None and n_finished != REFUSED:
            self._show(out, first)
        return n_finished

    def _new_arrays(self) -> Timestep:
        """Zeros for a step to write into. The infos are the old ones, since those persist."""
        observations, rewards, terminated, truncated, infos = self._out
        new = np.empty if isinstance(self._env, Threaded) else np.zeros  # Threads zero their own.
        return Timestep(
            new(observations.shape, observations.dtype),
            np.zeros(rewards.shape, rewards.dtype),
            np.zeros(terminated.shape, terminated.dtype),
            np.zeros(truncated.shape, truncated.dtype),
            infos,
        )

    def _results(self) -> Arrays:
        """What the last step or reset gave, in the caller's type, and copied if that was asked."""
        results = self._views
        if self._copy:
            observations, rewards, terminated, truncated, infos = results
            if self._latest is self._out:
                observations = observations if self._dtype else observations.copy()
                results = (
                    observations,
                    rewards.copy(),
                    terminated.copy(),
                    truncated.copy(),
                    infos.copy(),
                )
            else:
                renewed = self._shaped(self._latest) if infos.ndim > 1 else self._latest
                results = (*renewed[:-1], infos.copy())
                self._latest = self._out
        if self._dtype:
            return (results[0].astype(self._dtype), *results[1:])
        return results
