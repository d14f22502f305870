"""The kernels that keep a learned map, and pool it into a network's inputs.

A map holds log2 of the odds of each cell, as integers in units of 1 / `BIT`. It is centred on the
fish with north up, and stored flat, in rows that are padded with impossible cells. A table is laid
out in the same way but is larger, so adding it around any place nearby is one flat sum with a run
of it. A piece of evidence is therefore just a number: the index at which that run starts.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.grid.observation import (
    BLANK,
    FIRST_MOVE_PLANE,
    N_PLANES,
    Observation,
    locate,
    next_nonzero,
    own_last_move,
    plane_start,
)
from fishworld.grid.torus import (
    COLUMN_STEP,
    N_MOVES,
    NO_MOVE,
    NORTH,
    ROW_STEP,
    Torus,
    sensed_side,
    wrap,
)
from fishworld.kernels.compiler import as_int, helper, inline, kernel
from fishworld.kernels.streams import Record
from fishworld.kernels.vectors import prefetch_all

Logits = NDArray[np.int32]
Float32Array = NDArray[np.float32]
Rows = NDArray[np.int64]

BIT = 2**12
"""The logit that doubles a cell's odds."""
IMPOSSIBLE = -(2**30)
"""The logit of a cell that is ruled out."""
_LEAST_POSSIBLE = -60 * BIT
STAYED = NO_MOVE + 1
"""A fish's own last move after a stay. `NO_MOVE` means that a search begins."""
UNKNOWN = -1
"""The food's cell, while the fish does not see it."""
N_BANDS = 5
"""The blocks of `map_pools` form this many bands of rows, and as many of columns."""
N_STRIPS = 8
N_MOVE_PLANES = NO_MOVE + 1
MAX_INPUT = 8
MAX_SIGHTINGS = 256

SUMMARIES = {
    "search_begins": 1,
    "stayed": 1,
    "age": 1,
    "long_axis": 1,
    "food": 3,
    "neighbour_counts": N_MOVE_PLANES,
}
"""The names and lengths of the inputs that follow the pools."""
_BEGINS, _STAYED, _AGE, _AXIS, _FOOD, _FOOD_AHEAD, _FOOD_ASIDE, _COUNTS = range(8)
_N_SUMMARIES = sum(SUMMARIES.values())

MAP_RECORD = np.dtype(
    [
        ("chances", np.float32, N_MOVES),  # The probability that each relative move finds the food.
        ("total", np.float32),  # The sum of the odds.
        ("age", np.int32),  # The steps since the search began.
        ("food", np.int32),  # Its cell, if the last observation showed it, or UNKNOWN.
        ("n_sightings", np.int32),
        ("n_earlier", np.int32),
        ("n_evidence", np.int32),
        ("move", np.int32),  # The fish's last move, NO_MOVE or STAYED.
        ("heading", np.int32),
    ]
)


class MapLayout(NamedTuple):
    """The constants of a map. `map_pools` makes them."""

    torus: Torus
    width: int
    """The length of a padded row."""
    edges: NDArray[np.uint32]
    """[axis, band]: where the bands of rows, and of columns, begin and end."""
    strips: NDArray[np.uint32]
    """The first cells of the strips to the north and south."""
    pools: NDArray[np.uint32]
    """[heading, pool]: its place in `LearnedMaps.sums`."""
    scales: Float32Array
    """[pool]: the factor that makes its probability 1 on a flat map."""
    turned: NDArray[np.uint32]
    """[heading, neighbour's entry]: that entry, once the fish is turned to face north."""
    shows_entries: bool
    """Whether the neighbours' entries of the observation are inputs too."""
    n_inputs: int
    """The pools, the summaries and any entries. A reader of neighbours writes its own next."""


class LearnedMaps(NamedTuple):
    """The maps of many fish, with the tables and scratch space that they share."""

    tables: Logits
    records: NDArray[Any]
    """[fish]: a `MAP_RECORD`."""
    logits: Logits
    """[fish, cell]"""
    sightings: NDArray[np.int32]
    """[fish, sighting]: the neighbours' entries in its last observation."""
    earlier: NDArray[np.int32]
    """[fish, sighting]: those in the observation before."""
    evidence: NDArray[np.int32]
    """[fish, item]: what its last observation adds to its map."""
    work: Logits
    """Scratch space for one map."""
    sums: Float32Array
    """Scratch space for one map's odds, followed by their sums over bands, blocks and strips."""


@inline
def cell_at(layout: MapLayout, down: int, right: int) -> int:
    """The index in a map of the cell at this offset from the fish."""
    rows, columns, _ = layout.torus
    row = (rows // 2 + down) % rows
    column = (columns // 2 + right) % columns
    return row * layout.width + column


@inline
def add_run(target: NDArray[Any], source: NDArray[Any]) -> None:
    """Add `source` to `target`, as far as the shorter one goes."""
    for cell in range(min(len(target), len(source))):
        target[cell] += source[cell]


@inline
def _copy_run(target: NDArray[Any], source: NDArray[Any]) -> None:
    for cell in range(min(len(target), len(source))):
        target[cell] = source[cell]


@helper
def slide(layout: MapLayout, source: NDArray[Any], move: int, pad: Any, out: NDArray[Any]) -> None:
    """Write the map `source` as the fish sees it after a move. `pad` is the value of padding."""
    width, columns = layout.width, layout.torus.columns
    move = min(move, NO_MOVE)
    shift = ROW_STEP[move] * width + COLUMN_STEP[move]
    shift += len(out) * (shift < 0)
    _copy_run(out, source[shift:])
    _copy_run(out[len(out) - shift :], source)
    if not COLUMN_STEP[move]:
        return
    # One column has slid into the padding, and belongs on the other side of its row.
    if shift == 1:
        leaves, enters, strays = 0, columns - 1, width - 1
    else:
        leaves, enters, strays = columns - 1, 0, columns
    for row_start in range(0, len(out), width):
        out[np.uint64(row_start + enters)] = source[np.uint64(row_start + leaves)]
        out[np.uint64(row_start + strays)] = pad


@inline
def _table_length(layout: MapLayout) -> int:
    """`TableShape.length`, for kernels."""
    return (layout.torus.rows + 2 * layout.torus.sensor_range + 3) * layout.width


@inline
def far_evidence(layout: MapLayout, table: int, down: int, right: int) -> int:
    """Evidence that adds a table around a place at any distance.

    No single run of the table does that, so such evidence is marked by being negative.
    """
    place = down % layout.torus.rows * layout.width + right % layout.torus.columns
    return ~(table * _table_length(layout) + place)


@helper
def add_far(layout: MapLayout, item: int, cells: Any, tables: Any, backwards: bool) -> None:
    """Add `far_evidence` to a map or, `backwards`, add a map's gradient to that of the tables."""
    rows, columns, sensor_range = layout.torus
    width = layout.width
    table, place = divmod(~item, _table_length(layout))
    down, right = divmod(place, width)
    inside_margin = table * _table_length(layout) + (sensor_range + 1) * (width + 1)
    for row in range(rows):
        map_row = cells[wrap(row + down, rows) * width :]
        table_row = tables[inside_margin + row * width :]
        before_the_edge = table_row[: columns - right]
        round_the_edge = table_row[columns - right : columns]
        if backwards:
            add_run(before_the_edge, map_row[right:])
            add_run(round_the_edge, map_row)
        else:
            add_run(map_row[right:], before_the_edge)
            add_run(map_row, round_the_edge)


@helper
def follow(
    layout: MapLayout, tables: Logits, logits: Logits, move: int, evidence: Logits, out: Logits
) -> None:
    """Write the map after a move, with the evidence added and the sensed square ruled out."""
    if move == NO_MOVE:
        out[:] = IMPOSSIBLE
        for row_start in range(0, len(out), layout.width):
            out[row_start : row_start + layout.torus.columns] = 0
    else:
        slide(layout, logits, move, np.int32(IMPOSSIBLE), out)

    for start in evidence:
        if start < 0:
            add_far(layout, as_int(start), out, tables, False)
        else:
            add_run(out, tables[start:])

    side = sensed_side(layout.torus)
    corner = layout.edges[0, 2] * layout.width + layout.edges[1, 2]  # Of the middle block.
    for down in range(side):
        for right in range(side):
            out[np.uint64(corner + down * layout.width + right)] = IMPOSSIBLE


@helper
def exponentiate(work: Logits, logits: Logits, odds: Float32Array) -> None:
    """Set `logits` to `work` less its maximum, and `odds` to their powers of 2, to within 0.4%."""
    top = np.int32(IMPOSSIBLE)
    for cell in range(len(work)):
        top = max(top, work[cell])
    for cell in range(len(work)):
        possible = work[cell] > np.int32(IMPOSSIBLE // 2)
        logit = max(np.int32(work[cell] - top), np.int32(_LEAST_POSSIBLE))
        logits[cell] = logit if possible else np.int32(IMPOSSIBLE)
        # A float's bits are nearly its logarithm, and a parabola corrects most of the rest.
        fraction = np.int32(logit & (BIT - 1))
        correction = np.int32(np.int32(fraction * (BIT - fraction) * 87) >> 20)
        bits = np.int32((logit - correction + 127 * BIT) * (2**23 // BIT))
        odds[cell] = np.int32(bits if possible else np.int32(0)).view(np.float32)


@inline
def _sum_of(values: Float32Array, start: int, stop: int) -> np.float32:
    total = np.float32(0)
    while start < stop:  # A `for` loop would be vectorised, which is slower for so few.
        total += values[np.uint64(start)]
        start += 1
    return total


@inline
def _add_up(layout: MapLayout, sums: Float32Array, n_cells: int) -> np.float32:
    """Behind the cells' odds, write the sums over bands, blocks and strips. Returns the total."""
    width, edges = layout.width, layout.edges
    bands = sums[n_cells : n_cells + N_BANDS * width]
    bands[:] = 0
    for band in range(N_BANDS):
        column_sums = bands[band * width : (band + 1) * width]
        for row in range(as_int(edges[0, band]), as_int(edges[0, band + 1])):
            add_run(column_sums, sums[row * width :])

    blocks = sums[n_cells + N_BANDS * width :]
    total = np.float32(0)
    for band in range(N_BANDS):
        for block in range(N_BANDS):
            start = band * width + edges[1, block]
            stop = band * width + edges[1, block + 1]
            mass = _sum_of(bands, start, stop)
            blocks[band * N_BANDS + block] = mass
            total += mass

    for strip in range(2 * N_STRIPS):
        first = as_int(layout.strips[strip])
        blocks[N_BANDS**2 + strip] = _sum_of(sums, first, first + sensed_side(layout.torus))
    return total


@inline
def add_evidence(maps: LearnedMaps, row: int, start: int) -> None:
    """List a piece of evidence for a fish's next update, unless its list is full."""
    record = maps.records[row]
    if record.n_evidence < maps.evidence.shape[1]:
        maps.evidence[row, record.n_evidence] = start
        record.n_evidence += 1


@inline
def _note_own_move(torus: Torus, view: Observation, record: Record, out: Float32Array) -> None:
    """Keep the fish's move, heading and age, and write the summaries of those."""
    move = own_last_move(torus, view)
    if move == BLANK:
        move = STAYED
    record.move = move
    record.age += 1
    if move == NO_MOVE:
        record.age = 0
        record.n_sightings = 0
        record.heading = NORTH
    elif move != STAYED:
        record.heading = move

    # About the length of a search, so that the age means the same on any torus.
    usual_age = np.float32(0.4 * torus.rows * torus.columns / sensed_side(torus))
    out[_BEGINS] = move == NO_MOVE
    out[_STAYED] = move == STAYED
    out[_AGE] = min(np.float32(record.age) / usual_age, np.float32(3)) - np.float32(1)
    # 1 along the torus's longer axis, -1 across it, and 0 on a square.
    out[_AXIS] = np.sign(torus.rows - torus.columns) * (1 - 2 * (record.heading & 1))


@inline
def _note_food(layout: MapLayout, view: Observation, record: Record, out: Float32Array) -> None:
    """If the food is in view, keep its cell, and write its amount and where it lies."""
    torus, heading = layout.torus, record.heading
    record.food = UNKNOWN
    stop = plane_start(torus, FIRST_MOVE_PLANE)
    entry = next_nonzero(view, 0, stop)
    if entry < stop:
        _, down, right = locate(torus, entry)
        record.food = cell_at(layout, down, right)
        ahead = down * ROW_STEP[heading] + right * COLUMN_STEP[heading]
        aside = down * COLUMN_STEP[heading] - right * ROW_STEP[heading]
        out[_FOOD] = np.log2(1 + view[entry]) / 4
        out[_FOOD_AHEAD] = ahead / sensed_side(torus)
        out[_FOOD_ASIDE] = aside / sensed_side(torus)


@inline
def _note_neighbours(
    layout: MapLayout, maps: LearnedMaps, row: int, view: Observation, out: Float32Array
) -> None:
    """List a fish's sightings, keep those of the step before, and count them by their move."""
    record, sightings = maps.records[row], maps.sightings[row]
    record.n_earlier = record.n_sightings
    record.n_sightings = 0
    _copy_run(maps.earlier[row], sightings[: record.n_earlier])

    n_cells = sensed_side(layout.torus) ** 2
    first = plane_start(layout.torus, FIRST_MOVE_PLANE)
    stop = plane_start(layout.torus, N_PLANES)
    entry = next_nonzero(view, first, stop)
    while entry < stop:
        count = view[entry]
        turned = layout.turned[record.heading, entry - first]
        summary = _COUNTS + turned // np.uint32(n_cells)
        out[summary] = min(out[summary] + count / 4, MAX_INPUT)
        if layout.shows_entries:
            out[_N_SUMMARIES + turned] = min(count, 2)
        for _ in range(min(count, len(sightings) - record.n_sightings)):
            sightings[record.n_sightings] = entry - first
            record.n_sightings += 1
        entry = next_nonzero(view, entry + 1, stop)


@kernel
def read_observations(
    layout: MapLayout,
    maps: LearnedMaps,
    observations: Observation,
    rows: Rows,
    inputs: Float32Array,
) -> None:
    """Begin each fish's step: list its sightings, and write the inputs that follow the pools."""
    for index in range(len(rows)):
        row, view = rows[index], observations[index]
        record = maps.records[row]
        record.n_evidence = 0
        out = inputs[index, len(layout.scales) :]
        out[:] = 0
        _note_own_move(layout.torus, view, record, out)
        _note_food(layout, view, record, out)
        _note_neighbours(layout, maps, row, view, out)


@inline
def hide_neighbours(layout: MapLayout, inputs: Float32Array) -> None:
    """Erase from one fish's inputs the counts and entries of its neighbours."""
    inputs[len(layout.scales) + _COUNTS : layout.n_inputs] = 0


@inline
def _squashed(density: np.float32) -> np.float32:
    """A pool's input. It is steep around a flat map's density of 1, and never stops rising."""
    saturating = np.float32(3) * density / (density + np.float32(2))
    return saturating + np.float32(0.15) * np.sqrt(density) - np.float32(1)  # type: ignore[no-any-return]


@kernel
def update_learned_maps(
    layout: MapLayout, maps: LearnedMaps, rows: Rows, inputs: Float32Array
) -> None:
    """End each fish's step: add its evidence to its map, and write its pools as first inputs."""
    work, sums, scales = maps.work, maps.sums, layout.scales
    for index in range(len(rows)):
        row, out = rows[index], inputs[index]
        record, logits = maps.records[row], maps.logits[row]
        next_row = rows[min(index + 1, len(rows) - 1)]
        prefetch_all(maps.logits[next_row])

        if record.food == UNKNOWN:
            evidence = maps.evidence[row, : record.n_evidence]
            follow(layout, maps.tables, logits, as_int(record.move), evidence, work)
            exponentiate(work, logits, sums)
        else:
            logits[:] = IMPOSSIBLE
            logits[record.food] = 0
            sums[: len(work)] = 0
            sums[record.food] = 1

        total = max(_add_up(layout, sums, len(work)), np.float32(1))
        record.total = total
        to_probability = np.float32(1) / total
        pools = layout.pools[record.heading]
        for pool in range(len(pools)):
            out[pool] = sums[pools[pool]]
        for move in range(N_MOVES):
            record.chances[move] = out[move * N_STRIPS] * to_probability
        for pool in range(len(scales)):
            density = min(out[pool] * scales[pool] * to_probability, np.float32(1000))
            out[pool] = _squashed(density)
