"""How the inputs "map" read neighbours: each sighting by itself.

Every neighbour in a fish's last two observations adds a table. Which one depends on its move, on
whether the fish could also see where it came from, and on how deep inside the square that was.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.learned.map_kernels import (
    N_MOVE_PLANES,
    STAYED,
    LearnedMaps,
    MapLayout,
    Masses,
    Rows,
    add_evidence,
)
from fishworld.baselines.learned.map_tables import (
    Sharing,
    Tables,
    TableShape,
    Vicinity,
    Whole,
    far_for,
)
from fishworld.grid.torus import COLUMN_STEP, NO_MOVE, ROW_STEP
from fishworld.kernels.compiler import Bound, kernel

_N_DEPTHS = 4
_ARRIVED, _STILL_HERE, _A_STEP_AGO = 0, 1, 1 + _N_DEPTHS
"""Kinds of sighting. The last two have a table for each depth."""
_N_KINDS = _A_STEP_AGO + _N_DEPTHS


@kernel
def _list_evidence(maps: LearnedMaps, starts: NDArray[np.int32], rows: Rows) -> None:
    for row in rows:
        record = maps.records[row]
        for entry in maps.sightings[row, : record.n_sightings]:
            add_evidence(maps, row, starts[record.move, 0, entry])
        for entry in maps.earlier[row, : record.n_earlier]:
            add_evidence(maps, row, starts[record.move, 1, entry])


class Sightings:
    n_inputs = 0
    steps_ago = (np.arange(_N_KINDS) >= _A_STEP_AGO).repeat(N_MOVE_PLANES).astype(np.int64)
    """[table]: when its neighbour was seen."""

    def __init__(self, settings: Any, shape: TableShape, n_rows: int) -> None:
        vicinity = Vicinity.on(shape.torus)
        self.tables = Tables.cell_by_cell(
            shape, vicinity, _sharing(vicinity, settings.sensor_range)
        )
        self._starts, self._list_evidence = _starts(shape).astype(np.int32), Bound(_list_evidence)

    def read(self, layout: MapLayout, maps: LearnedMaps, rows: Rows, inputs: Masses) -> None:
        self._list_evidence.call(maps, self._starts, rows)


def entries_of_neighbours(reach: int) -> tuple[Whole, Whole, Whole]:
    """[neighbour's entry]: its move, and how far down and right of the fish it is."""
    move, row, column = np.indices((N_MOVE_PLANES, 2 * reach + 1, 2 * reach + 1)).reshape(3, -1)
    return move, row - reach, column - reach


OWN_MOVES = np.arange(STAYED + 1).clip(max=NO_MOVE)[:, None]
"""[a record's `move`, 1]: the move that shifts the fish's view as that one does."""


def _starts(shape: TableShape) -> Whole:
    """[own move, steps ago, neighbour's entry]: where its evidence starts in the tables."""
    reach = shape.torus.sensor_range
    move, down, right = entries_of_neighbours(reach)
    own_down, own_right = ROW_STEP[OWN_MOVES], COLUMN_STEP[OWN_MOVES]

    def depth(down: Whole, right: Whole) -> Whole:
        return np.minimum(reach + 1 - np.maximum(abs(down), abs(right)), _N_DEPTHS - 1)  # type: ignore[no-any-return]

    origin = down - ROW_STEP[move], right - COLUMN_STEP[move]
    was_seen = depth(origin[0] + own_down, origin[1] + own_right) > 0
    was_seen[NO_MOVE] = False
    kind = np.where(was_seen, _STILL_HERE + depth(*origin), _ARRIVED)
    place = down - own_down, right - own_right
    now = shape.start(kind * N_MOVE_PLANES + move, down, right)
    ago = shape.start((_A_STEP_AGO + depth(*place)) * N_MOVE_PLANES + move, *place)
    return np.stack([now, ago], axis=1)


def _sharing(vicinity: Vicinity, reach: int) -> list[Sharing]:
    side, far = 2 * reach + 1, far_for(reach)
    kind, move = np.divmod(np.arange(_N_KINDS * N_MOVE_PLANES)[:, None], N_MOVE_PLANES)
    family, depth = np.divmod(kind - _STILL_HERE + _N_DEPTHS, _N_DEPTHS)
    still, is_now = move == NO_MOVE, kind < _A_STEP_AGO

    ahead, aside = turned_to(move, *vicinity.offsets())
    ahead, aside = (ahead + far).clip(0), abs(aside)
    fine = [(still, 2), (ahead, 2 * far + 1), (aside, far + 1)]
    coarse = [(still, 2), (ahead // side, 2 * far // side + 1), ((aside + reach) // side, 3)]
    # These two terms cancel for a neighbour that is seen twice, and so stand for one that is not.
    origin = -ROW_STEP[move] * is_now, -COLUMN_STEP[move] * is_now
    longer, shorter = turned_to(NO_MOVE, *vicinity.offsets(*origin))
    vanishing = [(depth, _N_DEPTHS), (longer, reach + 4), (shorter, reach + 3)]
    return [
        Sharing([(family, 3), *fine], 0.3),
        Sharing([(family, 3), *coarse], 0.15),
        Sharing([(kind, _N_KINDS), *fine], 0.05),
        Sharing(vanishing, 1.0, np.where(is_now, -1, 1) * (kind != _ARRIVED)),
    ]


def turned_to(move: Whole | int, down: Whole, right: Whole) -> tuple[Whole, Whole]:
    """How far ahead of a move, and to its right. Without one, the longer and shorter distance."""
    ahead = down * ROW_STEP[move] + right * COLUMN_STEP[move]
    aside = down * COLUMN_STEP[move] - right * ROW_STEP[move]
    return (
        np.where(move == NO_MOVE, np.maximum(abs(down), abs(right)), ahead),
        np.where(move == NO_MOVE, np.minimum(abs(down), abs(right)), aside),
    )
