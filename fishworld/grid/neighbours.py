"""Which fish are in one another's squares, and what they see of each other.

A world takes a `survey` of its fish, calls `find_nearby` for each viewer, and calls
`end_survey` before any fish moves or another world is surveyed.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.grid import bands, counting
from fishworld.grid.observation import FIRST_MOVE_PLANE, plane_start
from fishworld.grid.settings import NEIGHBOURS, WorldSettings
from fishworld.grid.torus import N_MOVES, NO_MOVE, Torus, sensed_index, sensed_side, wrap
from fishworld.grid.world import NOISE_KEY, Numbers, School, offset_to
from fishworld.kernels.compiler import as_int, inline, merged
from fishworld.kernels.streams import Record, below, branch, uniform

MOVES, PRESENCE, SHUFFLED, HIDDEN = range(len(NEIGHBOURS))
NOBODY = -1

EACH_FISH, EACH_CELL, BANDS, COUNTS = range(4)
"""Where a fish looks for its neighbours. All give the same view, at different costs."""
_BATCH = 8
"""Fish are compared this many at a time, since a loop of varying length is mispredicted."""


class Sight(NamedTuple):
    """The controls on what fish see, and scratch space that a whole batch shares."""

    neighbours: int
    observe_prob: float
    is_near: NDArray[np.uint8]
    """At the last cell's `_spot`, plus one fish's less another's: 1 if they sense each other."""
    spots: NDArray[np.uint32]
    """Those of the present fish, then a batch that is near to nobody."""
    first_in_cell: NDArray[np.int16]
    nearby: Numbers
    """What `find_nearby` found."""
    bands: bands.Bands
    counts: counting.Counts


class Survey(NamedTuple):
    """One world's fish at one instant."""

    torus: Torus
    sight: Sight
    world: Record
    school: School
    present: Numbers
    """The fish that can be seen, unless they are `hidden`. Every viewer is among them."""
    method: int


def new_sight(settings: WorldSettings) -> Sight:
    (rows, columns), span = settings.shape, 2 * settings.sensor_range
    down, right = np.ogrid[1 - rows : 2 * rows + 1, 1 - columns : columns + 1]
    in_rows = ((down + settings.sensor_range) % rows <= span) & (down < rows)
    in_columns = (right + settings.sensor_range) % columns <= span
    return Sight(
        NEIGHBOURS.index(settings.neighbours),
        settings.observe_prob,
        is_near=(in_rows & in_columns).view(np.uint8).ravel(),
        spots=np.zeros(settings.n_fish + _BATCH, np.uint32),
        first_in_cell=np.full(settings.shape, NOBODY, np.int16),
        nearby=np.zeros(settings.n_fish, np.uint16),
        bands=bands.new_bands(settings),
        counts=counting.new_counts(settings),
    )


@inline
def _spot(torus: Torus, row: int, column: int) -> int:
    return as_int(row) * 2 * torus.columns + as_int(column)


@merged
def survey(
    torus: Torus,
    sight: Sight,
    world: Record,
    school: School,
    present: Numbers,
    n_viewers: int,
    by_name: bool = False,
) -> Survey:
    """`n_viewers` is 0 if no fish will look, and otherwise changes only the speed.

    Only a survey `by_name` can be given to `find_nearby`.
    """
    method, are_many = EACH_FISH, n_viewers > 4 and len(present) > 2 * _BATCH
    can_count = len(sight.counts) > 0 and not by_name
    if are_many and can_count and counting.count(torus, sight.counts, school, present):
        method = COUNTS
    elif are_many and len(sight.bands):
        method = BANDS
        bands.toggle(torus, sight.bands, school, present)
    elif are_many and len(present) > sensed_side(torus) * sensed_side(torus):
        method = EACH_CELL
        for number in present:
            fish = school[number]
            fish.next_in_cell = sight.first_in_cell[fish.row, fish.column]
            sight.first_in_cell[fish.row, fish.column] = number
    elif n_viewers and len(present) > 1:
        for place in range(len(present)):
            fish = school[present[place]]
            sight.spots[place] = _spot(torus, fish.row, fish.column)
        for place in range(_BATCH):
            sight.spots[np.uint64(len(present) + place)] = _spot(torus, 2 * torus.rows, 0)
    return Survey(torus, sight, world, school, present, as_int(method))


@inline
def end_survey(around: Survey) -> None:
    if around.method == COUNTS:
        counting.clear(around.torus, around.sight.counts, around.school, around.present)
    elif around.method == BANDS:
        bands.toggle(around.torus, around.sight.bands, around.school, around.present)
    elif around.method == EACH_CELL:
        for number in around.present:
            fish = around.school[number]
            around.sight.first_in_cell[fish.row, fish.column] = NOBODY


@inline
def forget_surveys(sight: Sight) -> None:
    """Clear what a survey has left behind if it was never ended."""
    sight.counts[:] = 0
    sight.bands[:] = 0
    sight.first_in_cell[:] = NOBODY


@inline
def find_nearby(around: Survey, viewer: Record) -> int:
    """List in `sight.nearby` the fish in a viewer's square, maybe itself too. Returns how many."""
    torus, sight, n_nearby = around.torus, around.sight, 0
    if around.method == BANDS:
        return bands.list_square(torus, sight.bands, viewer, sight.nearby)
    if around.method == EACH_CELL:
        for down in range(-torus.sensor_range, torus.sensor_range + 1):
            firsts = sight.first_in_cell[wrap(viewer.row + down, torus.rows)]
            for right in range(-torus.sensor_range, torus.sensor_range + 1):
                other = as_int(firsts[wrap(viewer.column + right, torus.columns)])
                while other != NOBODY:
                    sight.nearby[n_nearby] = other
                    n_nearby += 1
                    other = as_int(around.school[other].next_in_cell)
        return n_nearby
    origin = _spot(torus, torus.rows - 1 - viewer.row, torus.columns - 1 - viewer.column)
    if len(around.present) > 1:  # Most fish are alone, which counting is the quickest way to know.
        for start in range(0, len(around.present), _BATCH):
            for place in range(_BATCH):
                n_nearby += sight.is_near[np.uint64(origin + sight.spots[np.uint64(start + place)])]
    if n_nearby <= 1:
        return 0
    n_nearby = 0
    for place in range(len(around.present)):
        sight.nearby[np.uint64(n_nearby)] = around.present[place]
        n_nearby += sight.is_near[np.uint64(origin + sight.spots[place])]
    return n_nearby


@inline
def shown_move(around: Survey, viewer: Record, other: Record) -> int:
    """The move that a neighbour shows under the controls, or NOBODY if it goes unnoticed."""
    neighbours, observe_prob = around.sight.neighbours, around.sight.observe_prob
    move = as_int(other.last_move)
    if other.hidden or other.number == viewer.number:
        return NOBODY
    if neighbours == MOVES and observe_prob == 1:
        return move
    # Keyed by who and when, not drawn in turn, so that looking again gives the same view.
    now = branch(branch(around.world.key, NOISE_KEY), as_int(around.world.steps))
    noise = branch(now, as_int(other.number))
    if neighbours == HIDDEN or uniform(branch(noise, as_int(viewer.number))) >= observe_prob:
        return NOBODY
    if neighbours == SHUFFLED and move != NO_MOVE:
        return below(noise, N_MOVES)
    return NO_MOVE if neighbours == PRESENCE else move


@inline
def entry_of(torus: Torus, viewer: Record, other: Record, move: int) -> np.uint64:
    """Where an observation counts a neighbour that shows this move."""
    down, right = offset_to(viewer, other)
    return np.uint64(plane_start(torus, FIRST_MOVE_PLANE + move) + sensed_index(torus, down, right))
