"""Counting the focal fish's moves against where the food was, relative to the fish."""

from typing import Any

import numpy as np

from fishworld.errors import BadValueError
from fishworld.evaluation.jackknife import N_GROUPS
from fishworld.evaluation.moves import Integers, Step
from fishworld.evaluation.rollout import Rollout
from fishworld.grid.settings import GridSettings
from fishworld.grid.torus import N_MOVES, wrap
from fishworld.kernels.compiler import Bound, as_int, kernel
from fishworld.kernels.streams import FITTING, streams_for

_N_CHOICES = N_MOVES + 1  # The last is to stay.
_TRUE, _SHUFFLED = range(2)


def shape_of_counts(settings: GridSettings) -> tuple[int, ...]:
    """[true or shuffled food, group of episodes, move, row, column]"""
    return 2, N_GROUPS, _N_CHOICES, *settings.shape


class MoveCounts:
    """Counts moves as a rollout goes: against the true food, and against food that is unrelated.

    The second table has no information but the estimator's bias. Its food is shifted once for a
    whole episode, which keeps the correlations along a path that set the size of that bias.
    """

    def __init__(self, rollout: Rollout) -> None:
        settings, episodes = rollout.plan.settings, rollout.episodes
        self.counts = np.zeros(shape_of_counts(settings), np.int64)
        self._n_focal = rollout.plan.n_agents
        self._first_episode = episodes.start
        streams = streams_for(FITTING, rollout.plan.seed, episodes.start, len(episodes))
        cells = (streams % np.uint64(np.prod(settings.shape))).astype(np.int64)
        self._shifts = np.column_stack(np.unravel_index(cells, settings.shape))
        self._count = Bound(_count_moves)

    def add(self, step: Step) -> None:
        self._count.call(step, self._n_focal, self._first_episode, self._shifts, self.counts)


@kernel
def _count_moves(
    step: Step, n_focal: int, first_episode: int, shifts: Integers, counts: Integers
) -> None:
    rows, columns = counts.shape[-2:]
    for running in range(len(step.worlds)):
        episode = step.worlds[running]
        group = (first_episode + episode) % N_GROUPS
        food_row = as_int(step.food[running, 0])
        food_column = as_int(step.food[running, 1])
        shift = shifts[episode]
        if step.ages[running] == 0:  # Until now it held the cell where the unrelated food begins.
            shift[0] = (shift[0] - food_row) % rows
            shift[1] = (shift[1] - food_column) % columns
        for fish in range(n_focal):
            if not step.active[running, fish]:
                continue
            move = step.moves[running, fish]
            down = wrap(food_row - step.positions[running, fish, 0], rows)
            right = wrap(food_column - step.positions[running, fish, 1], columns)
            row = wrap(rows // 2 + down, rows)
            column = wrap(columns // 2 + right, columns)
            counts[_TRUE, group, move, row, column] += 1
            row = wrap(row + shift[0], rows)
            column = wrap(column + shift[1], columns)
            counts[_SHUFFLED, group, move, row, column] += 1


def checked(step: Step, settings: GridSettings) -> Step:
    """The step in the types that kernels take. A user's `tracks()` may hold anything."""
    positions = np.asarray(step.positions, np.int16)
    food = np.asarray(step.food, np.int16)
    moves = np.asarray(step.moves, np.uint8)
    n_running = len(step.worlds)
    fits = (
        positions.shape == (n_running, settings.n_fish, 2)
        and moves.shape == (n_running, settings.n_fish)
        and food.shape == (n_running, 2)
        and moves.max() < _N_CHOICES
        and _are_cells(positions.reshape(-1, 2), *settings.shape)
        and _are_cells(food, *settings.shape)
    )
    if not fits:
        raise BadValueError(
            f"{settings.env}'s tracks() must give a cell of the torus for the food and for each "
            "of n_fish, and moves from 0 to 4"
        )
    active = np.asarray(step.active, np.bool_)
    converted = step._replace(positions=positions, moves=moves, active=active, food=food)
    return Step._make(map(np.ascontiguousarray, converted))


@kernel
def _are_cells(places: Any, rows: int, columns: int) -> bool:
    fits = True
    for place in range(len(places)):
        row, column = places[place, 0], places[place, 1]
        fits &= (row >= 0) & (row < rows) & (column >= 0) & (column < columns)
    return fits
