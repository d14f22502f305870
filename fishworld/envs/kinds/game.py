"""The world of unlike fish, as the rest of the package knows it."""

import dataclasses
from functools import partial

import numpy as np

from fishworld.baselines.kinds.discerning import DISCERNING
from fishworld.envs.fish.variant import variant
from fishworld.envs.kinds.rules import notice, reset
from fishworld.envs.kinds.settings import KindsSettings
from fishworld.envs.search import game as search
from fishworld.grid.layout import TAGS, Entries
from fishworld.grid.world import World
from fishworld.rendering.scene import Scene
from fishworld.rendering.viewer import Viewer


def _parts(settings: KindsSettings) -> list[Entries]:
    return [dataclasses.replace(TAGS, count=int(settings.tags))]


def draw(scene: Scene, world: World) -> Scene:
    return dataclasses.replace(search.draw(scene, world), unlike=np.array(world.school["is_decoy"]))


KINDS = variant(
    search.SEARCH,
    settings=KindsSettings,
    parts=_parts,
    reset=reset,
    notice=notice,
    scripted={"discerning": DISCERNING},
    only_seen=True,
    usual_search=True,
    check_options=None,  # A decoy may be placed on the food.
    draw=draw,
    # The social belief takes every neighbour for one of its own kind, so it is not the usual map.
    renderer=partial(Viewer, heat_maps=("unseen", "social")),
    recipe=dataclasses.replace(
        search.SEARCH.recipe, baselines=("infotaxis", "planner", "discerning")
    ),
)
