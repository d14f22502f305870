"""Alignment, nearest-neighbour distance and local density, beside those of independent fish.

Fish that ignore each other are not spread evenly: all that still search are away from the same
food, and fewer are left as time passes. So each measure is taken twice. The second time, the focal
fish's offset from the food and its move are those that it had in another world at the same step.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.evaluation.jackknife import N_GROUPS, jackknife
from fishworld.evaluation.moves import Integers, Step
from fishworld.evaluation.results import Estimate
from fishworld.grid.torus import COLUMN_STEP, NO_MOVE, ROW_STEP, Torus
from fishworld.protocols import Mask

MEASURES = ("alignment", "nearest_neighbour_distance", "local_density")
MAX_VIEWERS = 16
"""Focal fish are alike, so the first few stand for all, at a cost in proportion to the school."""

Sums = NDArray[np.float64]
"""[measure, group of worlds, as played or shuffled, total or count]"""

_COSINES = np.outer(ROW_STEP, ROW_STEP) + np.outer(COLUMN_STEP, COLUMN_STEP)
_UNSEEN = -1


class Collective(NamedTuple):
    """One measure of how fish swim together."""

    observed: Estimate
    independent: Estimate
    """For fish that share nothing but the food's place and the time."""
    excess: Estimate
    """`observed` less `independent`, paired."""


class _Company(NamedTuple):
    """The other fish in the worlds of some viewers."""

    keys: Integers
    """[viewer]: its number and its world's age, in one."""
    groups: Integers
    states: NDArray[np.int16]
    """[viewer, (row, column, move), fish], with the food at (0, 0)."""
    present: Mask


class Census:
    """Adds up the measures as a rollout goes. Each viewer borrows the last one's with its key."""

    def __init__(self, torus: Torus, n_focal: int, first_world: int) -> None:
        self._torus, self._first_world = torus, first_world
        self._n_viewers = min(n_focal, MAX_VIEWERS)
        self._sums: Sums = np.zeros((len(MEASURES), N_GROUPS, 2, 2))
        self._latest = np.full((0, 3), _UNSEEN, np.int16)
        """[key]: the state of the last viewer that had it."""
        self._waiting: list[_Company] = []
        """Those that were first with their key, and so borrow from the last of all."""

    def add(self, step: Step) -> None:
        places, fish = np.nonzero(step.active[:, : self._n_viewers])
        if not len(places) or step.active.shape[1] == 1:
            return
        keys = step.ages[places] * self._n_viewers + fish
        order = keys.argsort(kind="stable")
        keys, places, fish, viewers = keys[order], places[order], fish[order], np.arange(len(keys))
        states = np.empty((len(step.worlds), 3, step.active.shape[1]), np.int16)
        for axis, side in enumerate(self._torus[:2]):
            offsets = np.subtract(
                step.positions[..., axis], step.food[:, axis, None], dtype=np.int16
            )
            states[:, axis] = offsets + np.int16(side) * (offsets < 0)
        states[:, 2] = step.moves
        groups = (self._first_world + step.worlds[places]) % N_GROUPS
        company = _Company(keys, groups, states[places], step.active[places])
        company.present[viewers, fish] = False
        own = company.states[viewers, :, fish]
        self._measure(0, own, company)

        borrowed = self._swap(keys, own)
        is_first = borrowed[:, 0] == _UNSEEN
        if is_first.any():
            self._waiting.append(_Company(*(part[is_first] for part in company)))
            company, borrowed = (
                _Company(*(part[~is_first] for part in company)),
                borrowed[~is_first],
            )
        self._measure(1, borrowed, company)

    def finish(self) -> Sums:
        while self._waiting:
            company = self._waiting.pop()
            self._measure(1, self._latest[company.keys], company)
        return self._sums

    def _swap(self, keys: Integers, own: NDArray[np.int16]) -> NDArray[np.int16]:
        """For sorted keys, the state that came before each of these with the same key."""
        if keys[-1] >= len(self._latest):
            self._latest = np.pad(
                self._latest, [(0, keys[-1] + 1), (0, 0)], constant_values=_UNSEEN
            )
        borrowed, repeats = self._latest[keys], keys[1:] == keys[:-1]
        borrowed[1:][repeats] = own[:-1][repeats]
        is_last = np.append(~repeats, True)
        self._latest[keys[is_last]] = own[is_last]
        return borrowed

    def _measure(self, kind: int, own: NDArray[np.int16], company: _Company) -> None:
        rows, columns, sensor_range = self._torus
        down, right = (abs(company.states[:, axis] - own[:, axis, None]) for axis in range(2))
        down, right = np.minimum(down, rows - down), np.minimum(right, columns - right)
        distances = np.where(company.present, down + right, rows + columns).min(axis=1)
        has_company = distances < rows + columns
        viewer, other = np.nonzero(company.present & (np.maximum(down, right) <= sensor_range))
        moves = own[viewer, 2], company.states[viewer, 2, other]
        parts: list[tuple[Integers, Any, Any]] = [
            (company.groups[viewer], _COSINES[moves], np.maximum(*moves) < NO_MOVE),
            (company.groups, distances * has_company, has_company),
            (company.groups, np.bincount(viewer, minlength=len(own)), None),
        ]
        for sums, (groups, totals, counts) in zip(self._sums, parts, strict=True):
            sums[:, kind, 0] += np.bincount(groups, totals, N_GROUPS)
            sums[:, kind, 1] += np.bincount(groups, counts, N_GROUPS)


def collective_from(sums: Sums) -> Collective | None:
    """From one measure's sums. None if hardly any fish had the company that it needs."""
    if (sums[..., 1] > 0).sum(axis=0).min() < 2:
        return None

    def mixture(weights: tuple[int, int]) -> Estimate:
        return jackknife(lambda total: float(total[:, 0] / total[:, 1] @ weights), sums)

    return Collective(mixture((1, 0)), mixture((0, 1)), mixture((1, -1)))
