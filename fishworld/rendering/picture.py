"""A scene as an RGB image, drawn with NumPy alone."""

import numpy as np
from numpy.typing import NDArray

from fishworld.protocols import Frame
from fishworld.rendering import palette, sprites
from fishworld.rendering.heat_maps import heat_colours
from fishworld.rendering.marks import Canvas, Food
from fishworld.rendering.scene import USUAL_KEY, Scene

_SIDE = 500
"""The longer side of a picture in pixels, unless the grid has more cells than that."""
_LEAST_CELL_FOR_GRID = 8
_TINTS = ("#8A6D4B", palette.GREEN, palette.ORANGE, palette.PURPLE)
"""The colours of a scene's layers, in turn."""


def cell_size(shape: tuple[int, ...]) -> int:
    """The side of a cell in pixels, in a grid of this shape."""
    return max(_SIDE // max(shape), 1)


def draw_picture(scene: Scene, heat: NDArray[np.float32]) -> Frame:
    """Draw a scene over its [row, column] heat map, from the bottom layer to the top."""
    cell = cell_size(scene.shape)
    colours = heat_colours(heat * heat_strength(scene))
    for number, layer in enumerate(scene.layers.values()):
        colours = tinted(colours, number, layer / max(layer.max(), 1))
    canvas = Canvas(_tiles(colours, cell), cell, scene.sensor_range)
    size = canvas.sprite_size

    canvas.outline(scene.positions[0], palette.VERMILION, line_width=2)
    for mark in scene.marks:
        mark.paint(canvas)
    for group in range(len(scene.group_names)):
        shown = scene.others_in(group)
        for move in np.unique(scene.last_moves[shown]).tolist():
            cells = scene.positions[shown & (scene.last_moves == move)]
            canvas.put(sprites.fish(move, group, size, cell), cells)
    for number, landmark in enumerate(scene.landmarks.values()):
        width = round(1.6 * size) if landmark in scene.foods else size  # To show round the food.
        canvas.put(sprites.landmark(number, width, cell), landmark)
    for food in scene.foods:
        Food(food).paint(canvas)
    for fish, word in scene.words.items():
        canvas.put(sprites.speech_bubble(word, size, cell), scene.positions[fish])
    canvas.put(sprites.first_fish(int(scene.last_moves[0]), size, cell), scene.positions[0])
    return canvas.pixels


def heat_strength(scene: Scene) -> float:
    """Marks, words and coloured fish need a paler heat map to stand out from."""
    is_plain = scene.key == USUAL_KEY and not scene.n_words and len(scene.group_names) == 1
    return 1.0 if is_plain else 0.2


def tinted(colours: Frame, layer: int, strengths: NDArray[np.float64]) -> Frame:
    """The colours as they look under this layer of a scene, whose strengths run from 0 to 1."""
    opacity = np.where(strengths > 0, 0.25 + 0.5 * strengths, 0)[..., None]
    tint = palette.rgb(_TINTS[layer % len(_TINTS)])
    return np.asarray(colours * (1 - opacity) + opacity * tint).astype(np.uint8)


def grid_colours(colours: Frame) -> Frame:
    """The slightly darker colours of the lines between cells."""
    return colours - colours // 16


def _tiles(colours: Frame, cell: int) -> Frame:
    """Enlarge each cell's colour to a square of pixels."""
    pixels = colours.repeat(cell, axis=1).repeat(cell, axis=0)
    if cell >= _LEAST_CELL_FOR_GRID:
        lines = grid_colours(colours)
        pixels[::cell] = lines.repeat(cell, axis=1)
        pixels[:, ::cell] = lines.repeat(cell, axis=0)
    return pixels
