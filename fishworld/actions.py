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
        """`allowed` describes the space's actions, for error messages."""
        self.shape = space.shape or ()
        self.is_discrete = isinstance(space, spaces.Discrete)
        if isinstance(space, spaces.Box):
            self.low, self.high = space.low, space.high
        elif isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
            counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
            self.low = np.array(space.start)
            self.high = np.array(space.start + counts - 1)
        else:
            raise BadTypeError(f"actions must be Discrete, MultiDiscrete or Box, not {space}")
        is_integer = self.low.dtype.kind in "iu"
        self.dtype: type = np.int64 if is_integer else np.float64
        self._kinds = "iu" if is_integer else "iuf"
        what = "whole numbers" if is_integer else "numbers"
        bounds = f"from {_in_short(self.low)} to {_in_short(self.high)}"
        self._allowed = allowed or f"{what} {bounds} in shape {self.shape}"

    def zeros(self, *batch: int) -> NDArray[Any]:
        """An array with room for a batch of actions."""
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
        """One agent's action, with its range checked too."""
        checked = self.one(action, whose)
        if self.is_discrete:
            fits = self.low.item() <= checked <= self.high.item()
        else:
            fits = not self.outside(checked[None])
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
        """Which of these actions are out of range."""
        if self.low.dtype.kind == "f":  # As `Box.contains` rounds: 0.7 exceeds float32(0.7).
            with np.errstate(over="ignore"):
                rows = rows.astype(self.low.dtype, copy=False)
        inside = (rows >= self.low) & (rows <= self.high)
        return ~inside.reshape(len(rows), -1).all(axis=1)  # type: ignore[return-value]

    def refuse(self, action: Any, whose: str) -> NoReturn:
        """Raise the error for an action that is not allowed."""
        shown = action.tolist() if isinstance(action, np.ndarray | np.generic) else action
        raise BadActionError(
            f"the action of {whose} must be {self._allowed}, not {shown!r:.200}"
        ) from None

    def would_refuse(self, env: BatchedEnv, actions: NDArray[Any], on_done: int) -> bool:
        """Whether `env.step` would refuse these actions."""
        if on_done == REFUSE and not env.running().all():
            return True
        if self.is_discrete and self.low == 0 and actions.view(np.uint64).max() <= self.high:
            return False  # The usual case, in one pass.
        return bool((self.outside(actions) & env.active().ravel()).any())

    def explain(
        self, env: BatchedEnv, actions: NDArray[Any], on_done: int, episodes: Any = None
    ) -> None:
        """Raise the reason, if `env` would refuse this step. `episodes` numbers its instances."""
        if on_done == REFUSE and not env.running().all():
            raise ResetNeeded("the episode is over, or has not begun: call reset() before step()")
        for row in np.flatnonzero(self.outside(actions) & env.active().ravel()):
            instance, agent = divmod(row, env.n_agents)
            where = f"instance {instance}" if episodes is None else f"episode {episodes[instance]}"
            self.refuse(actions[row], f"agent {agent} in {where}")


def _in_short(bounds: NDArray[Any]) -> Any:
    """An array of bounds, or their one value if they are all equal."""
    return bounds.flat[0] if bounds.min() == bounds.max() else bounds
