"""What the pictures of foraging add: how much of the patch is left, and its splashes."""

import dataclasses

import numpy as np
from numpy.typing import NDArray

from fishworld.drawing import Cell, FirstPerson, Mark, Pie, Ring, Scene, Viewer
from fishworld.worlds import STAY, shown_way

_MOST_PORTIONS_SHOWN = 255
"""An observation holds the portions that are left in one byte."""


class ForageViewer(Viewer):
    """Draws the patch as a pie, and a splash as rings."""

    can_splash = True
    """A subclass for an environment without splashes leaves them out of the key with this."""

    def annotate(self, scene: Scene, instance: int) -> Scene:
        world = self.env.world(instance)
        portions = float(world.state.portions_left)
        splash = scene.foods[0] if world.state.splashed else None
        if self.can_splash:
            scene = _with_splash(scene, splash)
        status = [scene.status, f"{portions:,.15g} portions left", "splash" if splash else ""]
        scene = dataclasses.replace(scene, status=", ".join(filter(None, status)))
        return _with_pies(scene, portions / world.settings.portions)


class ForagePlayer(FirstPerson):
    """Shows the patch if it is in the fish's square, and any splash that the fish sees."""

    instructions = "The arrow keys swim. Space stays, to gulp or to see splashes."
    sees_far = True
    can_splash = True

    def annotate(self, scene: Scene, observation: NDArray[np.uint8]) -> Scene:
        down, right = shown_way(observation, self.layout["splash"].start)
        row, column = scene.cell_of(0)
        if self.can_splash:
            scene = _with_splash(scene, (row + down, column + right) if down or right else None)
        portions = float(observation[self.layout["food"]].max())
        full = min(self.settings.as_keywords()["portions"], _MOST_PORTIONS_SHOWN)
        return _with_pies(scene, portions / full)


def _with_splash(scene: Scene, splash: Cell | None) -> Scene:
    """Rings spread from the splash, and there is one around each fish that stayed and so saw it."""
    rings = []
    if splash is not None:
        witnesses = np.flatnonzero((scene.last_moves == STAY) & ~scene.finished)
        rings = [Ring(splash, width=2.8), Ring(splash, width=3.8)]
        rings += [Ring(scene.cell_of(fish), width=1.4) for fish in witnesses.tolist()]
    return scene.with_marks(rings, key={"splash": Ring((0, 0), width=1)})


def _with_pies(scene: Scene, share: float) -> Scene:
    """The scene with a pie in place of each food."""
    pies = [Pie(food, share) for food in scene.foods]
    key: dict[str, Mark] = {"portions left": Pie((0, 0), share=0.7), **scene.key}
    del key["food"]
    return dataclasses.replace(scene, foods=(), key=key).with_marks(pies)
