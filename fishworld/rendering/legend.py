"""A caption and a key under a picture, for people who watch it."""

import functools
from typing import Any

import numpy as np

from fishworld.checks import import_extra
from fishworld.grid.torus import EAST
from fishworld.rendering import palette, sprites
from fishworld.rendering.picture import Frame, belief_colours

_LEAST_WIDTH = 500
_LINE = 24
_ICON = 14
_GAP = 6
_HEAT_MAPS = {
    "social": ("its social belief", np.linspace(0, 1, 3 * _ICON) ** 2),
    "unseen": ("not yet sensed", np.ones(_ICON)),
}


@functools.cache
def _font() -> Any:
    return import_extra("PIL.ImageFont", "render").load_default(13)


def _text(words: str) -> Frame:
    """One line, as wide as its words and a gap on each side."""
    width = round(_font().getlength(words)) + 2 * _GAP
    image = import_extra("PIL.Image", "render").new("RGB", (width, _LINE), palette.PAPER)
    pen = import_extra("PIL.ImageDraw", "render").Draw(image)
    pen.text((_GAP, _LINE / 2), words, palette.INK, _font(), anchor="lm")
    return np.asarray(image)


def _paper(height: int, width: int) -> Frame:
    return np.full((height, width, 3), palette.rgb(palette.PAPER), np.uint8)


def _icon(sprite: sprites.Sprite) -> Frame:
    tile = _paper(_LINE, _ICON + _GAP)
    sprites.stamp(tile, sprite, np.array([[(_LINE - _ICON) // 2, _GAP - 1]]))
    return tile


@functools.cache
def key(focal: str, heat_map: str | None, decoy: bool = False) -> Frame:
    """What each shape means, with this name for the first fish. A heat map is social or unseen."""
    parts = [
        *(_icon(sprites.fish(EAST, True, _ICON - 2, _ICON)), _text(focal)),
        *(_icon(sprites.fish(EAST, False, _ICON, _ICON)), _text("others")),
        *(_icon(sprites.food(False, _ICON, _ICON)), _text("food")),
    ]
    if decoy:
        parts += [_icon(sprites.food(True, _ICON, _ICON)), _text("decoy")]
    if heat_map:
        meaning, levels = _HEAT_MAPS[heat_map]
        swatch = _paper(_LINE, _GAP + len(levels))
        swatch[_GAP:-_GAP, _GAP:] = belief_colours(levels.astype(np.float32))
        parts += [swatch, _text(meaning)]
    return np.hstack(parts)


def with_legend(picture: Frame, caption: str, key: Frame) -> Frame:
    """The picture above two lines, in a frame whose size does not depend on the caption."""
    height, width = picture.shape[:2]
    frame = _paper(height + 2 * _LINE + _GAP, max(width, _LEAST_WIDTH, key.shape[1]))
    left = (frame.shape[1] - width) // 2
    frame[:height, left : left + width] = picture
    for top, line in ((height + _GAP, _text(caption)), (height + _GAP + _LINE, key)):
        frame[top : top + _LINE, : line.shape[1]] = line[:, : frame.shape[1]]
    return frame
