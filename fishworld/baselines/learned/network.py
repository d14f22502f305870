"""A trained actor: an optional LSTM, ReLU layers, and a head that gives actions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import NDArray

from fishworld.baselines.learned.layers import SAMPLER, Floats, draw_uniforms, forward
from fishworld.errors import BadValueError

Rows = NDArray[np.int64]


def _sigmoid(values: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * values)  # type: ignore[no-any-return]


def choices_in(space: Any) -> Rows:
    """How many values each part of a discrete action has."""
    return np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)


def check_weights(weights: Mapping[str, Floats], n_inputs: int, space: Space[Any]) -> None:
    """The kernels trust shapes, so a damaged file must stop here."""
    n_outputs = space.low.size if isinstance(space, spaces.Box) else int(choices_in(space).sum())
    if isinstance(space, spaces.Box) and np.shape(weights.get("log_std", 0)) != (n_outputs,):
        raise BadValueError(f"a continuous action needs a log_std of shape ({n_outputs},)")
    for name, tensor in weights.items():
        if tensor.dtype != np.float32 or not np.isfinite(tensor).all():
            raise BadValueError(f"{name} must hold finite float32 values")
    width = n_inputs
    for name in _layer_names(weights):
        if f"{name}.weight" not in weights or f"{name}.bias" not in weights:
            raise BadValueError(f"layer {name} is missing")
        n_units = n_outputs if name == "head" else weights[f"{name}.bias"].size
        recurrent = n_units // 4 if name == "lstm" else 0
        shapes = weights[f"{name}.weight"].shape, weights[f"{name}.bias"].shape
        needed = (width + recurrent, n_units), (n_units,)
        if shapes != needed:
            raise BadValueError(f"layer {name} has shapes {shapes}, where {needed} are needed")
        width = recurrent or n_units


def _layer_names(weights: Mapping[str, Floats]) -> list[str]:
    n_hidden = sum(name.startswith("hidden.") for name in weights) // 2
    return ["lstm"] * ("lstm.bias" in weights) + [f"hidden.{n}" for n in range(n_hidden)] + ["head"]


class ActorNetwork:
    """Weights are `[input, unit]`. Each of `n_rows` has its own random stream and LSTM state.

    The head gives logits, the means of a Gaussian if there is a `log_std`, or Q-values if there is
    an `exploration`, the chance of a random action.
    """

    def __init__(self, weights: Mapping[str, Floats], n_rows: int, deterministic: bool) -> None:
        self.weights, self._deterministic = weights, deterministic
        self._layers = [name for name in _layer_names(weights) if name != "lstm"]
        self.samplers = np.zeros(n_rows, SAMPLER)
        self._state = np.zeros((2, n_rows, len(weights.get("lstm.bias", ())) // 4), np.float32)

    def outputs(self, inputs: Floats, rows: Rows, beginning: NDArray[np.bool_]) -> Floats:
        if "lstm.bias" in self.weights:
            self._state[:, rows[beginning]] = 0
            inputs = self._recur(inputs, rows)
        return self._through(self._layers, inputs)

    def _through(self, layers: list[str], inputs: Floats) -> Floats:
        matrices = [self.weights[f"{name}.weight"] for name in layers]
        return forward(inputs, matrices, [self.weights[f"{name}.bias"] for name in layers])

    def act(self, inputs: Floats, rows: Rows, beginning: NDArray[np.bool_], space: Any) -> Any:
        """An action in `space` for each row."""
        outputs = self.outputs(inputs, rows, beginning)
        if isinstance(space, spaces.Box):
            return (
                self._perturb(outputs, rows).reshape(-1, *space.shape).clip(space.low, space.high)
            )
        if isinstance(space, spaces.Discrete):
            return self._choose(outputs, rows)
        parts = np.hsplit(outputs, np.cumsum(choices_in(space))[:-1])
        return np.stack([self._choose(part, rows) for part in parts], 1).reshape(-1, *space.shape)

    def _recur(self, inputs: Floats, rows: Rows) -> Floats:
        hidden, cell = self._state[:, rows]
        gates = self._through(["lstm"], np.hstack([inputs, hidden]))
        admit, forget, candidate, emit = np.hsplit(gates, 4)
        cell = _sigmoid(forget) * cell + _sigmoid(admit) * np.tanh(candidate)
        hidden = _sigmoid(emit) * np.tanh(cell)
        self._state[:, rows] = hidden, cell
        return hidden  # type: ignore[no-any-return]

    def _uniforms(self, rows: Rows, count: int) -> NDArray[np.float64]:
        uniforms = np.empty((len(rows), count))
        draw_uniforms(self.samplers, rows, uniforms)
        return uniforms

    def _choose(self, scores: Floats, rows: Rows) -> Rows:
        """One of the discrete choices that `scores` rates, for each row."""
        best: Rows = scores.argmax(axis=1)
        if self._deterministic:
            return best
        uniforms = self._uniforms(rows, scores.shape[1])
        if "exploration" in self.weights:
            explores = self._uniforms(rows, 1)[:, 0] < self.weights["exploration"]
            return np.where(explores, uniforms.argmax(axis=1), best)
        # The largest logit after Gumbel noise is a sample from their softmax.
        return (scores - np.log(-np.log(uniforms))).argmax(axis=1)  # type: ignore[no-any-return]

    def _perturb(self, means: Floats, rows: Rows) -> NDArray[Any]:
        """A continuous action around `means`, for each row."""
        if self._deterministic:
            return means
        radius, angle = np.hsplit(self._uniforms(rows, 2 * means.shape[1]), 2)
        normal = np.sqrt(-2 * np.log(radius)) * np.cos(2 * np.pi * angle)
        return means + np.exp(self.weights["log_std"]) * normal  # type: ignore[no-any-return]
