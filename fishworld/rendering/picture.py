"""A world as an RGB image, drawn with NumPy alone."""

import numpy as np
from numpy.typing import NDArray

from fishworld.rendering import palette, sprites
from fishworld.rendering.scene import Scene

Frame = NDArray[np.uint8]

_SIDE = 500
"""The longer side of a picture in pixels, unless the world has more cells than that."""
_LEAST_SPRITE = 9
_LEAST_CELL_FOR_GRID = 8
_SQUARE_LINE = 2

_SHADES = ("#DFEDF7", "#8CC8EE", "#3D9BD9")
_RAMP = np.array([palette.rgb(shade) for shade in _SHADES])


def cell_size(shape: tuple[int, ...]) -> int:
    return max(_SIDE // max(shape), 1)


def belief_colours(belief: NDArray[np.float32]) -> Frame:
    """White where the food cannot be, and from pale to deep blue up to the peak of 1."""
    # A crowd's belief spans many orders of magnitude, and the root shows more of them.
    level, stops = np.sqrt(belief), np.linspace(0, 1, len(_RAMP))
    colours = np.stack([np.interp(level, stops, channel) for channel in _RAMP.T], axis=-1)
    colours[belief == 0] = palette.rgb(palette.WHITE)
    return colours.astype(np.uint8)


def grid_colours(colours: Frame) -> Frame:
    return colours - colours // 16


def draw_picture(scene: Scene, belief: NDArray[np.float32]) -> Frame:
    """The belief as a heat map, under the first fish's sensed square, the fish and the food."""
    cell = cell_size(belief.shape)
    frame = _tiles(belief_colours(belief), cell)
    _outline_sensed_square(frame, scene, cell)
    size = max(cell, _LEAST_SPRITE)

    def put(sprite: sprites.Sprite, cells: object) -> None:
        sprites.stamp(frame, sprite, np.array(cells, np.int64, ndmin=2) * cell)

    others = ~scene.found
    others[0] = False
    for move in np.unique(scene.last_moves[others]).tolist():
        cells = scene.positions[others & (scene.last_moves == move)]
        put(sprites.fish(move, False, size, cell), cells)
    if scene.settings.n_decoys:
        put(sprites.food(True, size, cell), scene.decoy)
    if scene.shows_food:
        put(sprites.food(False, size, cell), scene.food)
    put(sprites.fish(int(scene.last_moves[0]), True, size, cell), scene.positions[0])
    return frame


def _tiles(colours: Frame, cell: int) -> Frame:
    frame = colours.repeat(cell, axis=1).repeat(cell, axis=0)
    if cell >= _LEAST_CELL_FOR_GRID:
        lines = grid_colours(colours)
        frame[::cell], frame[:, ::cell] = lines.repeat(cell, axis=1), lines.repeat(cell, axis=0)
    return frame


def _outline_sensed_square(frame: Frame, scene: Scene, cell: int) -> None:
    sensor_range = scene.settings.sensor_range
    pixels = np.arange(-sensor_range * cell, (sensor_range + 1) * cell)
    rows, columns = (
        (start * cell + pixels) % side
        for start, side in zip(scene.positions[0], frame.shape, strict=False)
    )
    ends = np.r_[:_SQUARE_LINE, -_SQUARE_LINE:0] % len(pixels)
    colour = palette.rgb(palette.VERMILION)
    frame[np.ix_(rows[ends], columns)] = frame[np.ix_(rows, columns[ends])] = colour
