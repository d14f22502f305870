"""Utilities u(s, a), and the action that is best under a belief (Eqs. 37-44)."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from fishworld.errors import BadValueError
from fishworld.information import arrays
from fishworld.information.divergences import attention
from fishworld.information.inputs import Floats, same_situations
from fishworld.information.update import NotConvergedError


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
    """A table `(states, actions)`. An action is a column's index."""

    def __init__(self, table: ArrayLike) -> None:
        self.table = arrays.finite_array("utility", table, min_axes=2)
        if self.table.ndim != 2:
            raise BadValueError(
                f"utility must have shape (states, actions), not {self.table.shape}"
            )
        self.actions = f"{self.table.shape[1]} actions"

    def values(self, action: Floats) -> Floats:
        if np.asarray(action).dtype.kind not in "iu" or not 0 <= action < self.table.shape[1]:
            raise BadValueError(f"a table of shape {self.table.shape} has no action {action}")
        return self.table[:, int(action)]

    def best_action(self, belief: Floats) -> Floats:
        same_situations(belief=belief, utility=self.table[:, 0])
        return np.argmax(belief @ self.table)  # type: ignore[return-value]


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
        self._values, self.gradients, self.hessians = values, gradients, hessians
        self.start = np.atleast_1d(arrays.finite_array("start", start, min_axes=0))
        self.actions = f"vectors of length {len(self.start)}"

    def values(self, action: Floats) -> Floats:
        return self._values(action)

    def curvature(self, belief: Floats, action: Floats) -> Floats:
        """The Hessian of the expected utility."""
        return np.tensordot(belief, self.hessians(action), axes=1)

    def best_action(self, belief: Floats) -> Floats:
        from scipy.optimize import minimize

        same_situations(belief=belief, utility=self.values(self.start))
        action: Floats = minimize(  # type: ignore[call-overload]
            lambda action: -belief @ self.values(action),
            self.start,
            jac=lambda action: -belief @ self.gradients(action),
            hess=lambda action: -self.curvature(belief, action),
            method="trust-exact",
            options={"gtol": 1e-14},
        ).x
        # Rounding in the values stops that search early; the gradient is still informative.
        curvature = self.curvature(belief, action)
        if np.linalg.eigvalsh(curvature).max() < 0:
            step = np.linalg.solve(curvature, belief @ self.gradients(action))
            if np.abs(step).max() < 1e-5 * (1 + np.abs(action).max()):
                return np.asarray(action - step)
        raise NotConvergedError(f"the expected utility has no strict maximum near {action}")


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
            or not np.allclose(self.metric, self.metric.T)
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
    return utility if isinstance(utility, Utility) else TableUtility(utility)


def best_action(belief: ArrayLike, utility: Utility | ArrayLike) -> Floats:
    """The action that maximises expected utility (Eq. 37). `belief` may have batch axes.

    `utility` is a `Utility`, or a table `(states, actions)` whose best column is returned.
    """
    belief, utility = arrays.probabilities("belief", belief), as_utility(utility)
    if belief.ndim == 1:
        return utility.best_action(belief)
    return np.apply_along_axis(utility.best_action, -1, belief)
