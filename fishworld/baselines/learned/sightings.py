"""How the inputs "map" read neighbours: each sighting by itself, with no matching.

Every neighbour in a fish's last two observations adds a table to its map. Which table depends on
the neighbour's move and on the kind of sighting:

- it has just arrived from out of sight;
- it is still here, since the fish could also see the cell that it came from;
- it was seen a step ago.

The last two kinds are divided by depth, which is how far inside the sensed square it was.
"""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.learned.map_kernels import (
    N_MOVE_PLANES,
    STAYED,
    Float32Array,
    LearnedMaps,
    MapLayout,
    Rows,
    add_evidence,
)
from fishworld.baselines.learned.map_tables import (
    Int64Array,
    Sharing,
    Tables,
    TableShape,
    Vicinity,
    far_for,
)
from fishworld.grid.settings import WorldSettings
from fishworld.grid.torus import COLUMN_STEP, NO_MOVE, ROW_STEP
from fishworld.kernels.compiler import Bound, kernel

_N_DEPTHS = 4
_ARRIVED = 0
_STILL_HERE = 1
_A_STEP_AGO = _STILL_HERE + _N_DEPTHS
_N_KINDS = _A_STEP_AGO + _N_DEPTHS

OWN_MOVES = np.arange(STAYED + 1).clip(max=NO_MOVE)[:, None]
"""[a record's `move`, 1]: the move by which the fish's view has shifted. A stay is NO_MOVE."""


@kernel
def _list_evidence(maps: LearnedMaps, starts: NDArray[np.int32], rows: Rows) -> None:
    for row in rows:
        record = maps.records[row]
        for entry in maps.sightings[row, : record.n_sightings]:
            add_evidence(maps, row, starts[record.move, 0, entry])
        for entry in maps.earlier[row, : record.n_earlier]:
            add_evidence(maps, row, starts[record.move, 1, entry])


class Sightings:
    """The simpler reader of neighbours. Unlike `Tracker`, it is told nothing of its co-players."""

    inputs: ClassVar[Mapping[str, int]] = {}
    steps_ago = (np.arange(_N_KINDS) >= _A_STEP_AGO).repeat(N_MOVE_PLANES).astype(np.int64)
    """[table]: how many steps ago its neighbour was seen."""
    uses_own_share = False
    usual_share = 0.0

    def __init__(self, settings: WorldSettings, shape: TableShape, n_rows: int) -> None:
        vicinity = Vicinity.on(shape.torus)
        sharing = _sharing(vicinity, settings.sensor_range)
        self.tables = Tables.cell_by_cell(shape, vicinity, sharing)
        self.own_shares = np.zeros(0)
        self._starts = _starts(shape).astype(np.int32)
        self._list_evidence = Bound(_list_evidence)

    def context(self, own_share: float) -> list[float]:
        return [1]

    def read(self, layout: MapLayout, maps: LearnedMaps, rows: Rows, inputs: Float32Array) -> None:
        """List the evidence from the neighbours that these fish have seen."""
        self._list_evidence.call(maps, self._starts, rows)


def entries_of_neighbours(sensor_range: int) -> tuple[Int64Array, Int64Array, Int64Array]:
    """For each of the neighbours' entries: its move, and how far down and right of the fish."""
    side = 2 * sensor_range + 1
    move, row, column = np.indices((N_MOVE_PLANES, side, side)).reshape(3, -1)
    return move, row - sensor_range, column - sensor_range


def turned_to(
    move: Int64Array | int, down: Int64Array, right: Int64Array
) -> tuple[Int64Array, Int64Array]:
    """An offset as the distances ahead of a move and to its right.

    NO_MOVE has no direction, so it gives the longer and the shorter distance instead.
    """
    ahead = down * ROW_STEP[move] + right * COLUMN_STEP[move]
    aside = down * COLUMN_STEP[move] - right * ROW_STEP[move]
    longer = np.maximum(abs(down), abs(right))
    shorter = np.minimum(abs(down), abs(right))
    is_still = move == NO_MOVE
    return np.where(is_still, longer, ahead), np.where(is_still, shorter, aside)


def _starts(shape: TableShape) -> Int64Array:
    """[own move, steps ago, neighbour's entry]: where its evidence starts in the tables."""
    sensor_range = shape.torus.sensor_range
    move, down, right = entries_of_neighbours(sensor_range)
    own_down, own_right = ROW_STEP[OWN_MOVES], COLUMN_STEP[OWN_MOVES]

    def depth(down: Int64Array, right: Int64Array) -> Int64Array:
        """1 on the edge of the sensed square, and 0 just outside it."""
        distance: Int64Array = np.maximum(abs(down), abs(right))
        return (sensor_range + 1 - distance).clip(max=_N_DEPTHS - 1)

    origin_down = down - ROW_STEP[move]
    origin_right = right - COLUMN_STEP[move]
    saw_origin = depth(origin_down + own_down, origin_right + own_right) > 0
    saw_origin[NO_MOVE] = False  # There is no earlier observation when a search begins.
    kind = np.where(saw_origin, _STILL_HERE + depth(origin_down, origin_right), _ARRIVED)
    seen_now = shape.start(kind * N_MOVE_PLANES + move, down, right)

    # An entry of the earlier observation has since shifted against the fish's own move.
    shifted_down = down - own_down
    shifted_right = right - own_right
    kind = _A_STEP_AGO + depth(shifted_down, shifted_right)
    seen_earlier = shape.start(kind * N_MOVE_PLANES + move, shifted_down, shifted_right)
    return np.stack([seen_now, seen_earlier], axis=1)


def _sharing(vicinity: Vicinity, sensor_range: int) -> list[Sharing]:
    """Which weights the tables share. Turned and mirrored sightings always share all of them."""
    side = 2 * sensor_range + 1
    far = far_for(sensor_range)
    kind, move = np.divmod(np.arange(_N_KINDS * N_MOVE_PLANES)[:, None], N_MOVE_PLANES)
    # The three families are "arrived", "still here" and "a step ago".
    family, depth = np.divmod(kind - _STILL_HERE + _N_DEPTHS, _N_DEPTHS)
    is_still = move == NO_MOVE
    is_now = kind < _A_STEP_AGO

    ahead, aside = turned_to(move, *vicinity.offsets())
    ahead = (ahead + far).clip(0)
    aside = abs(aside)
    by_cell = [(is_still, 2), (ahead, 2 * far + 1), (aside, far + 1)]
    by_block = [
        (is_still, 2),
        (ahead // side, 2 * far // side + 1),
        ((aside + sensor_range) // side, 3),
    ]

    # One term is centred on where the neighbour was a step ago. It is added for the sighting then,
    # and subtracted for the sighting now. So it remains only for a neighbour that has vanished.
    around_origin = vicinity.offsets(-ROW_STEP[move] * is_now, -COLUMN_STEP[move] * is_now)
    longer, shorter = turned_to(NO_MOVE, *around_origin)
    vanishing = [(depth, _N_DEPTHS), (longer, sensor_range + 4), (shorter, sensor_range + 3)]
    signs = np.where(is_now, -1, 1) * (kind != _ARRIVED)
    return [
        Sharing([(family, 3), *by_cell], rate=0.3),
        Sharing([(family, 3), *by_block], rate=0.15),
        Sharing([(kind, _N_KINDS), *by_cell], rate=0.05),
        Sharing(vanishing, rate=1.0, signs=signs),
    ]
