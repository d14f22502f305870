"""The shapes that an environment can add to its pictures, and the canvas that they are drawn on."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fishworld.protocols import Frame
from fishworld.rendering import palette, sprites

Cell = tuple[int, int]
"""A row and a column."""

_LEAST_SPRITE = 9
_MOST_MARK = 40
"""Pies and rings grow with the cells, up to this many pixels a cell."""


class Canvas(NamedTuple):
    """A picture of the torus that is being drawn. Whatever leaves one edge enters at the other."""

    pixels: Frame
    cell_size: int
    """The side of a cell, in pixels."""
    sensor_range: int

    @property
    def sprite_size(self) -> int:
        """The width of a fish: that of a cell, unless it would then be too small to see."""
        return max(self.cell_size, _LEAST_SPRITE)

    def put(self, sprite: sprites.Sprite, cells: ArrayLike) -> None:
        """Paint a sprite on one cell, or on each of several."""
        corners = np.reshape(cells, (-1, 2)).astype(np.int64) * self.cell_size
        sprites.stamp(self.pixels, sprite, corners)

    def outline(self, centre: ArrayLike, colour: str, line_width: int, inset: int = 0) -> None:
        """Frame the square that a fish at `centre` would sense, `inset` pixels inside its edge."""
        cell, reach = self.cell_size, self.sensor_range
        inset = min(inset, cell // 3)
        span = np.arange(inset - reach * cell, (reach + 1) * cell - inset)
        top, left = np.multiply(centre, cell)
        rows = (top + span) % self.pixels.shape[0]
        columns = (left + span) % self.pixels.shape[1]
        edges = np.r_[:line_width, -line_width:0] % len(span)
        self.pixels[np.ix_(rows[edges], columns)] = palette.rgb(colour)
        self.pixels[np.ix_(rows, columns[edges])] = palette.rgb(colour)

    def dots(self, points: NDArray[np.int64], colour: str) -> None:
        """Paint a dot, two pixels wide, at each [point, (row, column)] pixel."""
        for nudge in np.ndindex(2, 2):
            rows, columns = ((points - nudge) % self.pixels.shape[:2]).T
            self.pixels[rows, columns] = palette.rgb(colour)


@dataclass(frozen=True)
class Mark(ABC):
    """Something to draw at a cell."""

    cell: Cell
    symbol: ClassVar[str | None] = None
    """The character that stands for it in text, if any does."""

    @abstractmethod
    def paint(self, canvas: Canvas) -> None:
        """Draw it in a picture."""

    @abstractmethod
    def icon(self, size: int) -> sprites.Sprite:
        """How it looks in the key under a picture, where it is `size` pixels wide."""


@dataclass(frozen=True)
class Food(Mark):
    """A yellow disc."""

    symbol = "F"

    def paint(self, canvas: Canvas) -> None:
        canvas.put(sprites.food(canvas.sprite_size, canvas.cell_size), self.cell)

    def icon(self, size: int) -> sprites.Sprite:
        return sprites.food(size, size)


@dataclass(frozen=True)
class Pie(Food):
    """Food of which only a share is left."""

    share: float

    def paint(self, canvas: Canvas) -> None:
        size = round(1.8 * min(canvas.sprite_size, _MOST_MARK))
        canvas.put(sprites.pie(self.share, size, canvas.cell_size), self.cell)

    def icon(self, size: int) -> sprites.Sprite:
        return sprites.pie(self.share, size, size)


@dataclass(frozen=True)
class Ring(Mark):
    """A circle around a cell, `width` cells across."""

    width: float
    colour: str = palette.ORANGE
    symbol = "≈"

    def paint(self, canvas: Canvas) -> None:
        size = round(self.width * min(canvas.sprite_size, _MOST_MARK))
        canvas.put(sprites.ring(self.colour, size, canvas.cell_size), self.cell)

    def icon(self, size: int) -> sprites.Sprite:
        return sprites.ring(self.colour, size, size)


@dataclass(frozen=True)
class Block(Mark):
    """A frame as large as a fish's square, `offset` from its cell and joined to it by a line."""

    offset: Cell = (0, 0)
    colour: str = palette.GREEN
    line_width: int = 3
    inset: int = 2
    """How many pixels inside the block's edge the frame lies, so that frames do not hide others."""
    label: str = ""
    """A few characters for `fishworld play` to write in the middle."""

    def centre(self, shape: Cell) -> Cell:
        """The block's middle cell, on a torus of this shape."""
        row, column = (np.add(self.cell, self.offset) % shape).tolist()
        return row, column

    def paint(self, canvas: Canvas) -> None:
        canvas.outline(np.add(self.cell, self.offset), self.colour, self.line_width, self.inset)
        start = np.multiply(self.cell, canvas.cell_size) + canvas.cell_size // 2
        way = np.multiply(self.offset, canvas.cell_size)
        to_centre = abs(way).max()
        half_side = (2 * canvas.sensor_range + 1) * canvas.cell_size // 2
        steps = np.arange(to_centre - half_side + self.inset)
        canvas.dots(start + steps[:, None] * way // max(to_centre, 1), self.colour)

    def icon(self, size: int) -> sprites.Sprite:
        return sprites.frame(self.colour, size)
