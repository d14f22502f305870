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
    sensed = scene.sensed()
    marks[sensed], gaps[sensed] = "+", " "
    shown = ~scene.found
    marks[tuple(scene.positions[shown].T)] = _OTHER_FISH[scene.last_moves[shown]]
    if scene.settings.n_decoys:
        marks[scene.decoy] = "D"
    marks[tuple(scene.positions[0])] = _FIRST_FISH[scene.last_moves[0]]
    marks[scene.food] = "F"
    edge = "─" * 2 * belief.shape[1]
    lines = [f"│{''.join(line)}│" for line in np.strings.add(marks, gaps)]
    decoy = "  D decoy" if scene.settings.n_decoys else ""
    legend = f"▲ first fish  ↑ others  + sensed  F food{decoy}  ·░▒▓ belief"
    return "\n".join([f"┌{edge}┐", *lines, f"└{edge}┘", scene.caption(), legend]) + "\n"
