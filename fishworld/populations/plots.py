"""A Schelling diagram for two policies, flows on a simplex for three, and shares over time."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fishworld.evaluation.results import Estimate
from fishworld.populations.results import STABILITY, Dynamics, Equilibrium
from fishworld.populations.sample import Sample
from fishworld.rendering import palette, style

_CORNERS = np.array([[0, 0], [1, 0], [0.5, 0.75**0.5]])
_FILLS = {True: "full", False: "none", None: "left"}


def schelling(
    axes: Any,
    curves: Mapping[str, Mapping[int, Estimate]],
    equilibria: Sequence[Equilibrium],
    n_agents: int,
) -> None:
    """`curves` has each policy's payoff, by how many of the others follow the second."""
    _, second = curves
    for number, curve in enumerate(curves.values()):
        style.series(axes, list(curve), curve.values(), number)
    key = dict(zip(axes.containers, curves, strict=True))
    for each in equilibria:
        share = each.shares[second].mean if second in each.shares else 0
        line = axes.axvline(share * (n_agents - 1), **style.REFERENCE)
        line.set_linestyle("--" if each.stable else ":")
        key[line] = f"equilibrium at {share:.0%}: {STABILITY[each.stable]}"
    axes.legend(key, key.values())
    axes.locator_params("x", integer=True)
    axes.set_xlabel(f"how many of the other {n_agents - 1} follow {second}")


def simplex(axes: Any, sample: Sample, equilibria: Sequence[Equilibrium]) -> None:
    names = list(sample.arena.policies)
    xs, ys = np.linspace(0, 1, 61), np.linspace(0, _CORNERS[2, 1], 53)
    places = np.stack([*np.meshgrid(xs, ys), np.ones((len(ys), len(xs)))], axis=-1)
    shares = places @ np.linalg.inv(np.column_stack([_CORNERS, np.ones(3)]))
    flows = np.full((*shares.shape[:2], 2), np.nan)
    for cell in map(tuple, np.argwhere(shares.min(axis=-1) > -0.02)):
        here = np.maximum(shares[cell], 0) / np.maximum(shares[cell], 0).sum()
        flows[cell] = (here * sample.gains(here[None])[0]) @ _CORNERS
    speeds = np.linalg.norm(flows, axis=-1)
    widths = 0.3 + 1.6 * np.nan_to_num(speeds / (np.nanmax(speeds) or 1))
    axes.streamplot(xs, ys, *flows.transpose(2, 0, 1), color=palette.BLUE, linewidth=widths)
    [triangle] = axes.fill(*_CORNERS.T, facecolor="none", edgecolor=palette.INK, zorder=3)
    axes.collections[0].set_clip_path(triangle)
    for name, corner, height in zip(names, _CORNERS, (-18, -18, 10), strict=True):
        axes.annotate(name, corner, (0, height), textcoords="offset points", ha="center")
    key = {}
    for each in equilibria:
        place = sum(share.mean * _CORNERS[names.index(n)] for n, share in each.shares.items())
        look = {"fillstyle": _FILLS[each.stable], "markersize": 9, "markeredgewidth": 1.6}
        [dot] = axes.plot(*np.array(place), "o", color=palette.VERMILION, zorder=4, **look)
        key[f"equilibrium: {STABILITY[each.stable]}"] = dot
    axes.legend(key.values(), key, loc="upper left", bbox_to_anchor=(0.62, 0.9))
    axes.set(aspect="equal", xlim=(-0.1, 1.1), ylim=(-0.08, 0.96))
    axes.set_axis_off()


def shares_over_time(axes: Any, dynamics: Dynamics) -> None:
    key = {}
    for number, (name, shares) in enumerate(dynamics.shares.items()):
        look, error = style.look(number), dynamics.stderrs[name]
        [line] = axes.plot(
            dynamics.times, shares, color=look["color"], marker=look["marker"], markevery=20
        )
        axes.fill_between(
            dynamics.times, shares - error, shares + error, color=look["color"], alpha=0.2, lw=0
        )
        key[line] = name
    axes.legend(key, key.values(), loc="upper left", bbox_to_anchor=(1, 1))
    axes.set(xlabel="time", ylabel="share of the population", ylim=(-0.02, 1.02))
