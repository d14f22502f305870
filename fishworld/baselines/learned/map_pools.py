"""The pools of a learned map: the regions whose total probability the network is shown.

There are three kinds, all turned so that the fish faces up:

- strips: the cells that 1 to 8 moves in each direction would uncover;
- the ring: single cells just outside the sensed square;
- blocks: a 5 x 5 grid of squares around the fish, of which the outer ones reach round the torus.

`map_kernels` writes all these sums into one array, behind the cells. This module says where.
"""

import numpy as np

from fishworld.baselines.learned.features import by_heading, ring_around_square, turned_entries
from fishworld.baselines.learned.map_kernels import (
    N_BANDS,
    N_MOVE_PLANES,
    N_STRIPS,
    SUMMARIES,
    MapLayout,
)
from fishworld.baselines.learned.map_tables import Int64Array, TableShape
from fishworld.grid.torus import N_MOVES, Torus, sensed_side

_MIDDLE_BAND = N_BANDS // 2


def shared_inputs(sensor_range: int, shows_entries: bool) -> dict[str, int]:
    """The names and lengths of the inputs that every learned map begins with."""
    n_entries = N_MOVE_PLANES * (2 * sensor_range + 1) ** 2
    return {
        "map_strips": N_MOVES * N_STRIPS,
        "map_ring": len(ring_around_square(sensor_range)),
        "map_blocks": N_BANDS**2,
        **SUMMARIES,
        "neighbours": n_entries if shows_entries else 0,
    }


def new_map_layout(shape: TableShape, shows_entries: bool) -> MapLayout:
    """The constants with which the kernels pool a map of this shape."""
    torus = shape.torus
    side = sensed_side(torus)
    lengths = shared_inputs(torus.sensor_range, shows_entries)
    edges = _band_edges(torus)

    distances = _strip_distances(torus)
    strip_rows = (torus.rows // 2 + np.concatenate([-distances, distances])) % torus.rows
    strip_starts = strip_rows * shape.width + edges[1, _MIDDLE_BAND]

    counts = [lengths["map_strips"], lengths["map_ring"], lengths["map_blocks"]]
    areas = np.repeat([side, 1, side**2], counts)
    # The last of the turned entries is a flag, and not a neighbour.
    entries = [turned_entries(torus.sensor_range, heading)[:-1] for heading in range(N_MOVES)]
    return MapLayout(
        torus=torus,
        width=shape.width,
        edges=edges.astype(np.uint32),
        strips=strip_starts.astype(np.uint32),
        pools=_places_of_pools(shape).astype(np.uint32),
        scales=(torus.rows * torus.columns / areas).astype(np.float32),
        turned=np.argsort(entries, axis=1).astype(np.uint32),
        shows_entries=shows_entries,
        n_inputs=sum(lengths.values()),
    )


def _strip_distances(torus: Torus) -> Int64Array:
    return torus.sensor_range + 1 + np.arange(N_STRIPS)


def _band_edges(torus: Torus) -> Int64Array:
    """[axis, edge]: the rows, and the columns, at which the blocks begin and end."""
    sizes = np.array([[torus.rows], [torus.columns]])
    start_of_square = sizes // 2 - torus.sensor_range
    inner = start_of_square + sensed_side(torus) * np.arange(-1, N_BANDS - 2)
    return np.hstack([np.zeros_like(sizes), inner.clip(0, sizes), sizes])


def _places_of_pools(shape: TableShape) -> Int64Array:
    """[heading, pool]: where its sum stands, after the cells, bands, blocks and strips in turn."""
    rows, columns, sensor_range = shape.torus
    first_band = rows * shape.width
    first_block = first_band + N_BANDS * shape.width
    first_strip = first_block + N_BANDS**2

    north = first_strip + np.arange(N_STRIPS)
    south = north + N_STRIPS
    # A strip to the east or west is one column of the middle band, and so needs no sum of its own.
    middle_band = first_band + _MIDDLE_BAND * shape.width
    distances = _strip_distances(shape.torus)
    east = middle_band + (columns // 2 + distances) % columns
    west = middle_band + (columns // 2 - distances) % columns
    strips = np.array([north, east, south, west])

    size = np.array([rows, columns])
    ring = (by_heading(ring_around_square(sensor_range)) + size // 2) % size
    ring_cells = ring[..., 0] * shape.width + ring[..., 1]
    blocks = first_block + np.arange(N_BANDS**2).reshape(N_BANDS, N_BANDS)

    places = []
    for heading in range(N_MOVES):
        turned = np.roll(strips, -heading, axis=0), ring_cells[heading], np.rot90(blocks, heading)
        places.append(np.concatenate(turned, axis=None))
    return np.array(places)
