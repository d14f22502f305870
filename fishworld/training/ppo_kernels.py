"""The parts of PPO that are slow in torch: sampling, advantages, and the loss's gradient.

A row of a network's `outputs` holds the logits of each part of an action, then the value. Part
`k` has the columns from `edges[k]` to `edges[k + 1]`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.grid.torus import Torus, is_sensed
from fishworld.kernels.compiler import inline, kernel

Singles = NDArray[np.float32]
Whole = NDArray[np.int64]
Frames = NDArray[Any]

FRAME = np.dtype(
    [
        ("row", np.int32),  # Which fish this is.
        ("ended", np.int32),
        ("log_prob", np.float32),
        ("value", np.float32),
        ("own_value", np.float32),  # The critic's output, of which `value` may be a blend.
        ("reward", np.float32),
        ("advantage", np.float32),
        ("target", np.float32),  # Of the value.
        # Only for the informing reward.
        ("knowledge", np.float32),
        ("scene", np.int64),  # The same for the frames of one world at one step.
        ("place", np.int32, 2),
    ]
)
_MAX_BITS = 4


@inline
def _softmax(logits: Singles, start: int, stop: int, out: Singles) -> np.float32:
    """Returns the logarithm of the normaliser."""
    columns, top, total = range(np.uint32(start), np.uint32(stop)), logits[start], np.float32(0)
    for column in columns:
        top = max(top, logits[column])
    for column in columns:
        out[column] = np.exp(max(logits[column] - top, np.float32(-30)))
        total += out[column]
    share = np.float32(1) / total
    for column in columns:
        out[column] *= share
    return top + np.log(total)  # type: ignore[no-any-return]


@kernel
def sample(
    outputs: Singles, edges: Whole, uniforms: Singles, work: Singles, frames: Frames, actions: Whole
) -> None:
    for index in range(len(frames)):
        frame, logits = frames[index], outputs[index]
        frame.value, frame.own_value, frame.log_prob = logits[edges[-1]], logits[edges[-1]], 0
        for part in range(len(edges) - 1):
            normaliser = _softmax(logits, edges[part], edges[part + 1], work)
            action, below = 0, np.float32(0)
            for column in range(edges[part], edges[part + 1] - 1):
                below += work[column]
                action += below <= uniforms[index, part]
            actions[index, part] = action
            frame.log_prob += logits[edges[part] + action] - normaliser


@kernel
def estimate_advantages(
    frames: Frames, n_stepped: int, gamma: float, gae_lambda: float, later: Singles
) -> None:
    """GAE along each fish's own frames. Those from `n_stepped` on give only their value.

    `later` is room for each fish's next value and advantage.
    """
    for index in range(len(frames) - 1, -1, -1):
        frame, following = frames[index], later[frames[index].row]
        frame.advantage = 0
        if index < n_stepped:
            future = 0.0 if frame.ended else following[0] + gae_lambda * following[1]
            frame.advantage = frame.reward + gamma * future - frame.value
        frame.target = frame.advantage + frame.own_value
        following[0], following[1] = frame.value, frame.advantage


@kernel
def pay_for_informing(
    frames: Frames, n_stepped: int, toruses: Whole, pays: Singles, later: Singles, learned: Singles
) -> None:
    """Add to each move's advantage its pay for every bit that the fish in sight then learned.

    `toruses` and `pays` have a row for each fish.
    """
    for index in range(len(frames) - 1, -1, -1):
        frame = frames[index]
        goes_on = index < n_stepped and not frame.ended
        rise = later[frame.row, 0] - frame.knowledge if goes_on else 0.0
        learned[index], later[frame.row, 0] = min(max(rise, -_MAX_BITS), _MAX_BITS), frame.knowledge
    for index in range(n_stepped):
        frame, other = frames[index], index + 1
        pay, (rows, columns, reach) = pays[frame.row], toruses[frame.row]
        torus = Torus(rows, columns, reach)
        while pay and other < n_stepped and frames[other].scene == frame.scene:
            near = frames[other]
            if is_sensed(torus, near.place[0] - frame.place[0], near.place[1] - frame.place[1]):
                frame.advantage += pay * learned[other]
                near.advantage += pay * learned[index]
            other += 1


@kernel
def loss_gradient(
    outputs: Singles,
    edges: Whole,
    frames: Frames,
    actions: Whole,
    clip_range: float,
    ent_coef: float,
    vf_coef: float,
    gradient: Singles,
    losses: NDArray[np.float64],
) -> None:
    """The gradient of Stable-Baselines3's PPO loss with respect to `outputs`.

    `losses` gain the sums of the policy's loss, the value's, and minus the entropy.
    """
    total = squares = 0.0
    for frame in frames:
        total, squares = total + frame.advantage, squares + np.float64(frame.advantage) ** 2
    mean, weight = total / len(frames), np.float32(1 / len(frames))
    scale = 1 / (np.sqrt(max(squares - total * mean, 0) / (len(frames) - 1)) + 1e-8)
    for index in range(len(frames)):
        frame, logits, out = frames[index], outputs[index], gradient[index]
        log_prob = np.float32(0)
        for part in range(len(edges) - 1):
            normaliser = _softmax(logits, edges[part], edges[part + 1], out)
            log_prob += logits[edges[part] + actions[index, part]] - normaliser
            losses[2] -= normaliser
        ratio = np.exp(min(log_prob - frame.log_prob, np.float32(30)))
        advantage = (frame.advantage - mean) * scale
        clipped = advantage * min(max(ratio, 1 - clip_range), 1 + clip_range)
        push = np.float32(advantage * ratio * (advantage * ratio <= clipped))
        for part in range(len(edges) - 1):
            columns, expected = range(np.uint32(edges[part]), np.uint32(edges[part + 1])), 0.0
            for column in columns:
                expected += out[column] * logits[column]
            for column in columns:
                out[column] *= weight * (push + ent_coef * (logits[column] - expected))
            out[edges[part] + actions[index, part]] -= weight * push
            losses[2] += expected
        error = logits[edges[-1]] - frame.target
        out[edges[-1]] = 2 * vf_coef * weight * error
        losses[0] -= min(advantage * ratio, clipped)
        losses[1] += error * error
