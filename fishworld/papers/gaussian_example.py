"""Figs. 1 and 2 of the paper on entropic communication: what Bob believes, and attends to.

Alice's belief has two peaks, but Bob can hold only a Gaussian. The figures show the Gaussian that
is nearest by each of two entropies, as the weights exp(λs) grow steeper.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fishworld.information import (
    Gaussian,
    GaussianExample,
    attention,
    attention_entropy,
    weighted_relative_entropy,
)
from fishworld.information.arrays import Floats
from fishworld.papers.comparison import Comparison, against
from fishworld.papers.experiment import Row, Sampling, Tasks
from fishworld.rendering import palette, style

DEVIATION = 0.25
"""The standard deviation of each of Alice's peaks."""
SHOWN = np.linspace(-3, 3.5, 326)
_INTEGRATED = np.linspace(-10, 10, 2001)

Examples = dict[float, GaussianExample]
"""By λ, the slope of the weights."""


class Curves(NamedTuple):
    """Densities at `SHOWN`."""

    alice: Floats
    bob_by_attention_entropy: Floats
    bob_by_weighted_entropy: Floats


@dataclass(frozen=True)
class GaussianFigure:
    """An `Experiment` with a panel for each slope. The two figures differ only in these fields."""

    quantity: str
    slopes: tuple[float, ...]
    densities: Callable[[GaussianExample], Curves]
    compare: Callable[[Examples], list[Comparison]]

    def tasks(self, sampling: Sampling) -> Tasks:
        return {slope: partial(GaussianExample, slope, DEVIATION) for slope in self.slopes}

    def table(self, examples: Examples) -> list[Row]:
        rows: list[Row] = []
        for slope, example in examples.items():
            curves = self.densities(example)._asdict()
            for index, situation in enumerate(SHOWN):
                densities = {name: curve[index] for name, curve in curves.items()}
                rows.append({"lambda": slope, "s": round(situation, 2), **densities})
        return rows

    def draw(self, examples: Examples, figure: Any) -> None:
        figure.set_size_inches(10, 3.4)
        panels = figure.subplots(1, len(examples), sharey=True)
        for axes, (slope, example) in zip(panels, examples.items(), strict=True):
            alice, by_attention, by_weighted = self.densities(example)
            axes.fill_between(SHOWN, alice, color=palette.GREY, alpha=0.35, lw=0, label="Alice")
            first, second = style.COLOURS[:2]
            axes.plot(SHOWN, by_attention, color=first, label="Bob, by attention entropy")
            axes.plot(SHOWN, by_weighted, "--", color=second, label="Bob, by weighted entropy")
            axes.set(title=f"λ = {slope:g}", xlabel="situation s", xlim=SHOWN[[0, -1]])
        panels[0].set(ylabel=f"{self.quantity} (density in s)", ylim=(0, None))
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
        style.footnote(figure, f"Weights exp(λs). Alice's peaks have a deviation of {DEVIATION}.")


def _beliefs(example: GaussianExample) -> Curves:
    bobs = example.attention_optimal, example.weighted_optimal
    return Curves(example.alice_belief(SHOWN), *(bob.density(SHOWN) for bob in bobs))


def _attentions(example: GaussianExample) -> Curves:
    bobs = example.attention_optimal, example.weighted_optimal
    theirs = (bob.attention(example.slope).density(SHOWN) for bob in bobs)
    return Curves(example.alice_attention(SHOWN), *theirs)


def _minimiser(entropy: Callable[..., Floats], example: GaussianExample) -> Gaussian:
    """The Gaussian nearest to Alice's belief, found numerically to check the paper's formulas."""
    from scipy.optimize import minimize

    alice = example.alice_belief(_INTEGRATED)
    weights = np.exp(example.slope * _INTEGRATED)

    def loss(point: Floats) -> float:
        return float(entropy(alice, Gaussian(*point).density(_INTEGRATED), weights))

    found = minimize(loss, np.array([0.5, 1.0]), method="Nelder-Mead", tol=1e-9)
    return Gaussian(*found.x.tolist())


def _compare_beliefs(examples: Examples) -> list[Comparison]:
    by_attention = _minimiser(attention_entropy, examples[1])
    by_weighted = _minimiser(weighted_relative_entropy, examples[1])
    lean = math.tanh(1)
    variance = DEVIATION**2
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


def _compare_attentions(examples: Examples) -> list[Comparison]:
    printed = np.average(SHOWN, weights=examples[1].alice_attention(SHOWN))
    ours = attention(examples[1].alice_belief(SHOWN), np.exp(SHOWN)) @ SHOWN
    quantity = "mean of Alice's attention, Eq. 10, at λ = 1"
    return [against(quantity, float(printed), float(ours), "integrated")]


BELIEFS = GaussianFigure("belief", (0, 1, 2, 4, 16), _beliefs, _compare_beliefs)
ATTENTIONS = GaussianFigure("attention", (0, 0.5, 1, 2), _attentions, _compare_attentions)
