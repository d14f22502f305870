"""The reader of neighbours behind `inputs="tracker"`, which follows each from step to step.

A learning fish keeps a map of where the food may be, and adds **evidence** to it from what its
neighbours do. An observation does not say which neighbour is which. So `_match` pairs each
**sighting** (a neighbour's cell and last move) with one from the step before. That part is
hand-written, and gives **events** such as "turned left" or "vanished".

What an event says about the food is learned, and is held in a **table** that is added to the map.
There are several sets of tables, called **banks**, for different stages of a search and kinds of
neighbour: see `tracker_tables.py`. Each table is a linear function of a few facts about the fish's
co-players. That function is evaluated when the tables are filled, so it costs a step nothing.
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

# A search's age, in steps, chooses among the banks YOUNG, GROWN and OLD.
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
"""The network's inputs that the tracker adds, in order, and the length of each."""
_OWN_SHARE_INPUT = list(_INPUTS).index("own_share")


class _Tracking(NamedTuple):
    """The constants, memory and scratch space of `_track`."""

    starts: Starts
    bank_length: int
    """How many numbers one bank of tables holds."""
    reads_moves: bool
    """Whether observations show the neighbours' moves. If not, nobody can be followed."""
    patience: int
    """The steps that it takes to sweep the grid. After that many, a fish ignores its neighbours.

    Otherwise, fish that follow one another could circle for ever.
    """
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

    # A neighbour that has come from out of sight has no earlier sighting. The others wait for one.
    n_waiting = 0
    for entry in maps.sightings[row, : record.n_sightings]:
        if sources[entry, 0] == OUT_OF_SIGHT:
            add_evidence(maps, row, bank + unmatched[entry])
        else:
            waiting[n_waiting] = entry
            n_waiting += 1

    # Each guess matches some of them, and those that are left move to the front of `waiting`.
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
    # An earlier sighting that is still unclaimed is a neighbour that has gone.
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

        # The tracker's inputs follow those of the map.
        out = inputs[index, layout.n_inputs :]
        out[0] = 1.5 * (steadiness - _USUAL_STEADINESS)
        told = tracking.told[record.heading & 1]  # 0 for north or south, and 1 for east or west.
        for number in range(len(told)):
            out[1 + number] = told[number]
        out[_OWN_SHARE_INPUT] = tracking.own_shares[row] if len(tracking.own_shares) else 0.0

        if record.age > tracking.patience:
            hide_neighbours(layout, inputs[index])
        else:
            bank = _bank(as_int(record.age), steadiness)
            _list_events(maps, tracking, row, bank * tracking.bank_length)


class CoPlayers(NamedTuple):
    """The facts that a tracker is told about the other fish.

    All are 0 if the fish can learn nothing from them, for example because they are hidden.
    """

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
        """The facts for a focal fish, assuming that only the focal fish follow its policy."""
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
        """The features of these facts. Each table is a learned weighted sum of the features."""
        # These two rise quickly from 0 to nearly 1, since a few decoys or misses are enough to make
        # a neighbour's evidence uncertain.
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
    """Reads the neighbours of a batch of fish, for `MapFeatures`, by following each of them.

    `Sightings` is the simpler reader with the same attributes, which follows nobody.
    """

    inputs: ClassVar[Mapping[str, int]] = _INPUTS
    steps_ago = STEPS_AGO

    def __init__(self, settings: WorldSettings, shape: TableShape, n_rows: int) -> None:
        co_players = CoPlayers.of(settings)
        self._co_players = co_players
        self.uses_own_share = co_players.crowding > 0
        self.usual_share = co_players.own_share
        self.own_shares = np.full(n_rows if self.uses_own_share else 0, self.usual_share)

        vicinity, summands, places = shared_values(settings.sensor_range)
        self.tables = Tables(shape, vicinity, summands, places, len(co_players.context()))

        side = 2 * settings.sensor_range + 1
        told = co_players._replace(crowding=co_players.crowding / 2)
        # The grid's extents on a logarithmic scale, on which five sensed squares across is 0.
        extents = np.array(settings.shape) / (5 * side)
        height, width = np.log2(extents).clip(-1, 2)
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
        """`CoPlayers.context`, for a fish whose policy this share of its co-players follow."""
        return self._co_players._replace(own_share=own_share).context()

    def read(self, layout: MapLayout, maps: LearnedMaps, rows: Rows, inputs: Float32Array) -> None:
        """Write these fish's inputs, and list the evidence from their neighbours."""
        self._track.call(layout, maps, self._tracking, rows, inputs)
