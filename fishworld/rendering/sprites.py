"""The small shapes that stand for fish, food and words, with smooth edges at any size.

Each is first drawn at several subpixels to a pixel. A shape is `size` pixels wide, and is placed
for a grid whose cells are `cell` pixels wide.
"""

import functools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.grid.torus import NO_MOVE
from fishworld.protocols import Frame, Mask
from fishworld.rendering import palette

_SUBPIXELS = 4
_RING_PIXELS = 2.5
_FILLED = 0.8
"""A shape is filled up to this share of its size, and has a rim beyond."""

_FISH_COLOURS = (
    (palette.INK, palette.WHITE),
    (palette.PURPLE, palette.INK),
    (palette.GREEN, palette.INK),
)
"""The fill and the rim of each group of fish."""
_LANDMARK_COLOURS = (palette.PURPLE, palette.GREEN, palette.ORANGE, palette.BLUE)
WORD_COLOURS = (
    (palette.BLUE, palette.WHITE),
    (palette.ORANGE, palette.INK),
    (palette.GREEN, palette.WHITE),
    (palette.PURPLE, palette.INK),
    (palette.SKY, palette.INK),
    (palette.INK, palette.WHITE),
)
"""The colours of a word's bubble and of its number, in turn."""

_FONT = """
###  #  ### ### # # ### ### ### ### ###
# # ##    #   # # # #   #     # # # # #
# #  #  ### ### ### ### ###   # ### ###
# #  #  #     #   #   # # #   # # #   #
### ### ### ###   # ### ###   # ### ###
"""
_DIGITS = np.array([list(f"{line} ") for line in _FONT.strip().splitlines()]).reshape(5, 10, 4)
"""[row, digit, column]: each digit is three columns wide, and is followed by a gap."""


class Sprite(NamedTuple):
    """A list of the pixels that a shape touches, placed relative to its cell's corner."""

    rows: NDArray[np.intp]
    columns: NDArray[np.intp]
    paint: NDArray[np.float64]
    """[pixel, channel], already multiplied by the pixel's opacity."""
    transparency: NDArray[np.float64]


def stamp(pixels: Frame, sprite: Sprite, corners: NDArray[np.int64]) -> None:
    """Paint a sprite at each (row, column) pixel, wrapping around the picture's edges."""
    rows = (corners[:, :1] + sprite.rows) % pixels.shape[0]
    columns = (corners[:, 1:] + sprite.columns) % pixels.shape[1]
    pixels[rows, columns] = pixels[rows, columns] * sprite.transparency + sprite.paint + 0.5


def first_fish(last_move: int, size: int, cell: int) -> Sprite:
    return _fish(last_move, palette.VERMILION, palette.WHITE, round(1.45 * size), cell)


def fish(last_move: int, group: int, size: int, cell: int) -> Sprite:
    return _fish(last_move, *_FISH_COLOURS[group], round(0.95 * size), cell)


def _fish(last_move: int, fill: str, rim: str, size: int, cell: int) -> Sprite:
    """An arrow along the last move, or a disc if there was none."""
    if last_move == NO_MOVE:
        return _rimmed("disc", 0, fill, rim, round(0.75 * size), cell)
    return _rimmed("arrow", last_move, fill, rim, size, cell)


def food(size: int, cell: int) -> Sprite:
    return _rimmed("disc", 0, palette.YELLOW, palette.INK, round(1.15 * size), cell)


def landmark(number: int, size: int, cell: int) -> Sprite:
    fill = _LANDMARK_COLOURS[number % len(_LANDMARK_COLOURS)]
    return _rimmed("diamond", 0, fill, palette.INK, round(1.15 * size), cell)


def pie(share: float, size: int, cell: int) -> Sprite:
    """A yellow disc of which `share` is left. It empties clockwise."""
    down, right = _subpixels(size, cell)
    radius = np.hypot(down, right)
    is_left = np.arctan2(right, down) / (2 * np.pi) + 0.5 <= share
    inside = radius <= 0.88
    areas = {
        palette.YELLOW: inside & is_left,
        palette.WHITE: inside & ~is_left,
        palette.INK: ~inside & (radius <= 1),
    }
    return _painted(areas, cell)


@functools.lru_cache(maxsize=16)
def ring(colour: str, size: int, cell: int) -> Sprite:
    pixels_from_edge = (1 - np.hypot(*_subpixels(size, cell))) * size / 2
    return _painted({colour: (pixels_from_edge >= 0) & (pixels_from_edge <= _RING_PIXELS)}, cell)


def frame(colour: str, size: int) -> Sprite:
    """A hollow square, two pixels thick."""
    pixels_from_edge = (1 - abs(_subpixels(size, size)).max(axis=0)) * size / 2
    return _painted({colour: pixels_from_edge <= 2}, size)


@functools.lru_cache(maxsize=512)
def speech_bubble(word: int, size: int, cell: int) -> Sprite:
    """A word's number, in a bubble that stands above and to the right of its speaker."""
    scale = min(max(round(size / 10), 1), 3)  # The pixels in each dot of the font.
    bubble = word_label(word, scale)
    return bubble._replace(
        rows=bubble.rows + cell // 3 - bubble.rows.max(), columns=bubble.columns + 3 * cell // 4
    )


def word_label(word: int, scale: int) -> Sprite:
    """A word's number on its colour, with a tail at the bottom left."""
    digits = [_DIGITS[:, int(digit)] == "#" for digit in str(word)]
    number = np.pad(np.hstack(digits), ((1, 1), (2, 1)))
    number = number.repeat(scale, axis=0).repeat(scale, axis=1)
    is_filled = np.ones_like(number)
    is_filled[[0, 0, -1], [0, -1, -1]] = False  # Three corners are rounded.
    tail = np.tri(2 * scale, number.shape[1], dtype=np.bool_)[::-1]
    rows, columns = np.vstack([is_filled, tail]).nonzero()
    is_number = np.vstack([number, np.zeros_like(tail)])[rows, columns]
    fill, ink = map(palette.rgb, WORD_COLOURS[word % len(WORD_COLOURS)])
    paint = np.where(is_number[:, None], ink, fill).astype(np.float64)
    return Sprite(rows, columns, paint, np.zeros((len(rows), 1)))


@functools.lru_cache(maxsize=128)
def _rimmed(shape: str, turns: int, fill: str, rim: str, size: int, cell: int) -> Sprite:
    """A disc, diamond or arrow, turned clockwise by so many quarters."""
    scales = np.rot90(_outline_scale(shape, *_subpixels(size, cell)), -turns)
    return _painted({fill: scales <= _FILLED, rim: (scales > _FILLED) & (scales <= 1)}, cell)


def _outline_scale(
    shape: str, down: NDArray[np.float64], right: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The scale at which the outline of a shape passes through each point."""
    if shape == "disc":
        return np.hypot(down, right) / 0.8
    if shape == "diamond":
        return abs(down) + abs(right)
    nose = 2.2 * abs(right) - down * 1.05
    tail = down * 2.3 - 1.5 * abs(right)
    return np.maximum(nose / 1.05, tail)


def _subpixels(size: int, cell: int) -> NDArray[np.float64]:
    """[(down, right), row, column] of each subpixel of a shape, from -1 to 1."""
    side = (size + (size - cell) % 2) * _SUBPIXELS  # The margins round the cell must be equal.
    return (np.indices((side, side)) + 0.5) * 2 / side - 1


def _painted(areas: Mapping[str, Mask], cell: int) -> Sprite:
    """A sprite that is centred on a cell, from each colour's subpixels. They must not overlap."""
    subpixels = np.array(list(areas.values()))
    size = subpixels.shape[1] // _SUBPIXELS
    coverage = subpixels.reshape(-1, size, _SUBPIXELS, size, _SUBPIXELS).mean(axis=(2, 4))
    rows, columns = coverage.any(axis=0).nonzero()
    shares = coverage[:, rows, columns].T  # [pixel, colour]
    paint = shares @ [palette.rgb(colour) for colour in areas]
    margin = (size - cell) // 2
    return Sprite(rows - margin, columns - margin, paint, 1 - shares.sum(axis=1, keepdims=True))
