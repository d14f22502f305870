"""A trained network's layers."""

import itertools

import numpy as np
import pytest

from fishworld.baselines.learned.layers import forward


@pytest.mark.parametrize("widths", [(7, 5, 9, 3), (128, 64, 64, 4), (1, 1, 2, 1)])
def test_each_sum_is_taken_in_order_however_many_rows_there_are(widths):
    rng = np.random.default_rng(0)
    matrices = [rng.standard_normal(shape, np.float32) for shape in itertools.pairwise(widths)]
    biases = [rng.standard_normal(width, np.float32) for width in widths[1:]]
    inputs = values = rng.standard_normal((300, widths[0]), np.float32).clip(0)
    for matrix, sums in zip(matrices, biases, strict=True):
        for column, fan in zip(values.T, matrix, strict=True):
            sums = sums + column[:, None] * fan
        values = sums.clip(0)
    for n_rows in (0, 1, 31, 33, 300):
        np.testing.assert_array_equal(forward(inputs[:n_rows], matrices, biases), sums[:n_rows])
