"""A caption and a key under a picture, for people who watch it. Writing text needs Pillow."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fishworld.checks import import_extra
from fishworld.grid.torus import EAST, NO_MOVE
from fishworld.protocols import Frame
from fishworld.rendering import palette, sprites
from fishworld.rendering.heat_maps import HeatMap, heat_colours
from fishworld.rendering.marks import Block, Cell
from fishworld.rendering.picture import cell_size, heat_strength, tinted
from fishworld.rendering.scene import Scene

# These are in pixels.
_LEAST_WIDTH = 500
_LINE_HEIGHT = 24
_ICON = 14
_GAP = 6

_READINGS_IN_A_LINE = 3


def with_legend(
    picture: Frame, scene: Scene, caption: str, first_fish: str, heat_map: HeatMap | None
) -> Frame:
    """A scene's picture, above the caption and a key in which the first fish has this name.

    Long lines are cut, so that all the frames of an episode have one size.
    """
    sentences = caption.split("\n")
    for start in range(0, len(scene.readings), _READINGS_IN_A_LINE):
        sentences.append(", ".join(scene.readings[start : start + _READINGS_IN_A_LINE]))
    entries = [np.hstack([icon, _text(name)]) for name, icon in _icons(scene, first_fish, heat_map)]
    lines = [*map(_text, sentences), *_wrapped(entries)]

    height, width = picture.shape[:2]
    frame = _paper(height + _GAP + len(lines) * _LINE_HEIGHT, max(width, _LEAST_WIDTH))
    left = (frame.shape[1] - width) // 2
    frame[:height, left : left + width] = picture
    for number, line in enumerate(lines):
        top = height + _GAP + number * _LINE_HEIGHT
        frame[top : top + _LINE_HEIGHT, : line.shape[1]] = line[:, : frame.shape[1]]
    return frame


def write_labels(picture: Frame, scene: Scene) -> None:
    """Write each block's label in its middle, side by side with any others of that block."""
    labels: dict[Cell, list[str]] = {}
    for mark in scene.marks:
        if isinstance(mark, Block) and mark.label:
            labels.setdefault(mark.centre(scene.shape), []).append(mark.label)
    cell = cell_size(scene.shape)
    for centre, words in labels.items():
        text = _text(" ".join(words))[4:-4]
        height, width = text.shape[:2]
        rows = centre[0] * cell + (cell - height) // 2 + np.arange(height)
        columns = centre[1] * cell + (cell - width) // 2 + np.arange(width)
        picture[np.ix_(rows % picture.shape[0], columns % picture.shape[1])] = text


def _icons(scene: Scene, first_fish: str, heat_map: HeatMap | None) -> Iterator[tuple[str, Frame]]:
    """The meaning and the look of each thing that the scene can show."""
    yield first_fish, _icon(sprites.first_fish(EAST, _ICON - 2, _ICON))
    for group, name in enumerate(scene.group_names):
        yield name, _icon(sprites.fish(EAST, group, _ICON, _ICON))
    if scene.can_stay:
        yield "stayed", _icon(sprites.fish(NO_MOVE, 0, _ICON, _ICON))
    for meaning, mark in scene.key.items():
        yield meaning, _icon(mark.icon(_ICON))
    for number, name in enumerate(scene.landmarks):
        yield name, _icon(sprites.landmark(number, _ICON, _ICON))
    if scene.n_words > len(sprites.WORD_COLOURS):
        yield "a word, by its number", _icon(sprites.word_label(0, scale=2))
    else:
        for word in range(scene.n_words):
            yield f"says {word}", _icon(sprites.word_label(word, scale=2))
    for number, name in enumerate(scene.layers):
        yield name, _swatch(tinted(_paper(1, _ICON)[0], number, np.ones(_ICON)))
    if heat_map is not None:
        levels = np.linspace(0, 1, 3 * _ICON) ** 2 if heat_map.has_shades else np.ones(_ICON)
        heat = (heat_strength(scene) * levels).astype(np.float32)
        yield heat_map.meaning, _swatch(heat_colours(heat))


def _wrapped(entries: Sequence[Frame]) -> list[Frame]:
    """The entries side by side, in as many lines as they need."""
    lines = [_paper(_LINE_HEIGHT, 0)]
    for entry in entries:
        if lines[-1].shape[1] + entry.shape[1] > _LEAST_WIDTH:
            lines.append(entry)
        else:
            lines[-1] = np.hstack([lines[-1], entry])
    return lines


def _icon(sprite: sprites.Sprite) -> Frame:
    tile = _paper(_LINE_HEIGHT, _GAP + _ICON)
    sprites.stamp(tile, sprite, np.array([[(_LINE_HEIGHT - _ICON) // 2, _GAP - 1]]))
    return tile


def _swatch(colours: Frame) -> Frame:
    """A strip with a column of each of these colours."""
    tile = _paper(_LINE_HEIGHT, _GAP + len(colours))
    tile[_GAP:-_GAP, _GAP:] = colours
    return tile


@functools.lru_cache(maxsize=64)
def _text(words: str) -> Frame:
    """One line, as wide as its words and a gap on each side."""
    width = round(_font().getlength(words)) + 2 * _GAP
    image = import_extra("PIL.Image", "render").new("RGB", (width, _LINE_HEIGHT), palette.PAPER)
    pen = import_extra("PIL.ImageDraw", "render").Draw(image)
    pen.text((_GAP, _LINE_HEIGHT / 2), words, palette.INK, _font(), anchor="lm")
    return np.asarray(image)


@functools.cache
def _font() -> Any:
    return import_extra("PIL.ImageFont", "render").load_default(13)


def _paper(height: int, width: int) -> Frame:
    return np.full((height, width, 3), palette.rgb(palette.PAPER), np.uint8)
