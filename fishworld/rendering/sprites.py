"""The shapes that stand for fish and food, with smooth edges at any size."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.grid.torus import NO_MOVE
from fishworld.rendering import palette

Floats = NDArray[np.float64]

_SUBPIXELS = 4
_RIPPLE_PIXELS = 2.5
_RIM = 0.8
"""A shape is filled up to this share of its size, and rimmed beyond."""


class Sprite(NamedTuple):
    """A list of the pixels that a shape touches, placed relative to its cell's corner."""

    rows: NDArray[np.intp]
    columns: NDArray[np.intp]
    paint: Floats
    """[pixel, channel], already multiplied by the pixel's opacity."""
    transparency: Floats


def _norm(shape: str, down: Floats, right: Floats) -> Floats:
    """The scale at which the outline of a shape passes through each point."""
    if shape == "disc":
        return np.hypot(down, right) / 0.8
    if shape == "diamond":
        return abs(down) + abs(right)
    nose, tail = 2.2 * abs(right) - down * 1.05, down * 2.3 - 1.5 * abs(right)
    return np.maximum(nose / 1.05, tail)


def _points(size: int) -> Floats:
    """The down and right of each subpixel, from -1 to 1."""
    return (np.indices((size * _SUBPIXELS,) * 2) + 0.5) * 2 / (size * _SUBPIXELS) - 1


def _painted(layers: dict[str, NDArray[np.bool_]], cell: int) -> Sprite:
    """From the subpixels of each colour, which do not overlap."""
    size = len(next(iter(layers.values()))) // _SUBPIXELS
    subpixels = np.reshape(list(layers.values()), (-1, size, _SUBPIXELS, size, _SUBPIXELS))
    shares = subpixels.mean(axis=(2, 4))
    rows, columns = shares.any(axis=0).nonzero()
    shares, margin = shares[:, rows, columns].T, (size - cell) // 2
    paint = shares @ [palette.rgb(colour) for colour in layers]
    return Sprite(rows - margin, columns - margin, paint, 1 - shares.sum(axis=1, keepdims=True))


@functools.lru_cache(maxsize=128)
def sprite(shape: str, turns: int, fill: str, rim: str, size: int, cell: int) -> Sprite:
    """A disc, diamond or arrow, `size` pixels wide, turned clockwise and centred on a cell."""
    norm = np.rot90(_norm(shape, *_points(size + (size - cell) % 2)), -turns)
    return _painted({fill: norm <= _RIM, rim: (norm > _RIM) & (norm <= 1)}, cell)


def pie(share: float, size: int, cell: int) -> Sprite:
    """A patch, which is eaten away clockwise."""
    down, right = _points(size + (size - cell) % 2)
    radius, left = np.hypot(down, right), np.arctan2(right, down) / (2 * np.pi) + 0.5 <= share
    inside, rim = radius <= 0.88, (radius > 0.88) & (radius <= 1)
    layers = {palette.YELLOW: inside & left, palette.WHITE: inside & ~left, palette.INK: rim}
    return _painted(layers, cell)


@functools.lru_cache(maxsize=16)
def ripple(size: int, cell: int) -> Sprite:
    size += (size - cell) % 2
    inwards = (1 - np.hypot(*_points(size))) * size / 2
    return _painted({palette.ORANGE: (inwards >= 0) & (inwards <= _RIPPLE_PIXELS)}, cell)


def fish(last_move: int, focal: bool, size: int, cell: int, unlike: bool = False) -> Sprite:
    """An arrow along the last move, or a disc before the first."""
    fill, rim = palette.VERMILION if focal else palette.INK, palette.WHITE
    if unlike:  # In the colour of the first landmark, which is a search's decoy.
        fill, rim = palette.PURPLE, palette.INK
    size = round(size * (1.45 if focal else 0.95))
    if last_move == NO_MOVE:
        return sprite("disc", 0, fill, rim, round(0.75 * size), cell)
    return sprite("arrow", last_move, fill, rim, size, cell)


def food(size: int, cell: int) -> Sprite:
    return sprite("disc", 0, palette.YELLOW, palette.INK, round(1.15 * size), cell)


def landmark(number: int, size: int, cell: int) -> Sprite:
    fill = (palette.PURPLE, palette.GREEN, palette.ORANGE, palette.BLUE)[number % 4]
    return sprite("diamond", 0, fill, palette.INK, round(1.15 * size), cell)


def stamp(frame: NDArray[np.uint8], shape: Sprite, corners: NDArray[np.int64]) -> None:
    """Paint a sprite at each (row, column) pixel, wrapping around the frame's edges."""
    rows = (corners[:, :1] + shape.rows) % frame.shape[0]
    columns = (corners[:, 1:] + shape.columns) % frame.shape[1]
    frame[rows, columns] = frame[rows, columns] * shape.transparency + shape.paint + 0.5
