"""Why do crowds above 100 do worse? The paper has two guesses (5.11-5.13), and we test both.

Its first is that fish are left with no gain in any direction, and move at random. Its second is
that social fish mislead one another. Each variant below takes one of these causes away.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.allocation import torus_of
from fishworld.baselines.belief import Cells
from fishworld.baselines.fish import ScriptedActor
from fishworld.baselines.search.likelihood import infotaxis_likelihood
from fishworld.baselines.search.scripted import SCRIPTS
from fishworld.evaluation.jackknife import jackknife
from fishworld.evaluation.move_information import distances_to_sense, progress_of_moves
from fishworld.evaluation.moves import Integers, steps_of
from fishworld.evaluation.plan import Plan
from fishworld.evaluation.results import Estimate
from fishworld.evaluation.rollout import Rollout
from fishworld.grid.settings import MAX_STEPS, WorldSettings
from fishworld.grid.torus import N_MOVES
from fishworld.papers.comparison import Comparison, difference, positive, sample_text
from fishworld.papers.experiment import Row, Sampling, Tasks, columns
from fishworld.protocols import Batch, Policy
from fishworld.rendering import style

SOCIAL = "all social"
AMONG_INFOTAXIS = "one social among infotaxis"
NEVER_WRONG = "all social, only ruling cells out"
NEVER_AIMLESS = "all social, no random moves"
_VARIANTS = (SOCIAL, AMONG_INFOTAXIS, NEVER_WRONG, NEVER_AIMLESS)

CONFIDENCE = 0.99
"""A belief is confidently wrong if the cells that it ranks above the food's hold this much."""

_POPULATIONS = (10, 50, 95, 150, 200)
_SEARCHES = 8_000
_LONE_SEARCHES = 2_000


class Crowd(NamedTuple):
    """What is measured for one variant and number of fish."""

    search_time: Estimate
    random_share: Estimate
    """Of all moves, those chosen at random because none offered any gain."""
    wrong_share: Estimate
    """Of all moves, those chosen on a confidently wrong belief."""


Outcomes = dict[tuple[str, int], Crowd]
"""By variant and number of fish."""


class Inspected(ScriptedActor):
    """The actor of the scripted `social` fish, with its beliefs open to reading."""

    def __init__(self, settings: WorldSettings, n_rows: int, seed: int) -> None:
        super().__init__(SCRIPTS["social"], settings, n_rows, seed)
        self.settings = settings

    def beliefs_of(self, rows: Integers) -> Cells:
        """[row, cell], centred on the fish."""
        assert self.beliefs is not None
        height, width = self.settings.shape
        padded = self.beliefs.cells.reshape(len(self.beliefs.cells), height, -1)
        return padded[rows, :, :width].reshape(len(rows), height * width)

    def moved_at_random(self) -> NDArray[np.bool_]:
        return self.memories.records["aimless"] > 0


class NeverAimless(Inspected):
    """A social fish that never moves at random.

    With no gain in reach, it heads for the nearest cell that could still hold the food.
    """

    def __init__(self, settings: WorldSettings, n_rows: int, seed: int) -> None:
        super().__init__(settings, n_rows, seed)
        torus = torus_of(settings)
        self._nearest_first = distances_to_sense(torus).argsort(axis=None, kind="stable")
        self._move_towards = progress_of_moves(torus).argmax(axis=0).ravel()

    def __call__(self, batch: Batch) -> Integers:
        moves = super().__call__(batch)
        rows = np.flatnonzero(self.moved_at_random())
        possible = (self.beliefs_of(rows) > 0)[:, self._nearest_first]
        nearest_possible = self._nearest_first[possible.argmax(axis=1)]
        moves[rows] = self._move_towards[nearest_possible]
        self.memories.records["aimless"] = False
        return moves


class InspectedPolicy(Policy):
    """The policy whose actor is one of the two classes above."""

    thread_safe = uses_streams = True

    def __init__(self, kind: type[Inspected]) -> None:
        self._kind = kind

    def start(self, settings: WorldSettings, n_rows: int, seed: int) -> Inspected:
        return self._kind(settings, n_rows, seed)


def confidently_wrong(beliefs: Cells, food: Integers) -> NDArray[np.bool_]:
    """Whether the food is outside the likeliest cells that hold `CONFIDENCE` of each belief."""
    at_food = beliefs[np.arange(len(food)), food]
    is_likelier = beliefs > at_food[:, None]
    mass_above_food = np.einsum("ij,ij->i", beliefs, is_likelier)
    return np.asarray(mass_above_food > CONFIDENCE)


def _plan_for(variant: str, n_fish: int, episodes: int, seed: int) -> Plan:
    settings: dict[str, Any] = {"n_fish": n_fish, "n_focal": n_fish, "max_steps": MAX_STEPS}
    if variant == AMONG_INFOTAXIS:
        settings["n_focal"] = 1
    if variant == NEVER_WRONG:  # A neighbour's move then favours no cell that it leaves possible.
        is_possible = infotaxis_likelihood(torus_of(WorldSettings())) > 0
        settings["likelihood"] = is_possible / N_MOVES
    actor_class = NeverAimless if variant == NEVER_AIMLESS else Inspected
    return Plan.of(InspectedPolicy(actor_class), None, episodes, seed, **settings)


def measure(variant: str, n_fish: int, episodes: int, seed: int) -> Crowd:
    """Play the episodes, and look into each focal fish's belief at each of its moves."""
    plan = _plan_for(variant, n_fish, episodes, seed)
    n_focal = plan.settings.n_focal
    shape = plan.settings.shape
    rollout = Rollout(plan, range(episodes))
    n_moves, n_random, n_wrong = np.zeros((3, episodes))
    for step in steps_of(rollout):
        actor = rollout.actor
        assert isinstance(actor, Inspected)
        instances, fish = np.nonzero(step.active[:, :n_focal])
        rows = step.slots[instances] * n_focal + fish

        # A belief is centred on its fish, so the food's cell must be too.
        food_offsets = step.food[instances] - step.positions[instances, fish]
        centred = food_offsets + np.array(shape) // 2
        food_cells = np.ravel_multi_index(tuple(centred.T), shape, "wrap")

        sum_by_episode = partial(np.bincount, step.worlds[instances], minlength=episodes)
        n_moves += sum_by_episode()
        n_random += sum_by_episode(actor.moved_at_random()[rows])
        n_wrong += sum_by_episode(confidently_wrong(actor.beliefs_of(rows), food_cells))

    def share(counts: NDArray[np.float64]) -> Estimate:
        return jackknife(lambda sums: sums[0] / sums[1], np.column_stack([counts, n_moves]))

    return Crowd(Estimate.of(n_moves / n_focal), share(n_random), share(n_wrong))


def tasks(sampling: Sampling) -> Tasks:
    def episodes(variant: str, n_fish: int) -> int:
        lone = variant == AMONG_INFOTAXIS
        return sampling.episodes(_LONE_SEARCHES if lone else _SEARCHES // n_fish)

    return {
        (variant, n): partial(measure, variant, n, episodes(variant, n), sampling.seed)
        for variant in _VARIANTS
        for n in _POPULATIONS
    }


def table(points: Outcomes) -> list[Row]:
    return [
        {
            "variant": variant,
            "n_fish": n_fish,
            **columns("search_time", point.search_time),
            **columns("random_share", point.random_share),
            **columns("wrong_share", point.wrong_share),
            "worlds": point.search_time.count,
        }
        for (variant, n_fish), point in points.items()
    ]


def compare(points: Outcomes) -> list[Comparison]:
    fewer, more = points[SOCIAL, 95], points[SOCIAL, 200]
    sample = sample_text(fewer.search_time.count, more.search_time.count)
    rises = {
        "random moves (5.11)": difference(more.random_share, fewer.random_share),
        "confidently wrong moves (5.13)": difference(more.wrong_share, fewer.wrong_share),
    }
    return [
        positive(f"rise in the share of {what}, 95 to 200 fish", rise, sample)
        for what, rise in rises.items()
    ]


def draw(points: Outcomes, figure: Any) -> None:
    figure.set_size_inches(10, 4)
    panels = figure.subplots(1, 3)
    for number, variant in enumerate(_VARIANTS):
        line = [points[variant, n_fish] for n_fish in _POPULATIONS]
        by_measure = zip(*line, strict=True)
        for axes, estimates in zip(panels, by_measure, strict=True):
            style.series(axes, _POPULATIONS, estimates, number, label=variant)
    panels[0].set(title="Search time", ylabel="mean search time (moves)")
    panels[1].set(title="Moves at random, for lack of gain", ylabel="share of moves")
    wrong = f"Food outside the belief's {CONFIDENCE:.0%} region"
    panels[2].set(title=wrong, ylabel="share of moves")
    for axes in panels:
        axes.set(xlabel="number of fish", xlim=(0, None))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    style.footnote(figure, f"{style.ERROR_NOTE}, over episodes")
