"""How the inputs "tracker" read neighbours: each is followed from step to step.

The matching is hand-written. What a turn, a return or a disappearance says of the food is learned,
as a linear function of a few numbers about the world. That function is worked out when the
weights are set, so it costs a step nothing.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.learned.map_kernels import (
    MAX_SIGHTINGS,
    N_MOVE_PLANES,
    LearnedMaps,
    MapLayout,
    Masses,
    Rows,
    add_evidence,
    hide_neighbours,
)
from fishworld.baselines.learned.map_tables import Tables, TableShape
from fishworld.baselines.learned.tracker_tables import (
    ERRATIC,
    GROWN,
    OLD,
    OUT_OF_SIGHT,
    STEADY,
    STEPS_AGO,
    TABLES_IN_A_BANK,
    YOUNG,
    Starts,
    shared_values,
    starts_in,
)
from fishworld.grid.torus import N_MOVES, NO_MOVE
from fishworld.kernels.compiler import Bound, as_int, inline, kernel

_LAST_YOUNG_STEP, _LAST_GROWN_STEP = 5, 20
_USUAL_STEADINESS, _LEAST_USUAL, _MOST_USUAL = 0.6, 0.44, 0.68
"""The share of neighbours' moves that keep their course."""
_PRIOR_MOVES = 4
_MOST_CROWDING = 2.5
_TALLY = np.dtype([("n_followed", np.int32), ("n_straight", np.int32)])


class _Tracking(NamedTuple):
    starts: Starts
    bank_length: int
    reads_moves: bool
    patience: int
    """The steps of one sweep. After them a fish heeds nobody, or a flock could circle for ever."""
    tallies: NDArray[Any]
    """[fish]"""
    unclaimed: NDArray[np.int32]
    """[entry]: room to count the last observation's neighbours that nobody is matched with."""
    waiting: NDArray[np.int32]
    """Room for the sightings that are not matched yet."""
    told: Masses
    """[axis that the fish swims along, input]"""


@inline
def _bank(age: int, steadiness: float) -> int:
    if age <= _LAST_YOUNG_STEP:
        return YOUNG
    if steadiness < _LEAST_USUAL:
        return ERRATIC
    if steadiness > _MOST_USUAL:
        return STEADY
    return GROWN if age <= _LAST_GROWN_STEP else OLD


@inline
def _match(maps: LearnedMaps, tracking: _Tracking, row: int, bank: int) -> None:
    """Add each sighting's evidence. Those that kept their course claim their sources first."""
    starts, unclaimed, waiting = tracking.starts, tracking.unclaimed, tracking.waiting
    record, tally, n_waiting = maps.records[row], tracking.tallies[row], 0
    sources, unmatched = starts.sources[record.move], starts.unmatched[record.move]
    for entry in maps.sightings[row, : record.n_sightings]:
        if sources[entry, 0] == OUT_OF_SIGHT:
            add_evidence(maps, row, bank + unmatched[entry])
        else:
            waiting[n_waiting] = entry
            n_waiting += 1
    for guess in range(N_MOVE_PLANES):
        queue, n_waiting = waiting[:n_waiting], 0
        for entry in queue:
            if unclaimed[sources[entry, guess]]:
                unclaimed[sources[entry, guess]] -= 1
                tally.n_followed += guess < N_MOVES
                tally.n_straight += guess == 0
                add_evidence(maps, row, bank + starts.followed[entry, guess])
            else:
                waiting[n_waiting] = entry
                n_waiting += 1
    for entry in waiting[:n_waiting]:
        add_evidence(maps, row, bank + unmatched[entry])


@kernel
def _track(
    layout: MapLayout, maps: LearnedMaps, tracking: _Tracking, rows: Rows, inputs: Masses
) -> None:
    starts, unclaimed = tracking.starts, tracking.unclaimed
    for index in range(len(rows)):
        row, out = rows[index], inputs[index, layout.n_inputs :]
        record, tally = maps.records[row], tracking.tallies[row]
        move, told = as_int(record.move), tracking.told[record.heading & 1]
        if move == NO_MOVE:
            tally.n_followed = tally.n_straight = 0
        steadiness = tally.n_straight + _PRIOR_MOVES * _USUAL_STEADINESS
        steadiness /= tally.n_followed + _PRIOR_MOVES
        out[0] = 1.5 * (steadiness - _USUAL_STEADINESS)
        for number in range(len(told)):
            out[1 + number] = told[number]
        if record.age > tracking.patience:
            hide_neighbours(layout, inputs[index])
            continue

        bank = _bank(as_int(record.age), steadiness) * tracking.bank_length
        earlier = maps.earlier[row, : record.n_earlier * tracking.reads_moves]
        add_evidence(maps, row, bank + starts.own_step[move])
        for entry in earlier:
            unclaimed[entry] += 1
        _match(maps, tracking, row, bank)
        for entry in earlier:
            if unclaimed[entry]:
                unclaimed[entry] -= 1
                add_evidence(maps, row, bank + starts.gone[move, entry])


class Company(NamedTuple):
    """What a tracker is told of the others. With nobody in sight to learn from, all are 0."""

    crowding: float = 0.0
    """The root of the mean number of neighbours that it notices as a search begins."""
    decoys: float = 0.0
    """Their share of the others."""
    missed: float = 0.0
    focal: float = 0.0
    """Their share of the others."""

    @classmethod
    def of(cls, settings: Any) -> "Company":
        n_others = settings.n_fish - 1
        sensed = (2 * settings.sensor_range + 1) ** 2 / math.prod(settings.shape)
        noticed = n_others * sensed * settings.observe_prob
        if not noticed or settings.neighbours == "hidden" or settings.decoy_share == 1:
            return cls()
        return cls(
            crowding=min(math.sqrt(noticed), _MOST_CROWDING),
            decoys=settings.decoy_share,
            missed=1 - settings.observe_prob,
            focal=(settings.n_focal - 1) / n_others,
        )

    def context(self) -> list[float]:
        """The terms that the tables are linear in."""
        # The first decoy, or the first miss, ends a certainty. Later ones change less.
        any_decoy, any_miss = (share / (share + 0.05) for share in (self.decoys, self.missed))
        crowded = (self.crowding - 1) / 2
        doubts = any_decoy, self.decoys, any_miss, self.missed, any_decoy * any_miss
        trust = (self.crowding > 0) * (1 - self.decoys)
        return [trust * term for term in (1, crowded, *doubts, self.focal, self.focal * crowded)]


class Tracker:
    n_inputs = 1 + len(Company._fields) + 2
    """How steady its neighbours seem, its company, and the world's length and breadth."""
    steps_ago = STEPS_AGO

    def __init__(self, settings: Any, shape: TableShape, n_rows: int) -> None:
        company, side = Company.of(settings), 2 * settings.sensor_range + 1
        self.tables = Tables(shape, *shared_values(settings.sensor_range), company.context())
        told = company._replace(crowding=company.crowding / 2)
        extents = np.log2(np.array(settings.shape) / (5 * side)).clip(-1, 2)
        starts = starts_in(shape, reads_moves := settings.neighbours == "moves")
        self._tracking = _Tracking(
            starts=Starts._make(np.ascontiguousarray(each) for each in starts),
            bank_length=TABLES_IN_A_BANK * shape.length,
            reads_moves=reads_moves,
            patience=math.prod(settings.shape) // side,
            tallies=np.zeros(n_rows, _TALLY),
            unclaimed=np.zeros(len(starts.followed), np.int32),
            waiting=np.zeros(MAX_SIGHTINGS, np.int32),
            told=np.array([[*told, *extents], [*told, *extents[::-1]]], np.float32),
        )
        self._track = Bound(_track)

    def read(self, layout: MapLayout, maps: LearnedMaps, rows: Rows, inputs: Masses) -> None:
        self._track.call(layout, maps, self._tracking, rows, inputs)
