"""Alignment, nearest-neighbour distance and local density, beside those of independent fish.

Fish that ignore each other are not spread evenly: all that still search are away from the same
food, and fewer are left as time passes. So each measure is taken twice. The second time, the focal
fish's offset from the food and its move are those that it had in another episode at that step.

That holds only if fish share nothing else. Foragers have also fed at the same earlier patches, and
walls turn all fish alike, so such environments get no second figure.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.checks import fits_in_memory
from fishworld.evaluation.jackknife import N_GROUPS, ratio
from fishworld.evaluation.moves import Step
from fishworld.evaluation.results import Estimate
from fishworld.evaluation.rollout import Rollout
from fishworld.grid.rules import is_usual_search
from fishworld.grid.torus import COLUMN_STEP, ROW_STEP, Torus, new_torus, wrap
from fishworld.kernels.compiler import Bound, as_int, helper, inline, kernel

MEASURES = ("alignment", "nearest_neighbour_distance", "local_density")
MAX_VIEWERS = 16
"""Focal fish are alike, so the first few stand for all, at a cost in proportion to the school."""

Sums = NDArray[np.float64]
"""[measure, group of episodes, as played or shuffled, total or count]"""
_ALIGNMENT, _DISTANCE, _DENSITY = range(len(MEASURES))
_PLAYED, _SHUFFLED = range(2)
_TOTAL, _COUNT = range(2)

_ROW, _COLUMN, _DOWN, _RIGHT, _PRESENT = range(5)
_N_FIELDS = 5
_States = NDArray[np.int16]
"""[field, fish]: each fish's cell with the food at (0, 0), its move, and whether it counts."""


class Collective(NamedTuple):
    """One measure of how fish swim together."""

    observed: Estimate
    independent: Estimate | None
    """For fish that share nothing but the food's place and the time. Only a search has it."""
    excess: Estimate | None
    """`observed` less `independent`, paired."""


class _Shuffle(NamedTuple):
    """What is kept in order to measure a viewer's state among the fish of another episode.

    A key stands for one viewer at one step of an episode. Each episode is measured with the state
    that the episode before left under the key. The first must wait for the last of all, so its
    school is kept until then.
    """

    latest_viewer: NDArray[np.int16]
    """[key, field]"""
    first_school: NDArray[np.int16]
    """[key, field, fish]"""
    first_group: NDArray[np.int16]
    """[key]"""

    @classmethod
    def empty(cls, n_keys: int, n_fish: int) -> "_Shuffle":
        return cls(
            latest_viewer=np.zeros((n_keys, _N_FIELDS), np.int16),
            first_school=np.zeros((n_keys, _N_FIELDS, n_fish), np.int16),
            first_group=np.zeros(n_keys, np.int16),
        )


class CollectiveStatistics:
    """Adds up the measures as a rollout goes."""

    def __init__(self, rollout: Rollout) -> None:
        settings = rollout.plan.settings
        self._torus = new_torus(settings.shape, settings.sensor_range)
        self._n_fish = settings.n_fish
        self._n_viewers = min(rollout.plan.n_agents, MAX_VIEWERS)
        self._first_episode = rollout.episodes.start
        self._shuffles = is_usual_search(settings)
        self._sums: Sums = np.zeros((len(MEASURES), N_GROUPS, 2, 2))
        self._states = np.zeros((_N_FIELDS, self._n_fish), np.int16)
        self._shuffle = _Shuffle.empty(0, self._n_fish)
        self._add_step = Bound(_add_step)

    def add(self, step: Step) -> None:
        if self._n_fish == 1:
            return
        if self._shuffles:
            self._make_room(n_keys=(int(step.ages.max()) + 1) * self._n_viewers)
        self._add_step.call(
            self._torus,
            step,
            self._n_viewers,
            self._first_episode,
            self._states,
            self._shuffle,
            self._sums,
        )

    def _make_room(self, n_keys: int) -> None:
        """If there are fewer than `n_keys`, add that many, so that growing is rare."""
        if n_keys > len(self._shuffle.first_group):
            fits_in_memory("the collective measures", 4 * n_keys * self._states.nbytes)
            more = _Shuffle.empty(n_keys, self._n_fish)
            pairs = zip(self._shuffle, more, strict=True)
            self._shuffle = _Shuffle._make(map(np.concatenate, pairs))

    def finish(self) -> Sums:
        _measure_first_schools(self._torus, self._shuffle, self._sums)
        return self._sums


@kernel
def _add_step(
    torus: Torus,
    step: Step,
    n_viewers: int,
    first_episode: int,
    states: _States,
    shuffle: _Shuffle,
    sums: Sums,
) -> None:
    """Measure each viewer of each running episode. `states` is scratch space."""
    for running in range(len(step.worlds)):
        group = (first_episode + step.worlds[running]) % N_GROUPS
        _fill_states(torus, step, running, states)
        for viewer in range(n_viewers):
            if not step.active[running, viewer]:
                continue
            states[_PRESENT, viewer] = False  # It is not its own neighbour.
            _measure(torus, states[:, viewer], states, sums[:, group, _PLAYED])
            if len(shuffle.latest_viewer):
                key = step.ages[running] * n_viewers + viewer
                _measure_shuffled(torus, states, viewer, group, shuffle, key, sums)
            states[_PRESENT, viewer] = True


@inline
def _measure_shuffled(
    torus: Torus, states: _States, viewer: int, group: int, shuffle: _Shuffle, key: int, sums: Sums
) -> None:
    """Measure this school with the viewer of the episode before, and leave ours for the next."""
    latest = shuffle.latest_viewer[key]
    if latest[_PRESENT]:
        _measure(torus, latest, states, sums[:, group, _SHUFFLED])
    else:
        shuffle.first_group[key] = group
        for field in range(_N_FIELDS):
            for fish in range(states.shape[1]):
                shuffle.first_school[key, field, fish] = states[field, fish]
    for field in range(_N_FIELDS):
        latest[field] = states[field, viewer]
    latest[_PRESENT] = True


@kernel
def _measure_first_schools(torus: Torus, shuffle: _Shuffle, sums: Sums) -> None:
    """Close the circle: each key's first school is measured with its last viewer."""
    for key in range(len(shuffle.latest_viewer)):
        if shuffle.latest_viewer[key, _PRESENT]:
            own_sums = sums[:, shuffle.first_group[key], _SHUFFLED]
            _measure(torus, shuffle.latest_viewer[key], shuffle.first_school[key], own_sums)


@inline
def _fill_states(torus: Torus, step: Step, running: int, states: _States) -> None:
    positions = step.positions[running]
    food_row, food_column = step.food[running, 0], step.food[running, 1]
    for fish in range(states.shape[1]):
        move = np.uint64(step.moves[running, fish])
        states[_ROW, fish] = wrap(as_int(positions[fish, 0]) - food_row, torus.rows)
        states[_COLUMN, fish] = wrap(as_int(positions[fish, 1]) - food_column, torus.columns)
        states[_DOWN, fish] = ROW_STEP[move]
        states[_RIGHT, fish] = COLUMN_STEP[move]
        states[_PRESENT, fish] = step.active[running, fish]


@inline
def _gap(first: Any, second: Any, side: Any) -> Any:
    """The distance between two rows or two columns, the short way round."""
    gap = np.int16(max(first, second) - min(first, second))
    return min(gap, np.int16(side - gap))


@helper
def _measure(torus: Torus, own: NDArray[np.int16], others: _States, sums: Sums) -> None:
    """Add one viewer's totals and counts. Without branches and in 16 bits, the loop vectorises."""
    rows, columns = np.int16(torus.rows), np.int16(torus.columns)
    sensor_range = np.int16(torus[2])
    row, column = own[_ROW], own[_COLUMN]
    own_down, own_right = own[_DOWN], own[_RIGHT]
    nearest = far = np.int16(rows + columns)
    n_near = n_moving = cosines = np.int16(0)
    for fish in range(others.shape[1]):
        rows_apart = _gap(others[_ROW, fish], row, rows)
        columns_apart = _gap(others[_COLUMN, fish], column, columns)
        is_present = others[_PRESENT, fish] != 0
        is_near = is_present & (max(rows_apart, columns_apart) <= sensor_range)
        its_down, its_right = others[_DOWN, fish], others[_RIGHT, fish]
        is_moving = its_down != its_right  # In a move, just one of the two is not zero.
        nearest = min(nearest, np.int16(rows_apart + columns_apart) if is_present else far)
        n_near = np.int16(n_near + is_near)
        n_moving = np.int16(n_moving + (is_near & is_moving))
        cosines = np.int16(cosines + is_near * (its_down * own_down + its_right * own_right))
    sums[_ALIGNMENT, _TOTAL] += cosines
    sums[_ALIGNMENT, _COUNT] += n_moving * (own_down != own_right)
    sums[_DISTANCE, _TOTAL] += nearest * (nearest < far)
    sums[_DISTANCE, _COUNT] += nearest < far
    sums[_DENSITY, _TOTAL] += n_near
    sums[_DENSITY, _COUNT] += 1


def collective_from(sums: Sums, worlds: Mapping[str, Any]) -> Collective | None:
    """The estimates from one measure's sums. None if hardly any fish had a neighbour to measure."""
    observed = ratio(sums[:, _PLAYED, _TOTAL], sums[:, _PLAYED, _COUNT], worlds)
    if observed is None:
        return None
    independent = ratio(sums[:, _SHUFFLED, _TOTAL], sums[:, _SHUFFLED, _COUNT], worlds)
    excess = None if independent is None else observed - independent
    return Collective(observed, independent, excess)
