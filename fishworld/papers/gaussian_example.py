"""What the two figures of "Attention to Entropic Communication" share."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fishworld.information import GaussianExample
from fishworld.information.arrays import Floats
from fishworld.papers.experiment import Row, Tasks
from fishworld.rendering import palette, style

DEVIATION = 0.25
SHOWN = np.linspace(-3, 3.5, 326)

Examples = dict[float, GaussianExample]


class Curves(NamedTuple):
    """Densities at `SHOWN`."""

    alice: Floats
    bob_by_attention_entropy: Floats
    bob_by_weighted_entropy: Floats


def tasks(*slopes: float) -> Tasks:
    return {slope: partial(GaussianExample, slope, DEVIATION) for slope in slopes}


def table(curves: Mapping[float, Curves]) -> list[Row]:
    return [
        {"lambda": slope, "s": round(s, 2), **dict(zip(Curves._fields, values, strict=True))}
        for slope, densities in curves.items()
        for s, *values in zip(SHOWN, *densities, strict=True)
    ]


def draw(curves: Mapping[float, Curves], figure: Any, quantity: str) -> None:
    figure.set_size_inches(10, 3.4)
    panels = figure.subplots(1, len(curves), sharey=True)
    for axes, (slope, (alice, by_attention, by_weighted)) in zip(
        panels, curves.items(), strict=True
    ):
        axes.fill_between(SHOWN, alice, color=palette.GREY, alpha=0.35, lw=0, label="Alice")
        axes.plot(SHOWN, by_attention, color=style.COLOURS[0], label="Bob, by attention entropy")
        axes.plot(
            SHOWN, by_weighted, "--", color=style.COLOURS[1], label="Bob, by weighted entropy"
        )
        axes.set(title=f"λ = {slope:g}", xlabel="situation s", xlim=SHOWN[[0, -1]])
    panels[0].set(ylabel=f"{quantity} (density in s)", ylim=(0, None))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    style.footnote(figure, f"Weights exp(λs). Alice's peaks have a deviation of {DEVIATION}.")
