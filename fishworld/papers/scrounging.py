"""Ours, not the paper's: what producing and scrounging pay, against the number of scroungers.

The paper asks what competition for food would change (6.9-6.11), and has no figure for it.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

from fishworld.evaluation.results import Estimate
from fishworld.papers.comparison import Comparison, our_claim, worlds
from fishworld.papers.experiment import Row, Sampling, Tasks, columns
from fishworld.populations.plots import schelling
from fishworld.populations.results import Equilibrium
from fishworld.populations.table import payoffs
from fishworld.rendering import style
from fishworld.settings import Settled

N_FISH = 10
_WORLDS = 2_000


class Findings(NamedTuple):
    choices: dict[str, dict[int, Estimate]]
    """Each policy's payoff, by the number of scroungers among the others."""
    teams: dict[int, Estimate]
    """By the number of scroungers."""
    best: int
    equilibria: list[Equilibrium]


def measure(episodes: int, seed: int) -> Findings:
    def school(n_fish: int, n_scroungers: int) -> dict[str, int]:
        return {"producer": n_fish - n_scroungers, "scrounger": n_scroungers}

    names = Settled("producer"), Settled("scrounger")
    game = payoffs(names, env="FishworldForage-v0", episodes=episodes, seed=seed, workers=1)
    return Findings(
        {
            name: {n: game.payoff(name, school(N_FISH - 1, n)) for n in range(N_FISH)}
            for name in names
        },
        {n: game.team(school(N_FISH, n)).payoff for n in range(N_FISH + 1)},
        game.best_team().counts.get("scrounger", 0),
        game.equilibria(),
    )


def tasks(sampling: Sampling) -> Tasks:
    return {"game": partial(measure, sampling.episodes(_WORLDS), sampling.seed)}


def table(outcomes: Mapping[str, Findings]) -> list[Row]:
    choices, teams, *_ = outcomes["game"]

    def cells(name: str, n_others: int) -> Row:
        if n_others in choices[name]:
            return columns(name, choices[name][n_others])
        return {name: None, f"{name}_stderr": None}

    return [
        {
            "n_scroungers": n,
            **cells("scrounger", n - 1),
            **cells("producer", n),
            **columns("team", team),
            "worlds": team.count,
        }
        for n, team in teams.items()
    ]


def compare(outcomes: Mapping[str, Findings]) -> list[Comparison]:
    choices, teams, best, _ = outcomes["game"]
    temptations = [choices["scrounger"][n] - choices["producer"][n] for n in range(N_FISH)]
    # Fish that keep their parts turn scrounger one by one, for as long as that pays.
    last = next((n for n in range(1, N_FISH) if temptations[n].mean <= 0), N_FISH - 1)
    claims = {
        f"gain from being scrounger number {last}": temptations[last - 1],
        f"loss from being scrounger number {last + 1}": -temptations[last],
        f"team's gain at {best} scroungers over {last}": teams[best] - teams[last],
    }
    return [our_claim(f"{what} (portions)", e, worlds(e.count)) for what, e in claims.items()]


def draw(outcomes: Mapping[str, Findings], figure: Any) -> None:
    choices, teams, best, equilibria = outcomes["game"]
    figure.set_size_inches(8.4, 3.9)
    figure.suptitle("Producers and scroungers (our figure, not the paper's)")
    choice, team = figure.subplots(1, 2, sharey=True)
    schelling(choice, choices, equilibria, N_FISH)
    choice.set(title="One fish's choice", ylabel="portions in an episode", ylim=(0, None))
    style.series(team, list(teams), teams.values(), 2)
    team.axvline(best, **style.REFERENCE, label=f"best team found: {best} scroungers")
    team.set(title="The mean of all ten", xlabel="scroungers", xticks=list(teams))
    team.legend()
    style.footnote(figure, f"{worlds(teams[0].count)} a point. {style.ERROR_NOTE}")
