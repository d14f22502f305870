"""Ours, not the paper's: what producing and scrounging pay, against the number of scroungers.

The paper asks what competition for food would change (6.9-6.11), and has no figure for it.
"""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.evaluation.plan import Plan
from fishworld.evaluation.results import Estimate
from fishworld.evaluation.rollout import play
from fishworld.papers.comparison import N_ERRORS, Comparison, our_claim, worlds
from fishworld.papers.experiment import Row, Sampling, Tasks, columns
from fishworld.rendering import palette, style

Returns = NDArray[np.float64]
"""[world, fish], with the scroungers first."""
Outcomes = dict[int, Returns]
"""By the number of scroungers."""

N_FISH = 10
_WORLDS = 2_000


def measure(n_scroungers: int, episodes: int, seed: int) -> Returns:
    others = {"scrounger": max(n_scroungers - 1, 0)}
    others["producer"] = N_FISH - 1 - others["scrounger"]
    first = "scrounger" if n_scroungers else "producer"
    plan = Plan.of(first, "FishworldForage-v0", episodes, seed, n_fish=N_FISH, others=others)
    return play(plan, range(episodes), everyone=True).values


def tasks(sampling: Sampling) -> Tasks:
    episodes = sampling.episodes(_WORLDS)
    return {n: partial(measure, n, episodes, sampling.seed) for n in range(N_FISH + 1)}


def _scrounging(outcomes: Outcomes, n_others: int) -> Returns:
    """[world]: what scrounging pays a fish, among this many other scroungers."""
    return outcomes[n_others + 1][:, : n_others + 1].mean(axis=1)  # type: ignore[no-any-return]


def _producing(outcomes: Outcomes, n_others: int) -> Returns:
    return outcomes[n_others][:, n_others:].mean(axis=1)  # type: ignore[no-any-return]


def _temptation(outcomes: Outcomes, n_others: int) -> Estimate:
    return Estimate.of(_scrounging(outcomes, n_others) - _producing(outcomes, n_others))


def equilibrium(outcomes: Outcomes) -> int:
    """Where producers stop turning scrounger, if they switch one by one while it pays."""
    return next((n for n in range(N_FISH) if _temptation(outcomes, n).mean <= 0), N_FISH)


def optimum(outcomes: Outcomes) -> int:
    return max(outcomes, key=lambda n: float(outcomes[n].mean()))


def _team_gain(outcomes: Outcomes, n_scroungers: int, rival: int) -> Estimate:
    return Estimate.of((outcomes[n_scroungers] - outcomes[rival]).mean(axis=1))


def near_optimum(outcomes: Outcomes) -> list[int]:
    """The numbers of scroungers that this sample cannot tell from the best."""
    lags = {n: _team_gain(outcomes, optimum(outcomes), n) for n in outcomes}
    return [n for n, lag in lags.items() if lag.mean <= N_ERRORS * lag.stderr]


def table(outcomes: Outcomes) -> list[Row]:
    def cells(name: str, returns: Returns) -> Row:
        if returns.size:
            return columns(name, Estimate.of(returns.mean(axis=1)))
        return {name: None, f"{name}_stderr": None}

    return [
        {
            "n_scroungers": n,
            **cells("scrounger", returns[:, :n]),
            **cells("producer", returns[:, n:]),
            **cells("team", returns),
            "worlds": len(returns),
        }
        for n, returns in outcomes.items()
    ]


def compare(outcomes: Outcomes) -> list[Comparison]:
    stable, best = equilibrium(outcomes), optimum(outcomes)
    sample, last = worlds(len(outcomes[0])), np.clip(stable, 1, N_FISH - 1).item()
    regret = _temptation(outcomes, last)
    claims = {
        f"gain from being scrounger number {last}": _temptation(outcomes, last - 1),
        f"loss from being scrounger number {last + 1}": regret._replace(mean=-regret.mean),
        f"team's gain at {best} scroungers over {stable}": _team_gain(outcomes, best, stable),
    }
    return [our_claim(f"{what} (portions)", gain, sample) for what, gain in claims.items()]


def draw(outcomes: Outcomes, figure: Any) -> None:
    figure.set_size_inches(8.4, 3.9)
    figure.suptitle("Producers and scroungers (our figure, not the paper's)")
    choice, team = figure.subplots(1, 2, sharey=True)
    others = range(N_FISH)
    for number, (label, pay) in enumerate({"produce": _producing, "scrounge": _scrounging}.items()):
        estimates = [Estimate.of(pay(outcomes, n)) for n in others]
        style.series(choice, others, estimates, number, label=label)
    choice.set(title="One fish's choice", xlabel="scroungers among the other nine", xticks=others)
    choice.set(ylabel="portions in an episode", ylim=(0, None))
    choice.legend()

    means = {n: Estimate.of(returns.mean(axis=1)) for n, returns in outcomes.items()}
    style.series(team, list(means), means.values(), 2)
    best, stable = " or ".join(map(str, near_optimum(outcomes))), equilibrium(outcomes)
    marks = {
        f"team's optimum: {best}": (optimum(outcomes), 45),
        f"equilibrium: {stable}": (stable, 35),
    }
    for label, (n, height) in marks.items():
        arrow = {"arrowstyle": "->", "color": palette.GREY, "shrinkB": 4}
        place = {"textcoords": "offset points", "ha": "center", "arrowprops": arrow}
        team.annotate(label, (n, means[n].mean), (0, height), **place)
    team.set(title="The mean of all ten", xlabel="scroungers", xticks=list(means))
    style.footnote(figure, f"{worlds(len(outcomes[0]))} a point. {style.ERROR_NOTE}")
