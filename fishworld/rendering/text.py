"""A world as text."""

import numpy as np
from numpy.typing import NDArray

from fishworld.rendering.scene import Scene

_SHADES = np.array(list(" ·░▒▓"))
_OTHER_FISH = np.array(list("↑→↓←o"))
_FIRST_FISH = "▲▶▼◀●"


def draw_text(scene: Scene, belief: NDArray[np.float32]) -> str:
    """Two characters to a cell. `belief` has a peak of 1."""
    shades = _SHADES[np.ceil(belief * (len(_SHADES) - 1)).astype(int)]
    marks, gaps = shades.copy(), np.where(shades == "·", " ", shades)
    sensed = scene.square(scene.positions[0])
    marks[sensed], gaps[sensed] = "+", " "
    shown = ~scene.found
    marks[tuple(scene.positions[shown].T)] = _OTHER_FISH[scene.last_moves[shown]]
    if scene.decoy is not None:
        marks[scene.decoy] = "D"
    marks[tuple(scene.positions[0])] = _FIRST_FISH[scene.last_moves[0]]
    marks[scene.food] = "F"
    if scene.patch is not None and scene.patch.splashed:
        gaps[scene.food] = "≈"
    edge = "─" * 2 * belief.shape[1]
    lines = [f"│{''.join(line)}│" for line in np.strings.add(marks, gaps)]
    more = "  D decoy" * (scene.decoy is not None) + "  o stayed  ≈ splash" * bool(scene.patch)
    legend = f"▲ first fish  ↑ others  + sensed  F food{more}  ·░▒▓ belief"
    talk = [
        f"{message.speaker} gives the block around {message.block(scene.settings.shape)} "
        f"a chance of {100 * message.share:.4g}%"
        for message in scene.messages or ()
    ]
    return "\n".join([f"┌{edge}┐", *lines, f"└{edge}┘", scene.caption(), *talk, legend]) + "\n"
