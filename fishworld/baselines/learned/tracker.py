"""How the inputs "tracker" read neighbours: each is followed from one step to the next.

Matching a neighbour with an earlier sighting is hand-written, and gives events such as "turned
left" or "vanished". What each event says about the food is learned, as a linear function of a few
numbers about the fish's co-players. That function is evaluated when the tables are filled, so it
costs a step nothing.
"""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.learned.map_kernels import (
    MAX_SIGHTINGS,
    N_MOVE_PLANES,
    Float32Array,
    LearnedMaps,
    MapLayout,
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
from fishworld.grid.settings import WorldSettings
from fishworld.grid.torus import N_MOVES, NO_MOVE
from fishworld.kernels.compiler import Bound, as_int, inline, kernel

_LAST_YOUNG_STEP = 5
_LAST_GROWN_STEP = 20
# Steadiness is the share of neighbours' moves that keep their course.
_USUAL_STEADINESS = 0.6
_LEAST_USUAL_STEADINESS = 0.44
_MOST_USUAL_STEADINESS = 0.68
_PRIOR_MOVES = 4
"""A fish estimates steadiness as if it had already seen this many usual moves."""
_MOST_CROWDING = 2.5
_TALLY = np.dtype([("n_followed", np.int32), ("n_straight", np.int32)])

_INPUTS = {
    "steadiness": 1,
    "crowding": 1,
    "decoy_share": 1,
    "missed_share": 1,
    "own_share": 1,
    "torus_extents": 2,
}
_OWN_SHARE_INPUT = list(_INPUTS).index("own_share")


class _Tracking(NamedTuple):
    """The constants, memory and scratch space of `_track`."""

    starts: Starts
    bank_length: int
    reads_moves: bool
    patience: int
    """The steps of one sweep. After them a fish ignores others, or all could circle for ever."""
    tallies: NDArray[Any]
    """[fish]: how many neighbours' moves it has followed, and how many of those went straight."""
    unclaimed: NDArray[np.int32]
    """[entry]: scratch space for the earlier sightings that are not matched yet."""
    waiting: NDArray[np.int32]
    """Scratch space for the new sightings that are not matched yet."""
    told: Float32Array
    """[axis that the fish swims along, input]: the inputs that follow the steadiness."""
    own_shares: NDArray[np.float64]
    """[fish]: the share of its co-players that follow its policy."""


@inline
def _bank(age: int, steadiness: float) -> int:
    """Which bank of tables a fish uses."""
    if age <= _LAST_YOUNG_STEP:
        return YOUNG
    if steadiness < _LEAST_USUAL_STEADINESS:
        return ERRATIC
    if steadiness > _MOST_USUAL_STEADINESS:
        return STEADY
    return GROWN if age <= _LAST_GROWN_STEP else OLD


@inline
def _match(maps: LearnedMaps, tracking: _Tracking, row: int, bank: int) -> None:
    """Match a fish's sightings with the `unclaimed` earlier ones, and list the evidence of each.

    A sighting shows the cell that the neighbour came from, but not its move before that. All
    sightings first try the guess that it kept its course, and the rest try each turn in order.
    """
    starts, unclaimed, waiting = tracking.starts, tracking.unclaimed, tracking.waiting
    record, tally = maps.records[row], tracking.tallies[row]
    sources = starts.sources[record.move]
    unmatched = starts.unmatched[record.move]

    n_waiting = 0
    for entry in maps.sightings[row, : record.n_sightings]:
        if sources[entry, 0] == OUT_OF_SIGHT:
            add_evidence(maps, row, bank + unmatched[entry])
        else:
            waiting[n_waiting] = entry
            n_waiting += 1

    for guess in range(N_MOVE_PLANES):
        queue = waiting[:n_waiting]
        n_waiting = 0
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


@inline
def _list_events(maps: LearnedMaps, tracking: _Tracking, row: int, bank: int) -> None:
    """List the evidence of a fish's own step, of its sightings, and of neighbours that are gone."""
    starts, unclaimed = tracking.starts, tracking.unclaimed
    record = maps.records[row]
    move = as_int(record.move)
    earlier = maps.earlier[row, : record.n_earlier * tracking.reads_moves]

    add_evidence(maps, row, bank + starts.own_step[move])
    for entry in earlier:
        unclaimed[entry] += 1
    _match(maps, tracking, row, bank)
    for entry in earlier:
        if unclaimed[entry]:
            unclaimed[entry] -= 1
            add_evidence(maps, row, bank + starts.gone[move, entry])


@kernel
def _track(
    layout: MapLayout, maps: LearnedMaps, tracking: _Tracking, rows: Rows, inputs: Float32Array
) -> None:
    """Write each fish's `_INPUTS`, and list the evidence of what its neighbours have done."""
    for index in range(len(rows)):
        row = rows[index]
        record, tally = maps.records[row], tracking.tallies[row]
        if record.move == NO_MOVE:
            tally.n_followed = 0
            tally.n_straight = 0
        n_straight = tally.n_straight + _PRIOR_MOVES * _USUAL_STEADINESS
        steadiness = n_straight / (tally.n_followed + _PRIOR_MOVES)

        out = inputs[index, layout.n_inputs :]
        out[0] = 1.5 * (steadiness - _USUAL_STEADINESS)
        told = tracking.told[record.heading & 1]
        for number in range(len(told)):
            out[1 + number] = told[number]
        out[_OWN_SHARE_INPUT] = tracking.own_shares[row] if len(tracking.own_shares) else 0.0

        if record.age > tracking.patience:
            hide_neighbours(layout, inputs[index])
        else:
            bank = _bank(as_int(record.age), steadiness)
            _list_events(maps, tracking, row, bank * tracking.bank_length)


class CoPlayers(NamedTuple):
    """What a tracker is told about the other fish. If it can learn from none, all are 0."""

    crowding: float = 0.0
    """The square root of the mean number of neighbours that it notices as a search begins."""
    decoys: float = 0.0
    """The share of them that seek other food."""
    missed: float = 0.0
    """The probability of not noticing a neighbour."""
    own_share: float = 0.0
    """The share of them that follow the fish's own policy."""

    @classmethod
    def of(cls, settings: WorldSettings) -> "CoPlayers":
        """Those of a focal fish, if the focal fish are the only ones that follow its policy."""
        n_co_players = settings.n_fish - 1
        sensed_share = (2 * settings.sensor_range + 1) ** 2 / math.prod(settings.shape)
        n_noticed = n_co_players * sensed_share * settings.observe_prob
        if not n_noticed or settings.neighbours == "hidden" or settings.decoy_share == 1:
            return cls()
        return cls(
            crowding=min(math.sqrt(n_noticed), _MOST_CROWDING),
            decoys=settings.decoy_share,
            missed=1 - settings.observe_prob,
            own_share=(settings.n_focal - 1) / n_co_players,
        )

    def context(self) -> list[float]:
        """The terms in which the tables are linear."""
        # The first decoy, or the first miss, ends a certainty. Further ones change less.
        any_decoy = self.decoys / (self.decoys + 0.05)
        any_miss = self.missed / (self.missed + 0.05)
        crowded = (self.crowding - 1) / 2
        terms = [
            1,
            crowded,
            any_decoy,
            self.decoys,
            any_miss,
            self.missed,
            any_decoy * any_miss,
            self.own_share,
            self.own_share * crowded,
        ]
        trust = (self.crowding > 0) * (1 - self.decoys)
        return [trust * term for term in terms]


class Tracker:
    """The reader of neighbours that follows them, and that is told about its co-players."""

    inputs: ClassVar[Mapping[str, int]] = _INPUTS
    steps_ago = STEPS_AGO

    def __init__(self, settings: WorldSettings, shape: TableShape, n_rows: int) -> None:
        self._co_players = co_players = CoPlayers.of(settings)
        self.uses_own_share = co_players.crowding > 0
        self.usual_share = co_players.own_share
        self.own_shares = np.full(n_rows if self.uses_own_share else 0, self.usual_share)
        vicinity, summands, places = shared_values(settings.sensor_range)
        self.tables = Tables(shape, vicinity, summands, places, len(co_players.context()))

        side = 2 * settings.sensor_range + 1
        told = co_players._replace(crowding=co_players.crowding / 2)
        height, width = np.log2(np.array(settings.shape) / (5 * side)).clip(-1, 2)
        reads_moves = settings.neighbours == "moves"
        starts = starts_in(shape, reads_moves)
        self._tracking = _Tracking(
            starts=Starts._make(np.ascontiguousarray(each) for each in starts),
            bank_length=TABLES_IN_A_BANK * shape.length,
            reads_moves=reads_moves,
            patience=math.prod(settings.shape) // side,
            tallies=np.zeros(n_rows, _TALLY),
            unclaimed=np.zeros(len(starts.followed), np.int32),
            waiting=np.zeros(MAX_SIGHTINGS, np.int32),
            told=np.array([[*told, height, width], [*told, width, height]], np.float32),
            own_shares=self.own_shares,
        )
        self._track = Bound(_track)

    def context(self, own_share: float) -> list[float]:
        """The terms in which the tables are linear, for a fish that is told this own share."""
        return self._co_players._replace(own_share=own_share).context()

    def read(self, layout: MapLayout, maps: LearnedMaps, rows: Rows, inputs: Float32Array) -> None:
        """Write these fish's inputs, and list the evidence from their neighbours."""
        self._track.call(layout, maps, self._tracking, rows, inputs)
