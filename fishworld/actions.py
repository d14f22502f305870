"""Checks on actions, for any `Discrete`, `MultiDiscrete` or `Box` space."""

import operator
from typing import Any, NoReturn

import numpy as np
from gymnasium import Space, spaces
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from fishworld.errors import BadActionError, BadTypeError
from fishworld.protocols import REFUSE, BatchedEnv, Mask


class ActionCheck:
    """Gives actions the type and shape that `BatchedEnv.step` takes, or says what is allowed."""

    def __init__(self, space: Space[Any], allowed: str | None = None) -> None:
        self.shape = space.shape or ()
        self.is_discrete = isinstance(space, spaces.Discrete)
        if isinstance(space, spaces.Box):
            self.low, self.high = space.low, space.high
        elif isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
            counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
            self.low, self.high = np.array(space.start), np.array(space.start + counts - 1)
        else:
            raise BadTypeError(f"actions must be Discrete, MultiDiscrete or Box, not {space}")
        is_whole = self.low.dtype.kind in "iu"
        self.dtype: type = np.int64 if is_whole else np.float64
        self._kinds = "iu" if is_whole else "iuf"
        low, high = (
            end.flat[0] if end.min() == end.max() else end for end in (self.low, self.high)
        )
        what = "whole numbers" if is_whole else "numbers"
        self._allowed = allowed or f"{what} from {low} to {high} in shape {self.shape}"

    def zeros(self, *batch: int) -> NDArray[Any]:
        return np.zeros(batch + self.shape, self.dtype)

    def one(self, action: Any, whose: str = "the agent") -> Any:
        """One agent's action. Its range is left to `in_range`, or to the step."""
        try:
            if not self.is_discrete:
                array = np.asarray(action)
                if array.shape == self.shape and array.dtype.kind in self._kinds:
                    return array
            elif action is not True and action is not False:
                number = operator.index(action)
                if -(2**63) < number < 2**63:
                    return number
        except (TypeError, ValueError):
            pass
        return self.refuse(action, whose)

    def in_range(self, action: Any, whose: str) -> Any:
        checked = self.one(action, whose)
        fits = (
            self.low.item() <= checked <= self.high.item()
            if self.is_discrete
            else not self.outside(checked[None])
        )
        return checked if fits else self.refuse(action, whose)

    def many(self, actions: Any, batch: tuple[int, ...]) -> NDArray[Any]:
        """An array of actions, with a row for each. Their range is left to the step."""
        array = np.asarray(actions)
        if array.dtype.kind not in self._kinds:
            raise BadActionError(f"each action must be {self._allowed}, not {array.dtype} values")
        if array.shape != batch + self.shape:
            raise BadActionError(f"actions must have shape {batch + self.shape}, not {array.shape}")
        rows: NDArray[Any] = np.array(
            array, self.dtype, copy=None if array.flags.writeable else True, order="C"
        )
        return rows.reshape(-1, *self.shape)

    def outside(self, rows: NDArray[Any]) -> Mask:
        if self.low.dtype.kind == "f":  # As `Box.contains` rounds: 0.7 exceeds float32(0.7).
            with np.errstate(over="ignore"):
                rows = rows.astype(self.low.dtype, copy=False)
        inside = (rows >= self.low) & (rows <= self.high)
        return ~inside.reshape(len(rows), -1).all(axis=1)  # type: ignore[return-value]

    def refuse(self, action: Any, whose: str) -> NoReturn:
        shown = action.tolist() if isinstance(action, np.ndarray | np.generic) else action
        raise BadActionError(
            f"the action of {whose} must be {self._allowed}, not {shown!r:.200}"
        ) from None

    def would_refuse(self, env: BatchedEnv, actions: NDArray[Any], on_done: int) -> bool:
        if on_done == REFUSE and not env.running().all():
            return True
        if self.is_discrete and self.low == 0 and actions.view(np.uint64).max() <= self.high:
            return False  # The usual case, in one pass.
        return bool((self.outside(actions) & env.active().ravel()).any())

    def explain(
        self, env: BatchedEnv, actions: NDArray[Any], on_done: int, worlds: Any = None
    ) -> None:
        """Raise the reason, if `env` would refuse this step. `worlds` renumbers its rows."""
        if on_done == REFUSE and not env.running().all():
            raise ResetNeeded("the episode is over, or has not begun: call reset() before step()")
        for row in np.flatnonzero(self.outside(actions) & env.active().ravel()):
            world, agent = divmod(row, env.n_agents)
            whose = f"agent {agent} in world {world if worlds is None else worlds[world]}"
            self.refuse(actions[row], whose)
