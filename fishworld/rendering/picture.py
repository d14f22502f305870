"""A world as an RGB image, drawn with NumPy alone."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.grid.torus import NO_MOVE
from fishworld.rendering import palette, sprites
from fishworld.rendering.scene import Remark, Scene

Frame = NDArray[np.uint8]

_SIDE = 500
"""The longer side of a picture in pixels, unless the world has more cells than that."""
_LEAST_SPRITE = 9
_LEAST_CELL_FOR_GRID = 8
_SQUARE_LINE = 2
_RIPPLES = (2.8, 3.8)
"""Their widths in cells."""
_MOST_PATCH = 40
"""Patches and ripples grow with the cells up to this many pixels a cell."""

_SHADES = ("#DFEDF7", "#8CC8EE", "#3D9BD9")
_TINTS = ("#8A6D4B", palette.GREEN, palette.ORANGE, palette.PURPLE)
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


def tinted(colours: Frame, layer: int, strengths: NDArray[Any]) -> Frame:
    """The colours under this layer of a scene, whose strengths run from 0 to 1."""
    cover = np.where(strengths > 0, 0.25 + 0.5 * strengths, 0)[..., None]
    tint = palette.rgb(_TINTS[layer % len(_TINTS)])
    return (colours * (1 - cover) + cover * tint).astype(np.uint8)  # type: ignore[no-any-return]


def grid_colours(colours: Frame) -> Frame:
    return colours - colours // 16


def heat_strength(scene: Scene) -> float:
    """Splashes, messages and a second kind of fish need a paler map to stand out from."""
    return 1.0 if scene.patch is None and scene.messages is None and scene.unlike is None else 0.2


def message_colour(is_high: bool) -> tuple[int, ...]:
    return palette.rgb(palette.GREEN if is_high else palette.INK)


def draw_picture(scene: Scene, belief: NDArray[np.float32]) -> Frame:
    """The belief as a heat map, under the first fish's square, the talk, the food and the fish."""
    cell = cell_size(belief.shape)
    colours = belief_colours(belief * heat_strength(scene))
    for number, layer in enumerate(scene.layers.values()):
        colours = tinted(colours, number, layer / max(layer.max(), 1))
    frame = _tiles(colours, cell)
    size = max(cell, _LEAST_SPRITE)

    def put(sprite: sprites.Sprite, cells: object) -> None:
        sprites.stamp(frame, sprite, np.array(cells, np.int64, ndmin=2) * cell)

    def outline(centre: Any, colour: tuple[int, ...], line: int, inset: int = 0) -> None:
        sensor_range = scene.settings.sensor_range
        inset = min(inset, cell // 3)
        pixels = np.arange(inset - sensor_range * cell, (sensor_range + 1) * cell - inset)
        rows, columns = ((centre[axis] * cell + pixels) % frame.shape[axis] for axis in (0, 1))
        ends = np.r_[:line, -line:0] % len(pixels)
        frame[np.ix_(rows[ends], columns)] = frame[np.ix_(rows, columns[ends])] = colour

    outline(scene.positions[0], palette.rgb(palette.VERMILION), _SQUARE_LINE)
    if scene.topic is not None:
        outline(scene.topic, palette.rgb(palette.BLUE), 4, -_SQUARE_LINE)
    for message in scene.messages or ():
        colour, is_certain = message_colour(message.is_high), message.share in (0, 1)
        outline(message.block(scene.settings.shape), colour, 3 if is_certain else 1, _SQUARE_LINE)
        _join_speaker_to_block(frame, message, cell, scene.settings.sensor_range)
    if scene.patch is not None:
        left, full, splash, _ = scene.patch
        for width in _RIPPLES if splash else ():
            put(sprites.ripple(round(width * min(size, _MOST_PATCH)), cell), splash)
        for food in scene.foods:
            put(sprites.pie(left / full, round(1.8 * min(size, _MOST_PATCH)), cell), food)
        stayers = scene.positions[scene.last_moves == NO_MOVE]
        if splash and len(stayers):  # They saw it.
            put(sprites.ripple(round(1.4 * size), cell), stayers)
    for kind, others in enumerate(scene.kinds()):
        others[0] = False
        for move in np.unique(scene.last_moves[others]).tolist():
            cells = scene.positions[others & (scene.last_moves == move)]
            put(sprites.fish(move, False, size, cell, unlike=kind > 0), cells)
    for number, landmark in enumerate(scene.landmarks.values()):
        width = round(1.6 * size) if landmark in scene.foods else size  # To show round it.
        put(sprites.landmark(number, width, cell), landmark)
    if scene.foods and scene.patch is None:
        put(sprites.food(size, cell), scene.foods)
    put(sprites.fish(int(scene.last_moves[0]), True, size, cell), scene.positions[0])
    return frame


def _join_speaker_to_block(frame: Frame, message: Remark, cell: int, sensor_range: int) -> None:
    """A line from the speaker to the block's edge."""
    way = np.multiply(message.offset, cell)
    length = abs(way).max()
    steps = np.arange(length - (2 * sensor_range + 1) * cell // 2 + _SQUARE_LINE)
    points = np.multiply(message.speaker, cell) + cell // 2 + steps[:, None] * way // max(length, 1)
    for nudge in np.ndindex(2, 2):
        frame[*((points - nudge) % frame.shape[:2]).T] = message_colour(message.is_high)


def _tiles(colours: Frame, cell: int) -> Frame:
    frame = colours.repeat(cell, axis=1).repeat(cell, axis=0)
    if cell >= _LEAST_CELL_FOR_GRID:
        lines = grid_colours(colours)
        frame[::cell], frame[:, ::cell] = lines.repeat(cell, axis=1), lines.repeat(cell, axis=0)
    return frame
