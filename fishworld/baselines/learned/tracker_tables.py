"""The tracker's tables: which one each event adds to the map, and which weights they share.

There is a table for each event and each move of the neighbour. All of them together are a *bank*,
and there are several banks, since an event means something else early in a search than late, and
among erratic neighbours than among steady ones.
"""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.learned.map_kernels import N_MOVE_PLANES
from fishworld.baselines.learned.map_tables import (
    NOBODY,
    Int64Array,
    Places,
    Sharing,
    Summands,
    TableShape,
    Vicinity,
    far_for,
)
from fishworld.baselines.learned.sightings import OWN_MOVES, entries_of_neighbours, turned_to
from fishworld.grid.torus import COLUMN_STEP, N_MOVES, NO_MOVE, ROW_STEP

# The events: what a fish can notice at a step.
ARRIVED = 0  # A neighbour came from out of sight.
REAPPEARED = 1  # It came from a cell on which nobody was noticed.
OWN_STEP = 2  # This happens at every step, and so stands for all the events that did not.
KEPT_COURSE = 3
TURNED_RIGHT = 4
TURNED_BACK = 5
STARTED_OR_STOPPED = 6
VANISHED = 7  # It is gone, although no move could have taken it out of sight.
LOST_AHEAD = 8  # It is gone, and swimming straight on would have taken it out of sight.
LOST_RIGHT = 9
LOST_BEHIND = 10
LOST_ANY_WAY = 11
# These two are mirror images of the events on the right, and have no weights of their own.
TURNED_LEFT = 12
LOST_LEFT = 13

_N_EVENTS = LOST_LEFT + 1
_N_UNMIRRORED = TURNED_LEFT
_UNMIRRORED = np.array([*range(_N_UNMIRRORED), TURNED_RIGHT, LOST_RIGHT])
"""[event]: the event whose weights it uses."""
_TURNS = np.array([KEPT_COURSE, TURNED_RIGHT, TURNED_BACK, TURNED_LEFT, STARTED_OR_STOPPED])
"""[guess at a neighbour's move before]: the event, if that guess is right."""

YOUNG, GROWN, OLD, ERRATIC, STEADY = range(5)
"""The banks: three for the age of a search, and two for unusually erratic or steady neighbours."""
N_BANKS = STEADY + 1
TABLES_IN_A_BANK = _N_EVENTS * N_MOVE_PLANES
OUT_OF_SIGHT = -1

_EVENT_OF_TABLE = np.tile(_UNMIRRORED.repeat(N_MOVE_PLANES), N_BANKS)
STEPS_AGO = np.where(_EVENT_OF_TABLE == OWN_STEP, NOBODY, _EVENT_OF_TABLE >= VANISHED)
"""[table]: how many steps ago its neighbour was seen."""


class Starts(NamedTuple):
    """How neighbours are matched, and where each event's evidence starts in a bank.

    An entry is one of the neighbours' bytes in an observation. A guess is about the move that a
    neighbour made before the one that it shows: see `_guesses`.
    """

    sources: Int64Array
    """[own move, entry, guess]: its entry in the observation before, or OUT_OF_SIGHT."""
    followed: Int64Array
    """[entry, guess]: for a neighbour that fits the guess."""
    unmatched: Int64Array
    """[own move, entry]: for a neighbour that fits no guess."""
    gone: Int64Array
    """[own move, entry of the observation before]: for a neighbour that is no longer seen."""
    own_step: Int64Array
    """[own move]"""


def starts_in(shape: TableShape, reads_moves: bool) -> Starts:
    """The `Starts` for tables of this shape. Unless it `reads_moves`, nobody is followed."""
    sensor_range = shape.torus.sensor_range
    side = 2 * sensor_range + 1
    move, down, right = entries_of_neighbours(sensor_range)
    if not reads_moves:
        move = np.full_like(move, NO_MOVE)
    own_down, own_right = ROW_STEP[OWN_MOVES], COLUMN_STEP[OWN_MOVES]

    # Where the neighbour was in the fish's view a step ago.
    origin_down = down - ROW_STEP[move] + own_down
    origin_right = right - COLUMN_STEP[move] + own_right
    saw_origin = _is_in_view(sensor_range, origin_down, origin_right) & reads_moves
    saw_origin[NO_MOVE] = False  # There is no earlier observation when a search begins.
    origin_cell = (origin_down + sensor_range) * side + origin_right + sensor_range
    moves_before, turns = _guesses(move)
    sources = moves_before * side**2 + origin_cell[..., None]
    arrivals = np.where(saw_origin, REAPPEARED, ARRIVED)

    # Where an entry of the observation before now lies.
    shifted_down = down - own_down
    shifted_right = right - own_right
    losses = _losses(sensor_range, move, shifted_down, shifted_right)
    return Starts(
        sources=np.where(saw_origin[..., None], sources, OUT_OF_SIGHT),
        followed=shape.start(_table(turns, move[:, None]), down[:, None], right[:, None]),
        unmatched=shape.start(_table(arrivals, move), down, right),
        gone=shape.start(_table(losses, move), shifted_down, shifted_right),
        own_step=shape.start(_table(OWN_STEP, OWN_MOVES[:, 0]), 0, 0),
    )


def _table(event: Int64Array | int, move: Int64Array) -> Int64Array:
    return event * N_MOVE_PLANES + move


def _is_in_view(sensor_range: int, down: Int64Array, right: Int64Array) -> NDArray[np.bool_]:
    return np.maximum(abs(down), abs(right)) <= sensor_range


def _guesses(move: Int64Array) -> tuple[Int64Array, Int64Array]:
    """[entry, guess]: a neighbour's move before this one, and the event that this would be.

    The guesses are the same move, each turn, and then no move. For a still neighbour, no move
    comes first.
    """
    guess = np.arange(N_MOVE_PLANES)
    is_still = (move == NO_MOVE)[:, None]
    before = np.where(guess < N_MOVES, (move[:, None] - guess) % N_MOVES, NO_MOVE)
    before = np.where(is_still, guess[::-1], before)
    events = np.where(is_still & (guess > 0), STARTED_OR_STOPPED, _TURNS)
    return before, events


def _losses(sensor_range: int, move: Int64Array, down: Int64Array, right: Int64Array) -> Int64Array:
    """The event for a neighbour that is gone from this offset, by its ways out of view."""
    ways = (move + np.arange(N_MOVES)[:, None, None]) % N_MOVES
    exits = ~_is_in_view(sensor_range, down + ROW_STEP[ways], right + COLUMN_STEP[ways])
    ahead, to_right, behind, to_left = exits
    conditions = {
        LOST_ANY_WAY: exits.sum(axis=0) > 2,
        LOST_AHEAD: np.where(move == NO_MOVE, exits.any(axis=0), ahead),
        LOST_RIGHT: to_right,
        LOST_LEFT: to_left,
        LOST_BEHIND: behind,
    }
    return np.select(list(conditions.values()), list(conditions), VANISHED)


@functools.cache
def shared_values(sensor_range: int) -> tuple[Vicinity, Summands, Places]:
    """What `Tables` are made of, on any torus. Turned and mirrored cells share a value."""
    far = far_for(sensor_range)
    span = 2 * far + 1
    vicinity = Vicinity(span, span)

    # Describe each cell of each table in one bank, relative to the neighbour's move.
    event, move = np.divmod(np.arange(TABLES_IN_A_BANK)[:, None], N_MOVE_PLANES)
    unmirrored = _UNMIRRORED[event]
    ahead, aside = turned_to(move, *vicinity.offsets())
    has_a_side = np.isin(unmirrored, (TURNED_RIGHT, LOST_RIGHT))
    mirrored_aside = np.where(event == unmirrored, aside, -aside)
    aside = np.where(has_a_side, mirrored_aside, abs(aside))

    # Cells with the same description share a value, but each bank has values of its own.
    sizes = _N_UNMIRRORED, 2, span, span
    keys = unmirrored, move == NO_MOVE, ahead + far, aside + far
    descriptions, places = np.unique(np.ravel_multi_index(keys, sizes), return_inverse=True)
    places = np.arange(N_BANKS)[:, None] * len(descriptions) + places.ravel()
    places = places.reshape(N_BANKS * TABLES_IN_A_BANK, -1)

    event, is_still, ahead, aside = np.unravel_index(np.tile(descriptions, (N_BANKS, 1)), sizes)
    sharing = _sharing(sensor_range, event, is_still, ahead - far, aside - far)
    return vicinity, Summands.of(sharing).without_idle_weights(), places.astype(np.uint32)


def _sharing(
    sensor_range: int, event: Int64Array, is_still: Int64Array, ahead: Int64Array, aside: Int64Array
) -> list[Sharing]:
    """Which weights the values share, given the description of each as [bank, value]."""
    far = far_for(sensor_range)
    side = 2 * sensor_range + 1

    def bands(offset: Int64Array, width: int) -> tuple[Int64Array, int]:
        """A key that is the same within each band of this width."""
        band = np.sign(offset) * ((abs(offset) + width // 2) // width)
        return band + far, 2 * far + 1

    # The four families are arrivals, the fish's own step, followed neighbours, and losses.
    family = np.searchsorted([OWN_STEP, KEPT_COURSE, VANISHED], event, side="right")
    zone = _zones(sensor_range, event, is_still, ahead, aside)
    by_bank = (np.arange(N_BANKS)[:, None], N_BANKS)
    by_event = [(event, _N_UNMIRRORED), (is_still, 2)]
    by_family = [(family, 4), (is_still, 2)]
    by_zone = (zone, 8)
    speed = np.where(event == OWN_STEP, 0.2, 1)
    return [
        Sharing([*by_event, by_zone], 2.0 * speed * (zone > 0)),
        Sharing([*by_event, bands(ahead, 1), bands(aside, 1)], 0.1 * speed),
        Sharing([*by_family, bands(ahead, 1), bands(abs(aside), 1)], 0.2 * speed),
        Sharing([*by_event, bands(ahead, side), bands(aside, side)], 0.15 * speed),
        Sharing([by_bank, *by_event, bands(ahead, 3), bands(aside, side)], 0.1 * speed),
        Sharing([by_bank, *by_event, by_zone], 0.3 * speed * (zone > 0)),
    ]


def _zones(
    sensor_range: int, event: Int64Array, is_still: Int64Array, ahead: Int64Array, aside: Int64Array
) -> Int64Array:
    """The zone of each cell around a neighbour, or 0 for none.

    Zones 1 to 3 are what it sensed a step ago, now, or both. Zones 4 to 7 are the strips that a
    lost neighbour's next move would have uncovered.
    """
    is_level = abs(ahead) <= sensor_range
    is_in_line = abs(aside) <= sensor_range
    sensed_before = (abs(ahead + 1 - is_still) <= sensor_range) & is_in_line
    sensed_now = is_level & is_in_line
    beyond = sensor_range + 1
    strips = [
        is_in_line & (ahead == beyond),
        is_level & (aside == beyond),
        is_in_line & (ahead == -beyond),
        is_level & (aside == -beyond),
    ]
    strips = [strip & (event >= VANISHED) for strip in strips]
    return np.select(strips, range(4, 8), sensed_before + 2 * sensed_now)
