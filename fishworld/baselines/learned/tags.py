"""How a learned map reads tags, which show the neighbours that are of another kind.

The reader of neighbours lists its evidence as usual. Evidence about an unlike neighbour is then
moved to a second set of the same tables, whose weights are learned separately.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.learned.features import first_bytes
from fishworld.baselines.learned.map_kernels import LearnedMaps, MapLayout, Rows
from fishworld.baselines.learned.map_tables import NOBODY, Int64Array, TableShape
from fishworld.grid.layout import TAGS
from fishworld.grid.observation import UNLIKE, Observation
from fishworld.grid.rules import layout_of
from fishworld.grid.settings import WorldSettings
from fishworld.grid.torus import COLUMN_STEP, NO_MOVE, ROW_STEP, sensed_side
from fishworld.kernels.compiler import Bound, as_int, kernel


class _Sorting(NamedTuple):
    first_tag: int
    """Where the tags start in an observation."""
    table_length: int
    steps_ago: Int64Array
    """[table of the first set]: how many steps ago its neighbour was seen, or NOBODY."""
    tags: NDArray[np.uint8]
    """[fish, steps ago, cell]: the tags of its last two observations."""


@kernel
def _sort_evidence(
    layout: MapLayout, maps: LearnedMaps, sorting: _Sorting, observations: Observation, rows: Rows
) -> None:
    """Move each piece of evidence about an unlike neighbour to the second set of tables."""
    side = sensed_side(layout.torus)
    set_length = len(sorting.steps_ago) * sorting.table_length
    for index in range(len(rows)):
        row = rows[index]
        tags, new_tags = sorting.tags[row], observations[index, sorting.first_tag :]
        for cell in range(side * side):
            tags[1, cell] = tags[0, cell]
            tags[0, cell] = new_tags[cell]

        record, evidence = maps.records[row], maps.evidence[row]
        move = min(as_int(record.move), NO_MOVE)
        for item in range(record.n_evidence):
            # Inverting `TableShape.start` gives the cell on which the neighbour was seen.
            table, within = divmod(np.uint32(evidence[item]), np.uint32(sorting.table_length))
            up, left = divmod(np.uint32(within), np.uint32(layout.width))
            ago = sorting.steps_ago[table]
            if ago != NOBODY:
                seen_row = side - as_int(up) + ago * ROW_STEP[move]
                seen_column = side - as_int(left) + ago * COLUMN_STEP[move]
                is_unlike = tags[ago, seen_row * side + seen_column] == UNLIKE
                evidence[item] += is_unlike * set_length


class TagReader:
    """Runs after any reader of neighbours, given that reader's `steps_ago`."""

    def __init__(
        self, settings: WorldSettings, shape: TableShape, n_rows: int, steps_ago: Int64Array
    ) -> None:
        self._part = layout_of(settings)[TAGS.name]
        tags = np.zeros((n_rows, 2, self._part.stop - self._part.start), np.uint8)
        self._sorting = _Sorting(self._part.start, shape.length, steps_ago, tags)
        self._sort = Bound(_sort_evidence)

    def read(
        self, layout: MapLayout, maps: LearnedMaps, observations: Observation, rows: Rows
    ) -> None:
        views = first_bytes(observations, self._part.stop)
        self._sort.call(layout, maps, self._sorting, views, rows)
