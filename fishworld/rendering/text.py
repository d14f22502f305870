"""A world as text."""

import itertools

import numpy as np
from numpy.typing import NDArray

from fishworld.rendering.scene import Scene

_SHADES = np.array(list(" ·░▒▓"))
_OTHER_FISH = np.array([list("↑→↓←o"), list("⇑⇒⇓⇐x")])
"""[kind, last move]"""
_LAYERS = "#%&$"
_FIRST_FISH = "▲▶▼◀●"


def draw_text(scene: Scene, belief: NDArray[np.float32]) -> str:
    """Two characters to a cell. `belief` has a peak of 1."""
    shades = _SHADES[np.ceil(belief * (len(_SHADES) - 1)).astype(int)]
    marks, gaps = shades.copy(), np.where(shades == "·", " ", shades)
    sensed = scene.square(scene.positions[0])
    marks[sensed], gaps[sensed] = "+", " "
    named = {}
    for mark, (name, layer) in zip(itertools.cycle(_LAYERS), scene.layers.items()):
        marks[layer > 0] = gaps[layer > 0] = named[name] = mark
    for arrows, shown in zip(_OTHER_FISH, scene.kinds(), strict=False):
        marks[tuple(scene.positions[shown].T)] = arrows[scene.last_moves[shown]]
    if scene.unlike is not None:
        named[scene.kind_names[1]] = "⇑ x"
    for name, cell in scene.landmarks.items():
        marks[cell] = named[name] = name[0].upper()
    marks[tuple(scene.positions[0])] = _FIRST_FISH[scene.last_moves[0]]
    for food in scene.foods:
        marks[food] = "F"
    if scene.patch is not None and scene.patch.can_splash:
        named["splash"] = "≈"
        if scene.patch.splash:
            gaps[scene.patch.splash] = "≈"
    edge = "─" * 2 * belief.shape[1]
    lines = [f"│{''.join(line)}│" for line in np.strings.add(marks, gaps)]
    more = "".join(f"  {mark} {name}" for name, mark in named.items())
    legend = f"▲ first fish  ↑ others  ● o no move  + sensed  F food{more}  ·░▒▓ belief"
    talk = [
        f"{message.speaker} gives the block around {message.block(scene.settings.shape)} "
        f"a chance of {100 * message.share:.4g}%" + f" ({message.note})" * bool(message.note)
        for message in scene.messages or ()
    ]
    return "\n".join([f"┌{edge}┐", *lines, f"└{edge}┘", scene.caption(), *talk, legend]) + "\n"
