"""Which fish are in one another's squares, and what they see of each other.

The driver takes a `survey` of an instance's fish, calls `find_nearby` for each viewer, and calls
`end_survey` before any fish moves or another instance is surveyed.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.grid import bands, counting
from fishworld.grid.observation import FIRST_MOVE_PLANE, plane_start
from fishworld.grid.settings import NEIGHBOURS, WorldSettings
from fishworld.grid.torus import N_MOVES, NO_MOVE, Torus, sensed_index, wrap
from fishworld.grid.world import NOISE_KEY, Numbers, School, offset_to
from fishworld.kernels.compiler import as_int, inline, merged
from fishworld.kernels.streams import Record, below, branch, uniform

MOVES, PRESENCE, SHUFFLED, HIDDEN = range(len(NEIGHBOURS))
NOBODY = -1

ALONE, EACH_CELL, BANDS, COUNTS = range(4)
"""The methods of a survey. All give the same observations, at different costs.

ALONE does nothing, where nobody looks or there is nobody to see. EACH_CELL chains together the fish
of each cell. `bands.py` and `counting.py` explain the other two.
"""
_LEAST_CROWD = 17
_LEAST_VIEWERS = 5
"""With this many fish present, and this many of them looking, COUNTS is the quickest."""


class Sight(NamedTuple):
    """The controls on what fish see, and scratch space that a whole batch shares."""

    neighbours: int
    observe_prob: float
    nearby: Numbers
    """What `find_nearby` found."""
    first_in_cell: NDArray[np.int16]
    """[row, column]: a fish on that cell, whose `next_in_cell` leads to the others."""
    bands: bands.Bands
    counts: counting.Counts


class Survey(NamedTuple):
    """One instance's fish at one instant."""

    torus: Torus
    sight: Sight
    world: Record
    school: School
    present: Numbers
    """The fish that can be seen, unless they are `hidden`. Every viewer is among them."""
    method: int


def new_sight(settings: WorldSettings) -> Sight:
    masks = bands.new_bands(settings)
    return Sight(
        NEIGHBOURS.index(settings.neighbours),
        settings.observe_prob,
        nearby=np.zeros(settings.n_fish, np.uint16),
        first_in_cell=np.full((0, 0) if len(masks) else settings.shape, NOBODY, np.int16),
        bands=masks,
        counts=counting.new_counts(settings),
    )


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
    """Note where the `present` fish are, by the quickest method.

    `n_viewers` is 0 if no fish will look, and otherwise changes only the speed. Only a survey
    `by_name` is sure to know who each neighbour is, and so to work with `find_nearby`.
    """
    is_crowd = n_viewers >= _LEAST_VIEWERS and len(present) >= _LEAST_CROWD
    can_count = len(sight.counts) > 0 and not by_name
    if n_viewers == 0 or len(present) < 2:
        method = ALONE
    elif is_crowd and can_count and counting.count(torus, sight.counts, school, present):
        method = COUNTS
    elif len(sight.bands):
        method = BANDS
        bands.toggle(torus, sight.bands, school, present)
    else:
        method = EACH_CELL
        for number in present:
            fish = school[number]
            fish.next_in_cell = sight.first_in_cell[fish.row, fish.column]
            sight.first_in_cell[fish.row, fish.column] = number
    return Survey(torus, sight, world, school, present, as_int(method))


@inline
def end_survey(around: Survey) -> None:
    """Clear the scratch space that a survey has used."""
    if around.method == BANDS:
        bands.clear(around.torus, around.sight.bands, around.school, around.present)
    elif around.method == COUNTS:
        counting.clear(around.torus, around.sight.counts, around.school, around.present)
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
    """List in `sight.nearby` the other fish in a viewer's square. Returns how many there are."""
    torus = around.torus
    sight = around.sight
    if around.method == BANDS:
        return bands.list_square(torus, sight.bands, viewer, sight.nearby)
    n_nearby = 0
    if around.method == EACH_CELL:
        for down in range(-torus.sensor_range, torus.sensor_range + 1):
            firsts = sight.first_in_cell[wrap(viewer.row + down, torus.rows)]
            for right in range(-torus.sensor_range, torus.sensor_range + 1):
                other = as_int(firsts[wrap(viewer.column + right, torus.columns)])
                while other != NOBODY:
                    sight.nearby[n_nearby] = other
                    n_nearby += other != viewer.number
                    other = as_int(around.school[other].next_in_cell)
    return n_nearby


@inline
def shown_move(around: Survey, viewer: Record, other: Record) -> int:
    """The move that a neighbour shows under the controls, or NOBODY if it goes unnoticed."""
    neighbours = around.sight.neighbours
    observe_prob = around.sight.observe_prob
    move = as_int(other.last_move)
    if other.hidden:
        return NOBODY
    if neighbours == MOVES and observe_prob == 1:
        return move
    # Keyed by who and when, not drawn in turn, so that looking again gives the same view.
    this_step = branch(branch(around.world.key, NOISE_KEY), as_int(around.world.steps))
    noise = branch(this_step, as_int(other.number))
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
