"""A scene as text, for the render mode "ansi"."""

import itertools

import numpy as np
from numpy.typing import NDArray

from fishworld.rendering.marks import Food
from fishworld.rendering.scene import Scene

_SHADES = np.array(list(" ·░▒▓"))
_LAYERS = "#%&$"
_FIRST_FISH = "▲▶▼◀●"
_OTHER_FISH = np.array([list("↑→↓←o"), list("⇑⇒⇓⇐x"), list("⇡⇢⇣⇠=")])
"""[group, last move]"""
_LONG_WORD = "*"
"""It stands for any word of more than one digit."""


def draw_text(scene: Scene, heat: NDArray[np.float32]) -> str:
    """The grid in a frame, and then the caption, the notes and a key. `heat` has a peak of 1."""
    edge = "─" * 2 * scene.shape[1]
    grid = [f"│{''.join(row)}│" for row in _cells(scene, heat)]
    caption = ", ".join([scene.caption(), *scene.readings])
    return "\n".join([f"┌{edge}┐", *grid, f"└{edge}┘", caption, *scene.notes, _key(scene)]) + "\n"


def _cells(scene: Scene, heat: NDArray[np.float32]) -> NDArray[np.str_]:
    """[row, column]: two characters each. The left is what is there, and the right adds to it."""
    left = _SHADES[np.ceil(heat * (len(_SHADES) - 1)).astype(int)]
    right = np.where(left == "·", " ", left)
    sensed = scene.sensed_cells()
    left[sensed], right[sensed] = "+", " "
    for symbol, layer in zip(itertools.cycle(_LAYERS), scene.layers.values()):
        left[layer > 0] = right[layer > 0] = symbol
    for group, symbols in enumerate(_OTHER_FISH):
        shown = scene.others_in(group)
        left[*scene.positions[shown].T] = symbols[scene.last_moves[shown]]
    for name, cell in scene.landmarks.items():
        left[cell] = name[0].upper()
    left[scene.cell_of(0)] = _FIRST_FISH[scene.last_moves[0]]
    for mark in [*map(Food, scene.foods), *scene.marks]:
        if mark.symbol:
            side = left if isinstance(mark, Food) else right
            side[*np.mod(mark.cell, scene.shape)] = mark.symbol
    for fish, word in scene.words.items():
        right[scene.cell_of(fish)] = str(word) if word < 10 else _LONG_WORD
    return np.asarray(np.strings.add(left, right))


def _key(scene: Scene) -> str:
    entries = ["▲ first fish", "↑ others", "● o no move", "+ sensed", "F food"]
    entries += map("{} {}".format, itertools.cycle(_LAYERS), scene.layers)
    for name, symbols in zip(scene.group_names[1:], _OTHER_FISH[1:], strict=False):
        entries.append(f"{symbols[0]} {symbols[-1]} {name}")
    entries += [f"{name[0].upper()} {name}" for name in scene.landmarks]
    for meaning, mark in scene.key.items():
        if mark.symbol and not isinstance(mark, Food):
            entries.append(f"{mark.symbol} {meaning}")
    if scene.n_words:
        digits = "0123456789"[: scene.n_words]
        entries.append(f"{digits}{_LONG_WORD if scene.n_words > 10 else ''} its word")
    return "  ".join([*entries, "·░▒▓ belief"])
