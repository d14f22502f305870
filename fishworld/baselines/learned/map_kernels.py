"""The kernels that keep a learned map, and pool it into a network's inputs.

A map holds log2 of the odds of each cell, in fixed point. It is centred on the fish with north up,
and stored flat, in lines that are padded with impossible cells. Evidence is a run of a longer
table, so one flat sum adds it around any place nearby.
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
Masses = NDArray[np.float32]
Rows = NDArray[np.int64]

BIT = 2**12
"""The logit that doubles a cell's odds."""
IMPOSSIBLE = -(2**30)
_LEAST = -60 * BIT
STAYED = NO_MOVE + 1
"""A fish's own last move, if its observation flags none. `NO_MOVE` begins a search."""
UNKNOWN = -1
N_BANDS = 5
N_STRIPS = 8
N_MOVE_PLANES = NO_MOVE + 1
MAX_INPUT = 8
MAX_SIGHTINGS = 256

# What follows the pools among the inputs.
_BEGINS, _STAYED, _AGE, _AXIS, _FOOD, _FOOD_AHEAD, _FOOD_ASIDE, _COUNTS = range(8)
N_SUMMARIES = _COUNTS + N_MOVE_PLANES

MAP_RECORD = np.dtype(
    [
        ("chances", np.float32, N_MOVES),  # That each relative move uncovers the food.
        ("total", np.float32),  # Of the odds.
        ("age", np.int32),
        ("food", np.int32),  # Its cell, if the last observation showed it, or UNKNOWN.
        ("n_sightings", np.int32),
        ("n_earlier", np.int32),
        ("n_evidence", np.int32),
        ("move", np.int32),
        ("heading", np.int32),
    ]
)


class MapLayout(NamedTuple):
    torus: Torus
    width: int
    """Of a padded line."""
    edges: NDArray[np.uint32]
    """[axis, band]: where the bands of rows, and of columns, begin and end."""
    strips: NDArray[np.uint32]
    """The first cells of the strips to the north and south."""
    pools: NDArray[np.uint32]
    """[heading, pool]: its place among the cells, bands, blocks and strips of `_add_up`."""
    scales: Masses
    """[pool]: what makes its mass 1 on a flat map."""
    turned: NDArray[np.uint32]
    """[heading, neighbour's entry]: the entry, for a fish that faces north."""
    shows_entries: bool
    n_inputs: int
    """The pools, the summaries and any entries. A reader of neighbours writes its own next."""


class LearnedMaps(NamedTuple):
    tables: Logits
    records: NDArray[Any]
    logits: Logits
    """[fish, cell]"""
    sightings: NDArray[np.int32]
    """[fish, sighting]: the neighbours' entries in its last observation."""
    earlier: NDArray[np.int32]
    """Those in the observation before."""
    evidence: NDArray[np.int32]
    """[fish, item]: the starts of what its last observation adds to its map."""
    work: Logits
    sums: Masses


@inline
def cell_at(layout: MapLayout, down: int, right: int) -> int:
    rows, columns, _ = layout.torus
    return (rows // 2 + down) % rows * layout.width + (columns // 2 + right) % columns


@inline
def add_run(target: NDArray[Any], source: NDArray[Any]) -> None:
    for cell in range(min(len(target), len(source))):
        target[cell] += source[cell]


@inline
def _copy_run(target: NDArray[Any], source: NDArray[Any]) -> None:
    for cell in range(min(len(target), len(source))):
        target[cell] = source[cell]


@helper
def slide(layout: MapLayout, source: NDArray[Any], move: int, pad: Any, out: NDArray[Any]) -> None:
    """`source` as it is seen after a move, or after none."""
    width, columns, move = layout.width, layout.torus.columns, min(move, NO_MOVE)
    shift = ROW_STEP[move] * width + COLUMN_STEP[move]
    shift += len(out) * (shift < 0)
    _copy_run(out, source[shift:])
    _copy_run(out[len(out) - shift :], source)
    if COLUMN_STEP[move]:
        leaves, enters, strays = (
            (0, columns - 1, width - 1) if shift == 1 else (columns - 1, 0, columns)
        )
        for line in range(0, len(out), width):
            out[np.uint64(line + enters)] = source[np.uint64(line + leaves)]
            out[np.uint64(line + strays)] = pad


@inline
def _table_length(layout: MapLayout) -> int:
    return (layout.torus.rows + 2 * layout.torus.sensor_range + 3) * layout.width


@inline
def far_evidence(layout: MapLayout, table: int, down: int, right: int) -> int:
    """A table around any place. It is negative, because no one run of the table holds it."""
    place = down % layout.torus.rows * layout.width + right % layout.torus.columns
    return ~(table * _table_length(layout) + place)


@helper
def add_far(layout: MapLayout, item: int, cells: Any, tables: Any, backwards: bool) -> None:
    """Add `far_evidence` to a map or, `backwards`, a map's gradient to that of the tables."""
    (rows, columns, reach), width = layout.torus, layout.width
    table, place = divmod(~item, _table_length(layout))
    down, right = divmod(place, width)
    corner = table * _table_length(layout) + (reach + 1) * (width + 1)
    for row in range(rows):
        line, own = cells[wrap(row + down, rows) * width :], tables[corner + row * width :]
        near, round_the_edge = own[: columns - right], own[columns - right : columns]
        if backwards:
            add_run(near, line[right:])
            add_run(round_the_edge, line)
        else:
            add_run(line[right:], near)
            add_run(line, round_the_edge)


@helper
def follow(
    layout: MapLayout, tables: Logits, logits: Logits, move: int, evidence: Logits, out: Logits
) -> None:
    """The map after a move, with the evidence added and the sensed square ruled out."""
    if move == NO_MOVE:
        out[:] = IMPOSSIBLE
        for line in range(0, len(out), layout.width):
            out[line : line + layout.torus.columns] = 0
    else:
        slide(layout, logits, move, np.int32(IMPOSSIBLE), out)
    for start in evidence:
        if start < 0:
            add_far(layout, as_int(start), out, tables, False)
        else:
            add_run(out, tables[start:])
    side, corner = sensed_side(layout.torus), layout.edges[0, 2] * layout.width + layout.edges[1, 2]
    for down in range(side):
        for right in range(side):
            out[np.uint64(corner + down * layout.width + right)] = IMPOSSIBLE


@helper
def exponentiate(work: Logits, logits: Logits, odds: Masses) -> None:
    """`logits` become `work` less its largest, and `odds` their powers of 2, to within 0.4%."""
    top = np.int32(IMPOSSIBLE)
    for cell in range(len(work)):
        top = max(top, work[cell])
    for cell in range(len(work)):
        possible = work[cell] > np.int32(IMPOSSIBLE // 2)
        logit = max(np.int32(work[cell] - top), np.int32(_LEAST))
        logits[cell] = logit if possible else np.int32(IMPOSSIBLE)
        # A float's bits are nearly its logarithm, and a parabola mends the rest.
        fraction = np.int32(logit & (BIT - 1))
        bend = np.int32(np.int32(fraction * (BIT - fraction) * 87) >> 20)
        bits = np.int32((logit - bend + 127 * BIT) * (2**23 // BIT))
        odds[cell] = np.int32(bits if possible else np.int32(0)).view(np.float32)


@inline
def _sum_of(values: Masses, start: int, stop: int) -> np.float32:
    total = np.float32(0)
    while start < stop:  # Too short for vector instructions to pay.
        total += values[np.uint64(start)]
        start += 1
    return total


@inline
def _add_up(layout: MapLayout, sums: Masses, n_cells: int) -> np.float32:
    """After the cells' odds, write those of each band's columns, the blocks and the strips."""
    width, edges, total = layout.width, layout.edges, np.float32(0)
    bands, blocks = sums[n_cells : n_cells + N_BANDS * width], sums[n_cells + N_BANDS * width :]
    bands[:] = 0
    for band in range(N_BANDS):
        columns = bands[band * width : (band + 1) * width]
        for row in range(as_int(edges[0, band]), as_int(edges[0, band + 1])):
            add_run(columns, sums[row * width :])
    for band in range(N_BANDS):
        for block in range(N_BANDS):
            mass = _sum_of(
                bands, band * width + edges[1, block], band * width + edges[1, block + 1]
            )
            blocks[band * N_BANDS + block] = mass
            total += mass
    for strip in range(2 * N_STRIPS):
        start = as_int(layout.strips[strip])
        blocks[N_BANDS**2 + strip] = _sum_of(sums, start, start + sensed_side(layout.torus))
    return total


@inline
def add_evidence(maps: LearnedMaps, row: int, start: int) -> None:
    record = maps.records[row]
    if record.n_evidence < maps.evidence.shape[1]:
        maps.evidence[row, record.n_evidence] = start
        record.n_evidence += 1


@inline
def _note_food(layout: MapLayout, observation: Observation, record: Record, out: Masses) -> None:
    torus, record.food = layout.torus, UNKNOWN
    entry = next_nonzero(observation, 0, plane_start(torus, FIRST_MOVE_PLANE))
    if entry < plane_start(torus, FIRST_MOVE_PLANE):
        _, down, right = locate(torus, entry)
        record.food, heading = cell_at(layout, down, right), record.heading
        out[_FOOD] = np.log2(1 + observation[entry]) / 4
        ahead = down * ROW_STEP[heading] + right * COLUMN_STEP[heading]
        aside = down * COLUMN_STEP[heading] - right * ROW_STEP[heading]
        out[_FOOD_AHEAD], out[_FOOD_ASIDE] = ahead / sensed_side(torus), aside / sensed_side(torus)


@kernel
def read_observations(
    layout: MapLayout, maps: LearnedMaps, observations: Observation, rows: Rows, inputs: Masses
) -> None:
    """List each fish's sightings, and write the inputs that do not come from its map."""
    torus, n_cells = layout.torus, sensed_side(layout.torus) ** 2
    first, stop = plane_start(torus, FIRST_MOVE_PLANE), plane_start(torus, N_PLANES)
    # About the length of a search, so that the age means the same in any world.
    lifetime = np.float32(0.4 * torus.rows * torus.columns / sensed_side(torus))
    for index in range(len(rows)):
        row, observation, out = (
            rows[index],
            observations[index],
            inputs[index, len(layout.scales) :],
        )
        record, sightings = maps.records[row], maps.sightings[row]
        move = own_last_move(torus, observation)
        move = record.move = STAYED if move == BLANK else move
        record.age += 1
        if move == NO_MOVE:
            record.age, record.n_sightings, record.heading = 0, 0, NORTH
        elif move != STAYED:
            record.heading = move
        out[:] = 0
        out[_BEGINS], out[_STAYED] = move == NO_MOVE, move == STAYED
        out[_AGE] = min(np.float32(record.age) / lifetime, np.float32(3)) - np.float32(1)
        out[_AXIS] = np.sign(torus.rows - torus.columns) * (1 - 2 * (record.heading & 1))
        _note_food(layout, observation, record, out)

        record.n_earlier, record.n_sightings, record.n_evidence = record.n_sightings, 0, 0
        _copy_run(maps.earlier[row], sightings[: record.n_earlier])
        entry = next_nonzero(observation, first, stop)
        while entry < stop:
            count, turned = observation[entry], layout.turned[record.heading, entry - first]
            summary = _COUNTS + turned // np.uint32(n_cells)
            out[summary] = min(out[summary] + count / 4, MAX_INPUT)
            if layout.shows_entries:
                out[N_SUMMARIES + turned] = min(count, 2)
            for _ in range(min(count, len(sightings) - record.n_sightings)):
                sightings[record.n_sightings] = entry - first
                record.n_sightings += 1
            entry = next_nonzero(observation, entry + 1, stop)


@inline
def hide_neighbours(layout: MapLayout, inputs: Masses) -> None:
    inputs[len(layout.scales) + _COUNTS : layout.n_inputs] = 0


@kernel
def update_learned_maps(layout: MapLayout, maps: LearnedMaps, rows: Rows, inputs: Masses) -> None:
    """Bring each map up to date with its evidence, and write its pools as the first inputs."""
    work, sums, scales = maps.work, maps.sums, layout.scales
    for index in range(len(rows)):
        row, out = rows[index], inputs[index]
        record, logits = maps.records[row], maps.logits[row]
        prefetch_all(maps.logits[rows[min(index + 1, len(rows) - 1)]])
        if record.food == UNKNOWN:
            evidence = maps.evidence[row, : record.n_evidence]
            follow(layout, maps.tables, logits, as_int(record.move), evidence, work)
            exponentiate(work, logits, sums)
        else:
            logits[:], sums[: len(work)] = IMPOSSIBLE, 0
            logits[record.food], sums[record.food] = 0, 1
        total = record.total = max(_add_up(layout, sums, len(work)), np.float32(1))
        pools, share = layout.pools[record.heading], np.float32(1) / total
        for pool in range(len(pools)):
            out[pool] = sums[pools[pool]]
        for move in range(N_MOVES):
            record.chances[move] = out[move * N_STRIPS] * share
        for pool in range(len(scales)):
            # Steep around a flat map's 1, and still rising where a pool is nearly certain.
            density = min(out[pool] * scales[pool] * share, np.float32(1000))
            squashed = np.float32(3) * density / (density + np.float32(2))
            out[pool] = squashed + np.float32(0.15) * np.sqrt(density) - np.float32(1)
