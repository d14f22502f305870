"""Fig. 2: the relevant information of the paper's four small worlds.

Each world is a table of utilities. Its relevant information is the least that an agent must know
about the state to act optimally. Our tables are chosen to fit the figure's caption.
"""

from functools import partial
from typing import Any

import numpy as np

from fishworld.information import Strategy, trade_off
from fishworld.papers.comparison import Comparison, against
from fishworld.papers.experiment import Row, Sampling, Tasks
from fishworld.rendering import palette, style

Outcomes = dict[int, list[Strategy]]
"""For each world, the strategies that trade information for utility. The last is optimal."""

_RIGHT_HALF = np.kron(np.eye(2), np.ones((2, 2)))
UTILITIES = {1: 2 * np.eye(4), 2: np.ones((4, 4)), 3: _RIGHT_HALF + np.eye(4), 4: 2 * _RIGHT_HALF}
"""[state, action], for each world."""
_PRINTED_BITS = {1: 2, 2: 0, 3: 2, 4: 1}


def tasks(sampling: Sampling) -> Tasks:
    return {world: partial(trade_off, table, n_points=41) for world, table in UTILITIES.items()}


def table(curves: Outcomes) -> list[Row]:
    rows: list[Row] = []
    for world, curve in curves.items():
        distinct_points = dict.fromkeys((point.bits, point.utility) for point in curve)
        for bits, utility in distinct_points:
            rows.append(
                {"world": world, "expected_utility": utility, "least_information_bits": bits}
            )
    return rows


def compare(curves: Outcomes) -> list[Comparison]:
    optimal = {world: curve[-1] for world, curve in curves.items()}
    rows = [
        against(f"relevant information of world {world} (bit)", bits, optimal[world].bits)
        for world, bits in _PRINTED_BITS.items()
    ]
    utility_by_state = (optimal[4].policy * UTILITIES[3]).sum(axis=1)
    borrowed = float(utility_by_state.mean())
    return [*rows, against("utility in world 3 of world 4's strategy", 1.5, borrowed)]


def draw(curves: Outcomes, figure: Any) -> None:
    figure.set_size_inches(8.5, 4.6)
    tables, plots = figure.subplots(2, len(curves), sharey="row", height_ratios=(1, 1.2))
    for (world, curve), above, below in zip(curves.items(), tables, plots, strict=True):
        _draw_utilities(above, world)
        best = curve[-1]
        utilities = [point.utility for point in curve]
        bits = [point.bits for point in curve]
        below.plot(utilities, bits, color=palette.BLUE)
        below.plot(best.utility, best.bits, "o", color=palette.VERMILION, markersize=6)
        place = {"xytext": (-7, 2), "textcoords": "offset points", "ha": "right"}
        below.annotate(f"{best.bits:.2f} bit", (best.utility, best.bits), **place)
        below.set(xlabel="expected utility", xlim=(0.3, 2.15), ylim=(-0.1, 2.25))
    tables[0].set_ylabel("state")
    plots[0].set_ylabel("least I(state; action) (bit)")
    style.footnote(figure, "Equally likely states. The dot marks the relevant information.")


def _draw_utilities(axes: Any, world: int) -> None:
    utilities = UTILITIES[world]
    axes.imshow(utilities, cmap="Blues", vmin=0, vmax=4, extent=(0.5, 4.5, 4.5, 0.5))
    for (state, action), utility in np.ndenumerate(utilities):
        axes.text(action + 1, state + 1, f"{utility:g}", ha="center", va="center")
    axes.set(title=f"World {world}: utility", xlabel="action", xticks=range(1, 5))
    axes.set_yticks(range(1, 5))
    axes.spines[:].set_visible(False)
