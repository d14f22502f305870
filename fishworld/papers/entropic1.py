"""Entropic communication, Fig. 1: the belief that Alice gives Bob under each entropy."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fishworld.information import (
    Gaussian,
    GaussianExample,
    attention_entropy,
    weighted_relative_entropy,
)
from fishworld.information.arrays import Floats
from fishworld.papers import gaussian_example
from fishworld.papers.comparison import Comparison, against
from fishworld.papers.experiment import Row, Sampling, Tasks
from fishworld.papers.gaussian_example import DEVIATION, SHOWN, Curves, Examples

_INTEGRATED = np.linspace(-10, 10, 2001)


def tasks(sampling: Sampling) -> Tasks:
    return gaussian_example.tasks(0, 1, 2, 4, 16)


def _beliefs(examples: Examples) -> dict[float, Curves]:
    return {
        slope: Curves(
            example.alice_belief(SHOWN),
            example.attention_optimal.density(SHOWN),
            example.weighted_optimal.density(SHOWN),
        )
        for slope, example in examples.items()
    }


def table(examples: Examples) -> list[Row]:
    return gaussian_example.table(_beliefs(examples))


def _minimiser(entropy: Callable[..., Floats], example: GaussianExample) -> Gaussian:
    """Found numerically, which checks the paper's formulas without using them."""
    from scipy.optimize import minimize

    alice, weights = example.alice_belief(_INTEGRATED), np.exp(example.slope * _INTEGRATED)

    def loss(point: Floats) -> float:
        return float(entropy(alice, Gaussian(*point).density(_INTEGRATED), weights))

    found = minimize(loss, np.array([0.5, 1.0]), method="Nelder-Mead", tol=1e-9)
    return Gaussian(*found.x.tolist())


def compare(examples: Examples) -> list[Comparison]:
    by_attention = _minimiser(attention_entropy, examples[1])
    by_weighted = _minimiser(weighted_relative_entropy, examples[1])
    lean, variance = math.tanh(1), DEVIATION**2
    printed_and_ours = {
        "mean by attention entropy, Eq. 12": (lean - 1 / math.cosh(1) ** 2, by_attention.mean),
        "variance by attention entropy, Eq. 13": (variance + 1 - lean**2, by_attention.variance),
        "mean by weighted entropy, Eq. 14": (variance + lean, by_weighted.mean),
        "variance by weighted entropy, Eq. 15": (variance + 1, by_weighted.variance),
    }
    return [
        against(f"{quantity}, at λ = 1", printed, ours, "minimised")
        for quantity, (printed, ours) in printed_and_ours.items()
    ]


def draw(examples: Examples, figure: Any) -> None:
    gaussian_example.draw(_beliefs(examples), figure, "belief")
