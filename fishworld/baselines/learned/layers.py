"""A trained network's layers and sampling, without torch.

Each row is computed alone and in a fixed order, so no batch size or thread count changes a move.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.kernels.compiler import kernel
from fishworld.kernels.streams import draw, uniform

Floats = NDArray[np.float32]

SAMPLER = np.dtype([("stream", np.uint64)])


@kernel
def dense(inputs: Floats, weights: Floats, biases: Floats, floor: float, outputs: Floats) -> None:
    """`max(inputs @ weights + biases, floor)`. Most inputs are zero, and cost nothing."""
    for row in range(len(inputs)):
        sums = outputs[row]
        for unit in range(len(sums)):
            sums[unit] = biases[unit]
        for source in range(inputs.shape[1]):
            value, fan = inputs[row, source], weights[source]
            if value:
                for unit in range(len(sums)):
                    sums[unit] += value * fan[unit]
        for unit in range(len(sums)):
            sums[unit] = max(sums[unit], np.float32(floor))


@kernel
def draw_uniforms(
    samplers: NDArray[Any], rows: NDArray[np.int64], out: NDArray[np.float64]
) -> None:
    """Fill each row of `out` with numbers in (0, 1) from that row's own stream."""
    for index in range(len(rows)):
        for column in range(out.shape[1]):
            out[index, column] = max(uniform(draw(samplers[rows[index]])), math.ldexp(1.0, -54))
