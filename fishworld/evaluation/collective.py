"""Alignment, nearest-neighbour distance and local density, beside those of independent fish.

Fish that ignore each other are not spread evenly: all that still search are away from the same
food, and fewer are left as time passes. So each measure is taken twice. The second time, the focal
fish's offset from the food and its move are those that it had in another world at the same step.

That holds only if fish share nothing else. Foragers have also fed at the same earlier patches, and
walls turn all fish alike, so such worlds get no second figure.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.checks import fits_in_memory
from fishworld.evaluation.jackknife import N_GROUPS, ratio
from fishworld.evaluation.moves import Step
from fishworld.evaluation.results import Estimate
from fishworld.grid.torus import COLUMN_STEP, ROW_STEP, Torus, wrap
from fishworld.kernels.compiler import Bound, as_int, helper, inline, kernel

MEASURES = ("alignment", "nearest_neighbour_distance", "local_density")
MAX_VIEWERS = 16
"""Focal fish are alike, so the first few stand for all, at a cost in proportion to the school."""

Sums = NDArray[np.float64]
"""[measure, group of worlds, as played or shuffled, total or count]"""

_ROW, _COLUMN, _DOWN, _RIGHT, _PRESENT = range(5)
_N_FIELDS = 5
_States = NDArray[np.int16]
"""[field, fish]: cells with the food at (0, 0), the steps of their moves, and who counts."""


class Collective(NamedTuple):
    """One measure of how fish swim together."""

    observed: Estimate
    independent: Estimate | None
    """For fish that share nothing but the food's place and the time. Only a search has it."""
    excess: Estimate | None
    """`observed` less `independent`, paired."""


class _Loans(NamedTuple):
    """By a viewer's number and its world's age. Each viewer borrows the state of the one before."""

    latest: NDArray[np.int16]
    """[key, field]"""
    first_company: NDArray[np.int16]
    """[key, field, fish]: of the first viewer, which borrows from the last of all."""
    first_group: NDArray[np.int16]


class Census:
    """Adds up the measures as a rollout goes."""

    def __init__(
        self, torus: Torus, n_fish: int, n_focal: int, first_world: int, shuffles: bool
    ) -> None:
        self._torus, self._first_world, self._shuffles = torus, first_world, shuffles
        self._n_viewers = min(n_focal, MAX_VIEWERS)
        self._sums: Sums = np.zeros((len(MEASURES), N_GROUPS, 2, 2))
        self._states = np.zeros((_N_FIELDS, n_fish), np.int16)
        shapes = (0, _N_FIELDS), (0, _N_FIELDS, n_fish), (0,)
        self._loans = _Loans(*(np.zeros(shape, np.int16) for shape in shapes))
        self._add = Bound(_add)

    def add(self, step: Step) -> None:
        if self._states.shape[1] == 1:
            return
        n_keys = (int(step.ages.max()) + 1) * self._n_viewers
        if self._shuffles and n_keys > len(self._loans.latest):
            fits_in_memory("the collective measures", 4 * n_keys * self._states.nbytes)
            more = (np.zeros((n_keys, *part.shape[1:]), np.int16) for part in self._loans)
            self._loans = _Loans(*map(np.concatenate, zip(self._loans, more, strict=True)))
        arguments = self._n_viewers, self._first_world, self._states, self._loans, self._sums
        self._add.call(self._torus, step, *arguments)

    def finish(self) -> Sums:
        _repay(self._torus, self._loans, self._sums)
        return self._sums


@kernel
def _add(
    torus: Torus,
    step: Step,
    n_viewers: int,
    first_world: int,
    states: _States,
    loans: _Loans,
    sums: Sums,
) -> None:
    for place in range(len(step.worlds)):
        group = (first_world + step.worlds[place]) % N_GROUPS
        _describe(torus, step, place, states)
        for viewer in range(n_viewers):
            if not step.active[place, viewer]:
                continue
            states[_PRESENT, viewer] = False
            _measure(torus, states[:, viewer], states, sums[:, group, 0])
            if len(loans.latest):
                key = step.ages[place] * n_viewers + viewer
                if loans.latest[key, _PRESENT]:
                    _measure(torus, loans.latest[key], states, sums[:, group, 1])
                else:
                    loans.first_group[key] = group
                    for field in range(_N_FIELDS):
                        for fish in range(states.shape[1]):
                            loans.first_company[key, field, fish] = states[field, fish]
                for field in range(_N_FIELDS):
                    loans.latest[key, field] = states[field, viewer] if field != _PRESENT else True
            states[_PRESENT, viewer] = True


@kernel
def _repay(torus: Torus, loans: _Loans, sums: Sums) -> None:
    for key in range(len(loans.latest)):
        if loans.latest[key, _PRESENT]:
            totals = sums[:, loans.first_group[key], 1]
            _measure(torus, loans.latest[key], loans.first_company[key], totals)


@inline
def _describe(torus: Torus, step: Step, place: int, states: _States) -> None:
    positions, food_row, food_column = (
        step.positions[place],
        step.food[place, 0],
        step.food[place, 1],
    )
    for fish in range(states.shape[1]):
        move = np.uint64(step.moves[place, fish])
        states[_ROW, fish] = wrap(as_int(positions[fish, 0]) - food_row, torus.rows)
        states[_COLUMN, fish] = wrap(as_int(positions[fish, 1]) - food_column, torus.columns)
        states[_DOWN, fish], states[_RIGHT, fish] = ROW_STEP[move], COLUMN_STEP[move]
        states[_PRESENT, fish] = step.active[place, fish]


@inline
def _gap(first: Any, second: Any, side: Any) -> Any:
    gap = np.int16(max(first, second) - min(first, second))
    return min(gap, np.int16(side - gap))


@helper
def _measure(torus: Torus, own: NDArray[np.int16], others: _States, sums: Sums) -> None:
    """Add one viewer's totals and counts. Without branches and in 16 bits, the loop vectorises."""
    rows, columns, reach = np.int16(torus.rows), np.int16(torus.columns), np.int16(torus[2])
    row, column, own_down, own_right = own[_ROW], own[_COLUMN], own[_DOWN], own[_RIGHT]
    nearest = far = np.int16(rows + columns)
    n_near = n_moving = cosines = np.int16(0)
    for fish in range(others.shape[1]):
        down, right = (
            _gap(others[_ROW, fish], row, rows),
            _gap(others[_COLUMN, fish], column, columns),
        )
        is_present = others[_PRESENT, fish] != 0
        is_near = is_present & (max(down, right) <= reach)
        its_down, its_right = others[_DOWN, fish], others[_RIGHT, fish]
        nearest = min(nearest, np.int16(down + right) if is_present else far)
        n_near = np.int16(n_near + is_near)
        n_moving = np.int16(n_moving + (is_near & (its_down != its_right)))
        cosines = np.int16(cosines + is_near * (its_down * own_down + its_right * own_right))
    sums[0, 0] += cosines
    sums[0, 1] += n_moving * (own_down != own_right)
    sums[1, 0] += nearest * (nearest < far)
    sums[1, 1] += nearest < far
    sums[2, 0] += n_near
    sums[2, 1] += 1


def collective_from(sums: Sums, worlds: Mapping[str, Any]) -> Collective | None:
    """From one measure's sums. None if hardly any fish had the company that it needs."""
    observed, independent = (
        ratio(totals, counts, worlds) for totals, counts in sums.transpose(1, 2, 0)
    )
    return observed and Collective(observed, independent, independent and observed - independent)
