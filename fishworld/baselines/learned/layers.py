"""A trained network's layers and sampling, without torch.

Each row is computed alone and in a fixed order, so no batch size or thread count changes a move.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.kernels.compiler import inline, kernel
from fishworld.kernels.streams import draw, uniform
from fishworld.kernels.vectors import aligned_zeros

Float32Array = NDArray[np.float32]

_TILE = 128
_LEAST_ROWS = 32
"""Fewer would not fill the vectors. Both ways give the same bits."""
SAMPLER = np.dtype([("stream", np.uint64)])


def forward(
    inputs: Float32Array, matrices: Sequence[Float32Array], biases: Sequence[Float32Array]
) -> Float32Array:
    """Each layer is `inputs @ matrix + bias`, with a ReLU between one and the next."""
    if len(inputs) < _LEAST_ROWS:
        for number, (matrix, bias) in enumerate(zip(matrices, biases, strict=True), 1):
            floor = 0.0 if number < len(biases) else -math.inf  # The last layer has no ReLU.
            outputs = np.empty((len(inputs), len(bias)), np.float32)
            _row_by_row(inputs, matrix, bias, floor, outputs)
            inputs = outputs
        return inputs
    outputs = np.empty((len(inputs), len(biases[-1])), np.float32)
    widest = max(inputs.shape[1], *map(len, biases))
    tiles = aligned_zeros((2, widest + 1, _TILE), np.float32)
    _tile_by_tile(inputs, tuple(matrices), tuple(biases), tiles, outputs)
    return outputs


@kernel
def _row_by_row(
    inputs: Float32Array, matrix: Float32Array, bias: Float32Array, floor: float, out: Float32Array
) -> None:
    for row in range(len(inputs)):
        sums = out[row]
        for unit in range(len(sums)):
            sums[unit] = bias[unit]
        for source in range(inputs.shape[1]):
            value, fan = inputs[row, source], matrix[source]
            if value:
                for unit in range(len(sums)):
                    sums[unit] += value * fan[unit]
        for unit in range(len(sums)):
            sums[unit] = max(sums[unit], np.float32(floor))


@kernel
def _tile_by_tile(
    inputs: Float32Array,
    matrices: tuple[Float32Array, ...],
    biases: tuple[Float32Array, ...],
    tiles: Float32Array,
    outputs: Float32Array,
) -> None:
    """A tile is [unit, row], so that vectors run across rows and each sum keeps its order."""
    for first in range(0, len(inputs), _TILE):
        rows = inputs[first : first + _TILE]
        results = outputs[first : first + _TILE]
        below, above = tiles[0], tiles[1]
        n_rows = len(rows) + -len(rows) % _LEAST_ROWS  # Rounded up, to fill the vectors.
        for source in range(rows.shape[1]):
            for row in range(len(rows)):
                below[source, row] = rows[row, source]
        for layer in range(len(matrices)):
            floor = np.float32(0 if layer < len(matrices) - 1 else -math.inf)
            for unit in range(0, len(biases[layer]), 2):
                _two_units(below, matrices[layer], biases[layer], unit, floor, n_rows, above)
            below, above = above, below
        for row in range(len(rows)):
            for unit in range(results.shape[1]):
                results[row, unit] = below[unit, row]


@inline
def _two_units(
    below: Float32Array,
    matrix: Float32Array,
    biases: Float32Array,
    unit: int,
    floor: Any,
    n_rows: int,
    above: Float32Array,
) -> None:
    """Compute this unit of a layer and the next, for every row of a tile.

    It takes four inputs at a time, to save loads and stores. A lone last unit is computed twice.
    """
    twin = min(unit + 1, len(biases) - 1)
    sums, twins = above[unit], above[unit + 1]
    bias, twin_bias = biases[unit], biases[twin]
    for row in range(n_rows):
        sums[row], twins[row] = bias, twin_bias
    n_in_fours = len(matrix) & ~3
    for source in range(0, n_in_fours, 4):
        values, fans = below[source:], matrix[source:]
        a, b, c, d = fans[0, unit], fans[1, unit], fans[2, unit], fans[3, unit]
        e, f, g, h = fans[0, twin], fans[1, twin], fans[2, twin], fans[3, twin]
        for row in range(n_rows):
            w, x, y, z = values[0, row], values[1, row], values[2, row], values[3, row]
            sums[row] = sums[row] + a * w + b * x + c * y + d * z
            twins[row] = twins[row] + e * w + f * x + g * y + h * z
    for source in range(n_in_fours, len(matrix)):
        a, e = matrix[source, unit], matrix[source, twin]
        for row in range(n_rows):
            sums[row] += a * below[source, row]
            twins[row] += e * below[source, row]
    for row in range(n_rows):
        sums[row], twins[row] = max(sums[row], floor), max(twins[row], floor)


@kernel
def draw_uniforms(
    samplers: NDArray[Any], rows: NDArray[np.int64], out: NDArray[np.float64]
) -> None:
    """Fill each row of `out` with numbers in (0, 1) from that row's own stream."""
    for index in range(len(rows)):
        for column in range(out.shape[1]):
            out[index, column] = max(uniform(draw(samplers[rows[index]])), math.ldexp(1.0, -54))
