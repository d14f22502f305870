"""The names with which a fish environment says how its pictures differ from the usual ones.

Without any code, pictures show the fish, the food, landmarks, terrain, words and tags. To add to
them, subclass the viewer of the environment that you started from, and override `annotate`:

    class SharkViewer(worlds.FORAGE.renderer):
        def annotate(self, scene, instance):
            scene = super().annotate(scene, instance)
            ring = drawing.Ring(scene.landmarks["shark"], width=5)
            return scene.with_marks([ring], key={"danger": ring})

Give that class to `worlds.variant` as its `renderer`. `FirstPerson` does the same for `player`.
"""

from fishworld.rendering.first_person import FirstPerson, WordKeys
from fishworld.rendering.heat_maps import UNSEEN, Follower, HeatMap
from fishworld.rendering.marks import Block, Cell, Mark, Pie, Ring
from fishworld.rendering.palette import BLUE, GREEN, INK, ORANGE, PURPLE
from fishworld.rendering.scene import Scene
from fishworld.rendering.viewer import Viewer

__all__ = [
    "BLUE",
    "GREEN",
    "INK",
    "ORANGE",
    "PURPLE",
    "UNSEEN",
    "Block",
    "Cell",
    "FirstPerson",
    "Follower",
    "HeatMap",
    "Mark",
    "Pie",
    "Ring",
    "Scene",
    "Viewer",
    "WordKeys",
]
