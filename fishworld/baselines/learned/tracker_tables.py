"""The tracker's tables: one for each bank, event and move, and the weights that they share."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.learned.map_kernels import N_MOVE_PLANES
from fishworld.baselines.learned.map_tables import (
    NOBODY,
    Places,
    Sharing,
    Summands,
    TableShape,
    Vicinity,
    Whole,
    far_for,
)
from fishworld.baselines.learned.sightings import OWN_MOVES, entries_of_neighbours, turned_to
from fishworld.grid.torus import COLUMN_STEP, N_MOVES, NO_MOVE, ROW_STEP

# What a fish can notice at a step. An event on the left is the mirror image of one on the right.
(
    ARRIVED,  # From out of sight.
    REAPPEARED,  # From a cell on which nobody was noticed.
    OWN_STEP,  # This one happens at every step, and so stands for those that did not.
    KEPT_COURSE,
    TURNED_RIGHT,
    TURNED_BACK,
    STARTED_OR_STOPPED,
    VANISHED,  # In full view. The next four could have swum out of sight.
    LOST_AHEAD,
    LOST_RIGHT,
    LOST_BEHIND,
    LOST_ANY_WAY,
    TURNED_LEFT,
    LOST_LEFT,
) = range(14)
_N_EVENTS, _N_UNLIKE_EVENTS = LOST_LEFT + 1, TURNED_LEFT
_UNMIRRORED = np.array([*range(_N_UNLIKE_EVENTS), TURNED_RIGHT, LOST_RIGHT])
_TURNS = np.array([KEPT_COURSE, TURNED_RIGHT, TURNED_BACK, TURNED_LEFT, STARTED_OR_STOPPED])

YOUNG, GROWN, OLD, ERRATIC, STEADY = range(5)
"""The banks: for the age of a search, or for neighbours that seldom or mostly keep their course."""
N_BANKS = STEADY + 1
TABLES_IN_A_BANK = _N_EVENTS * N_MOVE_PLANES
OUT_OF_SIGHT = -1
_EVENTS = np.tile(_UNMIRRORED.repeat(N_MOVE_PLANES), N_BANKS)
STEPS_AGO = np.where(_EVENTS == OWN_STEP, NOBODY, _EVENTS >= VANISHED).astype(np.int64)
"""[table]: when its neighbour was seen."""


class Starts(NamedTuple):
    """How neighbours are matched, and where each event's evidence starts in a bank."""

    sources: Whole
    """[own move, entry, guess]: what it was in the last observation, or OUT_OF_SIGHT."""
    followed: Whole
    """[entry, guess]"""
    unmatched: Whole
    """[own move, entry]: for a neighbour that fits no guess."""
    gone: Whole
    """[own move, entry of the last observation]"""
    own_step: Whole
    """[own move]"""


def starts_in(shape: TableShape, reads_moves: bool) -> Starts:
    """Moves that cannot be read count as none, and nobody is followed by them."""
    reach, side = shape.torus.sensor_range, 2 * shape.torus.sensor_range + 1
    move, down, right = entries_of_neighbours(reach)
    move = move if reads_moves else np.full_like(move, NO_MOVE)
    own_down, own_right = ROW_STEP[OWN_MOVES], COLUMN_STEP[OWN_MOVES]

    def start(event: Whole | int, move: Whole, down: Whole | int, right: Whole | int) -> Whole:
        return shape.start(event * N_MOVE_PLANES + move, down, right)  # type: ignore[no-any-return]

    def is_in_view(down: Whole, right: Whole) -> NDArray[np.bool_]:
        return np.maximum(abs(down), abs(right)) <= reach

    # The guesses at its move before: the same, each turn, then none. For a still one, none first.
    guess, still = np.arange(N_MOVE_PLANES), (move == NO_MOVE)[:, None]
    before = np.where(guess < N_MOVES, (move[:, None] - guess) % N_MOVES, NO_MOVE)
    before = np.where(still, guess[::-1], before)
    turns = np.where(still & (guess > 0), STARTED_OR_STOPPED, _TURNS)
    origin = down - ROW_STEP[move] + own_down, right - COLUMN_STEP[move] + own_right
    was_seen = is_in_view(*origin) & reads_moves
    was_seen[NO_MOVE] = False
    cell = (origin[0] + reach) * side + origin[1] + reach

    place, ways = (down - own_down, right - own_right), (move + guess[:-1, None, None]) % N_MOVES
    exits = ~is_in_view(place[0] + ROW_STEP[ways], place[1] + COLUMN_STEP[ways])
    ahead, to_right, behind, to_left = exits
    losses = np.select(
        [
            exits.sum(0) > 2,
            np.where(move == NO_MOVE, exits.any(0), ahead),
            to_right,
            to_left,
            behind,
        ],
        [LOST_ANY_WAY, LOST_AHEAD, LOST_RIGHT, LOST_LEFT, LOST_BEHIND],
        VANISHED,
    )
    return Starts(
        sources=np.where(was_seen[..., None], before * side**2 + cell[..., None], OUT_OF_SIGHT),
        followed=start(turns, move[:, None], down[:, None], right[:, None]),
        unmatched=start(np.where(was_seen, REAPPEARED, ARRIVED), move, down, right),
        gone=start(losses, move, *place),
        own_step=start(OWN_STEP, OWN_MOVES[:, 0], 0, 0),
    )


@functools.cache
def shared_values(reach: int) -> tuple[Vicinity, Summands, Places]:
    """What `Tables` are made of, in any size of world. Turned and mirrored cells are one value."""
    far, side = far_for(reach), 2 * reach + 1
    span = 2 * far + 1
    vicinity = Vicinity(span, span)
    event, move = np.divmod(np.arange(TABLES_IN_A_BANK)[:, None], N_MOVE_PLANES)
    ahead, aside = turned_to(move, *vicinity.offsets())
    is_sided = np.isin(_UNMIRRORED[event], (TURNED_RIGHT, LOST_RIGHT))
    aside = np.where(is_sided, np.where(event == _UNMIRRORED[event], aside, -aside), abs(aside))
    sizes = _N_UNLIKE_EVENTS, 2, span, span
    keys = _UNMIRRORED[event], move == NO_MOVE, ahead + far, aside + far
    unlike, places = np.unique(np.ravel_multi_index(keys, sizes), return_inverse=True)
    banks = np.arange(N_BANKS)[:, None]
    places = (banks * len(unlike) + places.ravel()).reshape(N_BANKS * TABLES_IN_A_BANK, -1)

    event, still, ahead, aside = np.unravel_index(np.tile(unlike, (N_BANKS, 1)), sizes)
    ahead, aside = ahead - far, aside - far
    family = np.searchsorted([OWN_STEP, KEPT_COURSE, VANISHED], event, side="right")
    zone = _zones(reach, event, still, ahead, aside)
    pace = np.where(event == OWN_STEP, 0.2, 1)

    def bands(offset: Whole, width: int) -> tuple[Whole, int]:
        band = np.sign(offset) * ((abs(offset) + width // 2) // width)
        return band + far, span

    bank, which, zones = (banks, N_BANKS), [(event, _N_UNLIKE_EVENTS), (still, 2)], (zone, 8)
    sharing = [
        Sharing([*which, zones], 2.0 * pace * (zone > 0)),
        Sharing([*which, bands(ahead, 1), bands(aside, 1)], 0.1 * pace),
        Sharing([(family, 4), (still, 2), bands(ahead, 1), bands(abs(aside), 1)], 0.2 * pace),
        Sharing([*which, bands(ahead, side), bands(aside, side)], 0.15 * pace),
        Sharing([bank, *which, bands(ahead, 3), bands(aside, side)], 0.1 * pace),
        Sharing([bank, *which, zones], 0.3 * pace * (zone > 0)),
    ]
    return vicinity, Summands.of(sharing).without_idle_weights(), places.astype(np.uint32)


def _zones(reach: int, event: Whole, still: Whole, ahead: Whole, aside: Whole) -> Whole:
    """1 to 3: sensed by the neighbour a step ago, now, or both. 4 to 7: where a lost one looked."""
    is_level, is_in_line = abs(ahead) <= reach, abs(aside) <= reach
    sensed = (abs(ahead + 1 - still) <= reach) & is_in_line
    beyond = reach + 1
    strips = [
        is_in_line & (ahead == beyond),
        is_level & (aside == beyond),
        is_in_line & (ahead == -beyond),
        is_level & (aside == -beyond),
    ]
    strips = [strip & (event >= VANISHED) for strip in strips]
    return np.select(strips, range(4, 8), sensed + 2 * (is_level & is_in_line))
