"""A caption and a key under a picture, for people who watch it."""

import functools
from typing import Any

import numpy as np

from fishworld.checks import import_extra
from fishworld.grid.torus import EAST, NO_MOVE
from fishworld.rendering import palette, sprites
from fishworld.rendering.picture import (
    Frame,
    belief_colours,
    cell_size,
    heat_strength,
    message_colour,
    tinted,
)
from fishworld.rendering.scene import Scene

_LEAST_WIDTH = 500
_LINE = 24
_ICON = 14
_GAP = 6
_RAMP = np.linspace(0, 1, 3 * _ICON) ** 2
_HEAT_MAPS = {
    "social": ("its social belief", _RAMP),
    "talk": ("its talk belief", _RAMP),
    "sceptic": ("a sceptic's belief", _RAMP),
    "caller": ("a caller's belief", _RAMP),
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


def _frame_icon(is_high: bool) -> Frame:
    tile, top = _paper(_LINE, _ICON + _GAP), (_LINE - _ICON) // 2
    tile[top : top + _ICON, _GAP:] = message_colour(is_high)
    tile[top + 2 : top + _ICON - 2, _GAP + 2 : -2] = palette.rgb(palette.PAPER)
    return tile


def key(scene: Scene, focal: str, heat_map: str | None) -> list[Frame]:
    """The lines that say what each shape means, with this name for the first fish."""
    names = tuple(scene.landmarks), tuple(scene.layers)
    kinds = () if scene.unlike is None else scene.kind_names
    talk = () if scene.messages is None else scene.message_names
    splashes = scene.patch and scene.patch.can_splash
    return _key(focal, heat_map, heat_strength(scene), *names, kinds, splashes, talk)


@functools.cache
def _key(
    focal: str,
    heat_map: str | None,
    strength: float,
    landmarks: tuple[str, ...],
    layers: tuple[str, ...],
    kinds: tuple[str, ...],
    splashes: bool | None,
    talk: tuple[str, ...],
) -> list[Frame]:
    icons = {
        focal: _icon(sprites.fish(EAST, True, _ICON - 2, _ICON)),
        "others": _icon(sprites.fish(EAST, False, _ICON, _ICON)),
    }
    if kinds:
        icons[kinds[0]] = icons.pop("others")
        icons[kinds[1]] = _icon(sprites.fish(EAST, False, _ICON, _ICON, unlike=True))
    if splashes is not None:  # There is a patch.
        icons["stayed"] = _icon(sprites.fish(NO_MOVE, False, _ICON, _ICON))
        icons["portions left"] = _icon(sprites.pie(0.7, _ICON, _ICON))
        icons |= {"splash": _icon(sprites.ripple(_ICON, _ICON))} if splashes else {}
    else:
        icons["food"] = _icon(sprites.food(_ICON, _ICON))
    for number, name in enumerate(landmarks):
        icons[name] = _icon(sprites.landmark(number, _ICON, _ICON))
    for number, name in enumerate(layers):
        icons[name] = swatch = _paper(_LINE, _GAP + _ICON)
        swatch[_GAP:-_GAP, _GAP:] = tinted(swatch[0, 0], number, np.ones(1))
    if heat_map:
        meaning, levels = _HEAT_MAPS[heat_map]
        icons[meaning] = _paper(_LINE, _GAP + len(levels))
        icons[meaning][_GAP:-_GAP, _GAP:] = belief_colours(strength * levels.astype(np.float32))
    if talk:
        icons |= {talk[0]: _frame_icon(True), talk[1]: _frame_icon(False)}
    lines = [_paper(_LINE, 0)]
    for meaning, icon in icons.items():
        entry = np.hstack([icon, _text(meaning)])
        if lines[-1].shape[1] + entry.shape[1] > _LEAST_WIDTH:
            lines.append(_paper(_LINE, 0))
        lines[-1] = np.hstack([lines[-1], entry])
    return lines


def write_labels(picture: Frame, scene: Scene) -> Frame:
    """Each message's label, side by side with any others in the middle of its block."""
    labels: dict[tuple[int, int], str] = {}
    for message in (each for each in scene.messages or () if each.label):
        block = message.block(scene.settings.shape)
        labels[block] = f"{labels.get(block, '')} {message.label}".strip()
    for block, label in labels.items():
        text, cell = _text(label)[4:-4], cell_size(scene.settings.shape)
        top, left = np.multiply(block, cell) + (cell - np.array(text.shape[:2])) // 2
        rows, columns = top + np.arange(len(text)), left + np.arange(text.shape[1])
        picture[np.ix_(rows % len(picture), columns % picture.shape[1])] = text
    return picture


def with_legend(picture: Frame, caption: str, key: list[Frame]) -> Frame:
    """The picture above the caption and the key. Long lines are cut, so that frames keep a size."""
    lines, (height, width) = [*map(_text, caption.split("\n")), *key], picture.shape[:2]
    frame = _paper(height + _GAP + len(lines) * _LINE, max(width, _LEAST_WIDTH))
    left = (frame.shape[1] - width) // 2
    frame[:height, left : left + width] = picture
    for number, line in enumerate(lines):
        top = height + _GAP + number * _LINE
        frame[top : top + _LINE, : line.shape[1]] = line[:, : frame.shape[1]]
    return frame
