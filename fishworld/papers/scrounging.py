"""A figure of our own: what producers and scroungers earn, against the number of scroungers.

The paper asks what competition for food would change (6.9-6.11), and has no figure for it.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

from fishworld.evaluation.results import Estimate
from fishworld.papers.comparison import Comparison, our_claim, sample_text
from fishworld.papers.experiment import Row, Sampling, Tasks, columns
from fishworld.policies.named import Named
from fishworld.populations.plots import schelling
from fishworld.populations.results import Equilibrium
from fishworld.populations.table import payoffs
from fishworld.rendering import style

N_FISH = 10
_EPISODES = 2_000


class Findings(NamedTuple):
    """What one payoff table says about a school of producers and scroungers."""

    choices: dict[str, dict[int, Estimate]]
    """Each policy's payoff, by the number of scroungers among the others."""
    teams: dict[int, Estimate]
    """The whole school's mean payoff, by its number of scroungers."""
    best: int
    """The number of scroungers in the best team."""
    equilibria: list[Equilibrium]


def measure(episodes: int, seed: int) -> Findings:
    def school(n_fish: int, n_scroungers: int) -> dict[str, int]:
        return {"producer": n_fish - n_scroungers, "scrounger": n_scroungers}

    names = "producer", "scrounger"
    policies = [Named(name) for name in names]
    game = payoffs(policies, env="FishworldForage-v0", episodes=episodes, seed=seed, workers=1)
    choices = {
        name: {n: game.payoff(name, school(N_FISH - 1, n)) for n in range(N_FISH)} for name in names
    }
    teams = {n: game.team(school(N_FISH, n)).payoff for n in range(N_FISH + 1)}
    best = game.best_team().counts.get("scrounger", 0)
    return Findings(choices, teams, best, game.equilibria())


def tasks(sampling: Sampling) -> Tasks:
    return {"game": partial(measure, sampling.episodes(_EPISODES), sampling.seed)}


def table(outcomes: Mapping[str, Findings]) -> list[Row]:
    choices, teams, _, _ = outcomes["game"]

    def cells(name: str, n_others: int) -> Row:
        """A policy's payoff among so many other scroungers. It is empty if no such fish exists."""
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
    # Producers turn scrounger one by one, for as long as each gains by it.
    last = next((n for n in range(1, N_FISH) if temptations[n].mean <= 0), N_FISH - 1)
    claims = {
        f"gain from being scrounger number {last}": temptations[last - 1],
        f"loss from being scrounger number {last + 1}": -temptations[last],
        f"team's gain at {best} scroungers over {last}": teams[best] - teams[last],
    }
    return [
        our_claim(f"{what} (portions)", ours, sample_text(ours.count))
        for what, ours in claims.items()
    ]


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
    style.footnote(figure, f"{sample_text(teams[0].count)} a point. {style.ERROR_NOTE}")
