"""Running a trained network without torch: an optional memory, ReLU layers, and a head."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import NDArray

from fishworld.baselines.learned.layers import SAMPLER, Float32Array, draw_uniforms, forward
from fishworld.errors import BadValueError

Rows = NDArray[np.int64]


def _sigmoid(values: Float32Array) -> Float32Array:
    return 0.5 + 0.5 * np.tanh(0.5 * values)  # type: ignore[no-any-return]


def choices_in(space: Any) -> Rows:
    """How many values each part of a discrete action has."""
    return np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)


def n_outputs_for(space: Space[Any]) -> int:
    """A head's width: a logit for each discrete choice, or a mean for each continuous number."""
    return space.low.size if isinstance(space, spaces.Box) else int(choices_in(space).sum())


def has_memory(weights: Mapping[str, Float32Array]) -> bool:
    return "lstm.bias" in weights or "min_gru.bias" in weights


def check_weights(weights: Mapping[str, Float32Array], n_inputs: int, space: Space[Any]) -> None:
    """Refuse weights of the wrong shapes. The kernels trust them, so a damaged file stops here."""
    n_outputs = n_outputs_for(space)
    if isinstance(space, spaces.Box) and np.shape(weights.get("log_std", 0)) != (n_outputs,):
        raise BadValueError(f"a continuous action needs a log_std of shape ({n_outputs},)")
    for name, tensor in weights.items():
        if tensor.dtype != np.float32 or not np.isfinite(tensor).all():
            raise BadValueError(f"{name} must hold finite float32 values")
    width = n_inputs
    if "lstm.bias" in weights:
        memory_size = weights["lstm.bias"].size // 4
        _check_layer(weights, "lstm", width + memory_size, 4 * memory_size)
        width = memory_size
    if "min_gru.bias" in weights:
        width = _check_layer(weights, "encoder", width)
        _check_layer(weights, "min_gru", width, 2 * width)
    for name in _hidden_layers(weights):
        width = _check_layer(weights, name, width)
    _check_layer(weights, "head", width, n_outputs)


def _check_layer(
    weights: Mapping[str, Float32Array], name: str, n_inputs: int, n_units: int | None = None
) -> int:
    """Returns the layer's width, which may be any unless `n_units` is given."""
    if f"{name}.weight" not in weights or f"{name}.bias" not in weights:
        raise BadValueError(f"layer {name} is missing")
    n_units = n_units or weights[f"{name}.bias"].size
    shapes = weights[f"{name}.weight"].shape, weights[f"{name}.bias"].shape
    needed = (n_inputs, n_units), (n_units,)
    if shapes != needed:
        raise BadValueError(f"layer {name} has shapes {shapes}, where {needed} are needed")
    return n_units


def _hidden_layers(weights: Mapping[str, Float32Array]) -> list[str]:
    n_hidden = sum(name.startswith("hidden.") for name in weights) // 2
    return [f"hidden.{number}" for number in range(n_hidden)]


class ActorNetwork:
    """Chooses actions for `n_rows` agents, each with its own random stream and memory.

    Weights are `[input, unit]`. The head gives logits, or the means of a Gaussian if there is a
    `log_std`, or Q-values if there is an `exploration`, the probability of a random action.
    """

    def __init__(
        self, weights: Mapping[str, Float32Array], n_rows: int, deterministic: bool
    ) -> None:
        self.weights = weights
        self.samplers = np.zeros(n_rows, SAMPLER)
        self._deterministic = deterministic
        lstm_size = len(weights.get("lstm.bias", ())) // 2  # Its output and its cell.
        min_gru_size = len(weights.get("min_gru.bias", ())) // 2
        self.memory = np.zeros((n_rows, lstm_size + min_gru_size), np.float32)

    def set_weights(self, weights: Mapping[str, Float32Array]) -> None:
        self.weights = weights

    def outputs(self, inputs: Float32Array, rows: Rows, first: NDArray[np.bool_]) -> Float32Array:
        """The head's values for these rows. Those in `first` begin with an empty memory."""
        self.memory[rows[first]] = 0
        if "lstm.bias" in self.weights:
            inputs = self._lstm(inputs, rows)
        if "min_gru.bias" in self.weights:
            inputs = self._min_gru(inputs, rows)
        return self._through([*_hidden_layers(self.weights), "head"], inputs)

    def _through(self, layers: list[str], inputs: Float32Array) -> Float32Array:
        matrices = [self.weights[f"{name}.weight"] for name in layers]
        biases = [self.weights[f"{name}.bias"] for name in layers]
        return forward(inputs, matrices, biases)

    def act(self, inputs: Float32Array, rows: Rows, first: NDArray[np.bool_], space: Any) -> Any:
        """An action in `space` for each row."""
        outputs = self.outputs(inputs, rows, first)
        if isinstance(space, spaces.Box):
            actions = self._perturb(outputs, rows).reshape(-1, *space.shape)
            return actions.clip(space.low, space.high)
        if isinstance(space, spaces.Discrete):
            return self._choose(outputs, rows)
        parts = np.hsplit(outputs, np.cumsum(choices_in(space))[:-1])
        choices = np.stack([self._choose(part, rows) for part in parts], axis=1)
        return choices.reshape(-1, *space.shape)

    def _lstm(self, inputs: Float32Array, rows: Rows) -> Float32Array:
        hidden, cell = np.hsplit(self.memory[rows], 2)
        gates = self._through(["lstm"], np.hstack([inputs, hidden]))
        admit, forget, candidate, emit = np.hsplit(gates, 4)
        cell = _sigmoid(forget) * cell + _sigmoid(admit) * np.tanh(candidate)
        hidden = _sigmoid(emit) * np.tanh(cell)
        self.memory[rows] = np.hstack([hidden, cell])
        return hidden

    def _min_gru(self, inputs: Float32Array, rows: Rows) -> Float32Array:
        """One step of the encoder and the memory of `fishworld.training.Recurrent`."""
        encoded = np.maximum(self._through(["encoder"], inputs), 0)
        gate, candidate = np.hsplit(self._through(["min_gru"], encoded), 2)
        memory = self.memory[rows]
        memory += _sigmoid(gate) * (candidate - memory)
        self.memory[rows] = memory
        return encoded + memory

    def _uniforms(self, rows: Rows, count: int) -> NDArray[np.float64]:
        uniforms = np.empty((len(rows), count))
        draw_uniforms(self.samplers, rows, uniforms)
        return uniforms

    def _choose(self, scores: Float32Array, rows: Rows) -> Rows:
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

    def _perturb(self, means: Float32Array, rows: Rows) -> NDArray[Any]:
        """A continuous action around `means`, for each row."""
        if self._deterministic:
            return means
        radius, angle = np.hsplit(self._uniforms(rows, 2 * means.shape[1]), 2)
        normal = np.sqrt(-2 * np.log(radius)) * np.cos(2 * np.pi * angle)
        return means + np.exp(self.weights["log_std"]) * normal  # type: ignore[no-any-return]
