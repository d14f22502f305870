"""Utilities u(s, a), and the action that is best under a belief (Eqs. 37-44)."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from fishworld.errors import BadValueError
from fishworld.information import arrays
from fishworld.information.arrays import Floats, same_situations
from fishworld.information.divergences import attention
from fishworld.information.update import NotConvergedError

_MAX_STEPS = 200
_MAX_TRIALS = 1200  # Enough doublings or halvings to cross the range of a float.


class Utility(ABC):
    """What an action is worth in each situation."""

    actions: str
    """What it rates, in words. Alice's and Bob's utilities must agree on this."""

    @abstractmethod
    def values(self, action: Floats) -> Floats:
        """u(s, action), with shape `(states,)`."""

    @abstractmethod
    def best_action(self, belief: Floats) -> Floats:
        """The action with the highest expected utility under one normalised belief."""


class TableUtility(Utility):
    """A table `(states, actions)`. An action is a column's index, and -inf forbids one."""

    def __init__(self, table: ArrayLike) -> None:
        self.table = arrays.utility_table(table)
        self.actions = f"{self.table.shape[1]} actions"

    def values(self, action: Floats) -> Floats:
        if np.asarray(action).dtype.kind not in "iu" or not 0 <= action < self.table.shape[1]:
            raise BadValueError(f"a table of shape {self.table.shape} has no action {action}")
        return self.table[:, int(action)]

    def best_action(self, belief: Floats) -> Floats:
        same_situations(belief=belief, utility=self.table[:, 0])
        regrets = self.table.max(axis=1, keepdims=True) - self.table  # Free of any offset.
        forbidden = np.isinf(regrets)
        risks = belief @ forbidden
        losses = belief @ np.where(forbidden, 0.0, regrets)
        # The action that is least likely to be forbidden, and among those the least regret.
        return np.lexsort((losses, risks))[0]  # type: ignore[no-any-return]


class SmoothUtility(Utility):
    """A utility of a real vector, given as functions of the action.

    `values`, `gradients` and `hessians` return shapes `(states,)`, `(states, k)` and
    `(states, k, k)`. The search for the best action climbs from `start`, so it finds the global
    maximum only if the utility is concave.
    """

    def __init__(
        self,
        values: Callable[[Floats], Floats],
        gradients: Callable[[Floats], Floats],
        hessians: Callable[[Floats], Floats],
        start: ArrayLike,
    ) -> None:
        self._values = values
        self.gradients = gradients
        self.hessians = hessians
        self.start = np.atleast_1d(arrays.finite_array("start", start, min_axes=0))
        self.actions = f"vectors of length {len(self.start)}"

    def values(self, action: Floats) -> Floats:
        return self._values(action)

    def curvature(self, belief: Floats, action: Floats) -> Floats:
        """The Hessian of the expected utility."""
        return np.tensordot(belief, self.hessians(action), axes=1)

    def best_action(self, belief: Floats) -> Floats:
        """By Newton's method. Its tests are all relative, so units and origins do not matter."""
        same_situations(belief=belief, utility=self.values(self.start))
        action = self.start
        with np.errstate(all="ignore"):  # Trials may lie far out, or outside the utility's domain.
            for _ in range(_MAX_STEPS):
                slopes = self.gradients(action)
                step, is_concave = _newton_step(belief @ slopes, self.curvature(belief, action))
                balanced = abs(belief @ slopes) <= 1e-12 * (belief @ abs(slopes))
                negligible = abs(step) <= 1e-14 * (abs(action) + abs(action - self.start))
                if is_concave and (balanced | negligible).all():
                    return action + step
                before = action
                action = self._climb(belief, action, step)
                if np.array_equal(before, action):
                    break
        # The rounding inside the user's functions may be what stops the climb.
        if is_concave and (abs(step) <= 1e-7 * (abs(action) + abs(action - self.start))).all():
            return action
        raise NotConvergedError(f"the expected utility has no strict maximum near {action}")

    def _climb(self, belief: Floats, action: Floats, step: Floats) -> Floats:
        """Go along `step` to where the slope has flattened. Values only guard against a valley."""
        values = self.values(action)
        first_slope = belief @ self.gradients(action) @ step
        floor = belief @ values - 1e-9 * (belief @ abs(values))
        short, long = 0.0, np.inf  # The lengths that are known to fall short, and to overshoot.
        length = 1.0
        for _ in range(_MAX_TRIALS):
            trial = action + length * step
            slope = float(belief @ self.gradients(trial) @ step)
            if not belief @ self.values(trial) >= floor:
                slope = np.nan
            if abs(slope) <= 0.1 * first_slope:
                return trial
            if slope > 0:
                short = length
            else:
                long = length
            length = 2 * length if long == np.inf else (short + long) / 2
            if length in (short, long):
                break
        return action + short * step


def _newton_step(gradient: Floats, hessian: Floats) -> tuple[Floats, bool]:
    """A step that leads uphill whatever the curvature, and whether that is negative throughout."""
    units = np.sqrt(abs(hessian.diagonal()))
    units[~(units > 1e-150)] = 1.0
    unitless_hessian = np.nan_to_num(hessian / np.outer(units, units))
    curvatures, axes = np.linalg.eigh(-unitless_hessian)
    slopes_along_axes = gradient / units @ axes
    steps_along_axes = slopes_along_axes / np.maximum(abs(curvatures), 1e-14)
    return axes @ steps_along_axes / units, bool(curvatures.min() > 1e-14)


class QuadraticUtility(SmoothUtility):
    """u = -w(s) x·M·x / 2 with x = action - targets[s]. M is `metric`, by default the identity."""

    def __init__(
        self, targets: ArrayLike, w: ArrayLike | None = None, metric: ArrayLike | None = None
    ) -> None:
        targets = arrays.finite_array("targets", targets)
        self.targets = targets.reshape(len(targets), -1)
        n_states, n_axes = self.targets.shape
        self.w = np.ones(n_states) if w is None else arrays.weights("w", w)
        if self.w.shape != (n_states,):
            raise BadValueError(f"w must have shape ({n_states},) like targets, not {self.w.shape}")
        self.metric = np.eye(n_axes) if metric is None else arrays.finite_array("metric", metric)
        if (
            self.metric.shape != (n_axes, n_axes)
            or not np.allclose(self.metric, self.metric.T, atol=1e-8 * abs(self.metric).max())
            or np.linalg.eigvalsh(self.metric).min() <= 0
        ):
            raise BadValueError(
                f"metric must be {n_axes} x {n_axes}, symmetric and positive definite"
            )
        super().__init__(self._quadratic, self._slopes, self._curvatures, np.zeros(n_axes))

    def _quadratic(self, action: Floats) -> Floats:
        return np.asarray(np.vecdot(self._slopes(action), action - self.targets) / 2)

    def _slopes(self, action: Floats) -> Floats:
        return -self.w[:, None] * ((action - self.targets) @ self.metric)

    def _curvatures(self, action: Floats) -> Floats:
        return -self.w[:, None, None] * self.metric

    def best_action(self, belief: Floats) -> Floats:
        same_situations(belief=belief, utility=self.w)
        return attention(belief, self.w) @ self.targets


def as_utility(utility: Utility | ArrayLike) -> Utility:
    """A `Utility` as it is, and anything else as a table."""
    return utility if isinstance(utility, Utility) else TableUtility(utility)


def best_action(belief: ArrayLike, utility: Utility | ArrayLike) -> Floats:
    """The action that maximises expected utility (Eq. 37). `belief` may have batch axes.

    `utility` is a `Utility`, or a table `(states, actions)` whose best column is returned.
    """
    belief, utility = arrays.probabilities("belief", belief), as_utility(utility)
    if belief.ndim == 1:
        return utility.best_action(belief)
    return np.apply_along_axis(utility.best_action, -1, belief)
