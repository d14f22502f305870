"""The pictures of a payoff table: for two policies, for three, and for more."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fishworld.evaluation.results import Estimate, Float64Array
from fishworld.populations.results import STABILITY, Dynamics, Equilibrium
from fishworld.populations.sample import Sample
from fishworld.rendering import palette, style

_CORNERS = np.array([[0, 0], [1, 0], [0.5, 0.75**0.5]])
"""Where each of three policies stands alone, in the triangle of their shares."""
_FILLS = {True: "full", False: "none", None: "left"}
"""An equilibrium's marker, by its stability."""


def schelling(
    axes: Any,
    curves: Mapping[str, Mapping[int, Estimate]],
    equilibria: Sequence[Equilibrium],
    n_agents: int,
) -> None:
    """Draw two policies' payoffs against how many co-players follow the second."""
    _, second = curves
    for number, curve in enumerate(curves.values()):
        style.series(axes, list(curve), curve.values(), number)
    legend = dict(zip(axes.containers, curves, strict=True))
    for each in equilibria:
        share = each.shares[second].mean if second in each.shares else 0
        line = axes.axvline(share * (n_agents - 1), **style.REFERENCE)
        line.set_linestyle("--" if each.stable else ":")
        legend[line] = f"equilibrium at {share:.0%}: {STABILITY[each.stable]}"
    axes.legend(legend, legend.values())
    axes.locator_params("x", integer=True)
    axes.set_xlabel(f"how many of the other {n_agents - 1} follow {second}")


def simplex(axes: Any, sample: Sample, equilibria: Sequence[Equilibrium]) -> None:
    """Draw the flow of replicator dynamics in the triangle of three policies' shares."""
    names = list(sample.arena.policies)
    xs = np.linspace(0, 1, 61)
    ys = np.linspace(0, _CORNERS[2, 1], 53)
    flows = _flows(sample, xs, ys)
    speeds = np.linalg.norm(flows, axis=-1)
    widths = 0.3 + 1.6 * np.nan_to_num(speeds / (np.nanmax(speeds) or 1))
    axes.streamplot(xs, ys, flows[..., 0], flows[..., 1], color=palette.BLUE, linewidth=widths)

    [triangle] = axes.fill(*_CORNERS.T, facecolor="none", edgecolor=palette.INK, zorder=3)
    axes.collections[0].set_clip_path(triangle)
    for name, corner, height in zip(names, _CORNERS, (-18, -18, 10), strict=True):
        axes.annotate(name, corner, (0, height), textcoords="offset points", ha="center")

    legend = {}
    for each in equilibria:
        shares = [each.shares[name].mean if name in each.shares else 0 for name in names]
        x, y = shares @ _CORNERS
        look = {"fillstyle": _FILLS[each.stable], "markersize": 9, "markeredgewidth": 1.6}
        [dot] = axes.plot(x, y, "o", color=palette.VERMILION, zorder=4, **look)
        legend[f"equilibrium: {STABILITY[each.stable]}"] = dot
    axes.legend(legend.values(), legend, loc="upper left", bbox_to_anchor=(0.62, 0.9))
    axes.set(aspect="equal", xlim=(-0.1, 1.1), ylim=(-0.08, 0.96))
    axes.set_axis_off()


def _flows(sample: Sample, xs: Float64Array, ys: Float64Array) -> Float64Array:
    """[y, x, (dx, dy)]: the population's velocity, or NaN well outside the triangle."""
    x_grid, y_grid = np.meshgrid(xs, ys)
    places = np.stack([x_grid, y_grid, np.ones_like(x_grid)], axis=-1)
    grid_of_shares = places @ np.linalg.inv(np.column_stack([_CORNERS, np.ones(3)]))
    flows = np.full((*x_grid.shape, 2), np.nan)
    for row, column in np.argwhere(grid_of_shares.min(axis=-1) > -0.02):
        shares = np.maximum(grid_of_shares[row, column], 0)
        shares /= shares.sum()
        [gains] = sample.gains(shares[None])
        flows[row, column] = (shares * gains) @ _CORNERS
    return flows


def shares_over_time(axes: Any, dynamics: Dynamics) -> None:
    """Draw each policy's share against time, in a band of one standard error."""
    legend = {}
    for number, (name, shares) in enumerate(dynamics.shares.items()):
        look = style.look(number)
        error = dynamics.stderrs[name]
        [line] = axes.plot(
            dynamics.times, shares, color=look["color"], marker=look["marker"], markevery=20
        )
        axes.fill_between(
            dynamics.times, shares - error, shares + error, color=look["color"], alpha=0.2, lw=0
        )
        legend[line] = name
    axes.legend(legend, legend.values(), loc="upper left", bbox_to_anchor=(1, 1))
    axes.set(xlabel="time", ylabel="share of the population", ylim=(-0.02, 1.02))
