"""How a learned map reads tags: what an unlike neighbour does adds tables of a second set."""

import copy
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.learned.features import first_bytes
from fishworld.baselines.learned.map_kernels import LearnedMaps, MapLayout, Rows
from fishworld.baselines.learned.map_tables import NOBODY, Tables, TableShape
from fishworld.grid.layout import TAGS
from fishworld.grid.observation import UNLIKE, Observation
from fishworld.grid.rules import layout_of
from fishworld.grid.torus import COLUMN_STEP, NO_MOVE, ROW_STEP, sensed_side
from fishworld.kernels.compiler import Bound, as_int, kernel


class _Sorting(NamedTuple):
    first_tag: int
    table_length: int
    steps_ago: NDArray[np.int64]
    """[table of the first set]: when its neighbour was seen, or NOBODY."""
    tags: NDArray[np.uint8]
    """[fish, steps ago, cell]"""


@kernel
def _sort_evidence(
    layout: MapLayout, maps: LearnedMaps, sorting: _Sorting, observations: Observation, rows: Rows
) -> None:
    side, length = sensed_side(layout.torus), sorting.table_length
    for index in range(len(rows)):
        row, view = rows[index], observations[index, sorting.first_tag :]
        record, tags, evidence = maps.records[row], sorting.tags[row], maps.evidence[row]
        for cell in range(side * side):
            tags[1, cell], tags[0, cell] = tags[0, cell], view[cell]
        move = min(as_int(record.move), NO_MOVE)
        for item in range(record.n_evidence):
            # The inverse of `TableShape.start` gives the cell of the square that was seen.
            table, within = divmod(np.uint32(evidence[item]), np.uint32(length))
            up, left = divmod(np.uint32(within), np.uint32(layout.width))
            ago = sorting.steps_ago[table]
            if ago != NOBODY:
                line = side - as_int(up) + ago * ROW_STEP[move]
                column = side - as_int(left) + ago * COLUMN_STEP[move]
                is_unlike = tags[ago, line * side + column] == UNLIKE
                evidence[item] += is_unlike * len(sorting.steps_ago) * length


class TagReader:
    """It follows a reader of neighbours, whose tables come first, and so suits any of them."""

    def __init__(self, settings: Any, shape: TableShape, n_rows: int, neighbours: Any) -> None:
        self.tables: Tables = copy.copy(neighbours.tables)
        self._part = part = layout_of(settings)[TAGS.name]
        tags = np.zeros((n_rows, 2, part.stop - part.start), np.uint8)
        self._sorting = _Sorting(part.start, shape.length, neighbours.steps_ago, tags)
        self._sort = Bound(_sort_evidence)

    def read(
        self, layout: MapLayout, maps: LearnedMaps, observations: Observation, rows: Rows
    ) -> None:
        whole = first_bytes(observations, self._part.stop)
        self._sort.call(layout, maps, self._sorting, whole, rows)
