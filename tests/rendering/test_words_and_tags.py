"""The pictures of an environment that says nothing about drawing, and of one that adds a mark."""

import dataclasses

import numpy as np

from fishworld import drawing, worlds
from fishworld.grid.layout import Layout
from fishworld.rendering import palette
from fishworld.rendering.picture import draw_picture
from fishworld.rendering.text import draw_text

SHAPE, CELL = (25, 25), 20
NO_HEAT = np.zeros(SHAPE, np.float32)


def scene_with_three_neighbours():
    """They are at (10, 10), (12, 14) and (14, 10): tagged alike, tagged unlike, and not tagged."""
    layout = Layout(2, [worlds.TAGS])
    view = np.zeros(layout.length, np.uint8)
    view[layout["neighbours"].start + np.array([0, 14, 20])] = 1
    view[layout["tags"].start + np.array([0, 14])] = 1, 2
    return drawing.Scene.seen_in(view, layout, SHAPE)


def cells_with(scene, colour):
    pixels = np.argwhere((draw_picture(scene, NO_HEAT) == palette.rgb(colour)).all(axis=2))
    return set(map(tuple, (pixels // CELL).tolist()))


def test_tags_colour_the_fish():
    scene = scene_with_three_neighbours()
    assert cells_with(scene, palette.GREEN) == {(10, 10)}
    assert cells_with(scene, palette.PURPLE) == {(12, 14)}
    assert "⇑ x tagged unlike" in draw_text(scene, NO_HEAT)


def test_each_word_has_a_bubble_of_its_own_colour_beside_its_speaker():
    scene = dataclasses.replace(scene_with_three_neighbours(), words={1: 0, 3: 1}, n_words=2)
    assert cells_with(scene, palette.BLUE) == {(9, 10), (9, 11), (10, 10), (10, 11)}
    assert cells_with(scene, palette.ORANGE) == {(13, 10), (13, 11), (14, 10), (14, 11)}
    text = draw_text(scene, NO_HEAT)
    assert "⇡0" in text
    assert "↑1" in text


def test_a_mark_of_ones_own_is_drawn_and_explained():
    ring = drawing.Ring((3, 3), width=3, colour=drawing.BLUE)
    scene = scene_with_three_neighbours().with_marks([ring], key={"danger": ring})
    around = {(row, column) for row in (2, 3, 4) for column in (2, 3, 4)} - {(3, 3)}
    assert cells_with(scene, palette.BLUE) == around
    assert "≈ danger" in draw_text(scene, NO_HEAT)
