"""The foraging world, as the rest of the package knows it."""

import dataclasses
from functools import partial

import numpy as np

from fishworld.baselines.forage.foragers import FORAGERS, TALKING_FORAGERS
from fishworld.baselines.learned.games.forage import ForageFeatures, ForageTalkFeatures
from fishworld.baselines.learned.map_features import MAPS
from fishworld.envs.fish.game import fish_game, with_talk
from fishworld.envs.forage.rules import RULES
from fishworld.envs.forage.settings import ForageSettings, ForageTalkSettings
from fishworld.grid.observation import MAX_COUNT, Observation, shown_way
from fishworld.grid.world import World
from fishworld.protocols import Recipe
from fishworld.rendering.first_person import FirstPerson
from fishworld.rendering.scene import Patch, Scene
from fishworld.rendering.viewer import Viewer


def draw(scene: Scene, world: World) -> Scene:
    splash = scene.foods[0] if world.state.splashed else None
    patch = Patch(float(world.state.portions_left), float(world.settings.portions), splash)
    return dataclasses.replace(scene, patch=patch)


class ForagePlayer(FirstPerson):
    instructions = "The arrow keys swim. Space stays, to gulp or to see splashes."
    sees_far = True

    def scene_in(self, observation: Observation) -> Scene:
        scene = super().scene_in(observation)
        splash = shown_way(observation, self.layout["splash"].start)
        left = float(observation[self.layout["food"]].max())
        where = tuple(np.add(scene.positions[0], splash)) if any(splash) else None
        patch = Patch(left, min(self.settings.portions, MAX_COUNT), where)
        return dataclasses.replace(scene, patch=patch)


def _usual_length(settings: ForageSettings) -> int:
    return settings.step_limit // 4


FORAGE = fish_game(
    ForageSettings,
    dataclasses.replace(RULES, draw=draw),
    FORAGERS,
    renderer=partial(Viewer, heat_maps=("unseen",)),
    player=ForagePlayer,
    inputs=dict.fromkeys(MAPS, ForageFeatures),
    # A patch lasts longer than a search, so fish look further ahead.
    recipe=Recipe(
        {"gamma": 0.98, "gae_lambda": 0.9, "entropy": 0.01},
        reward_scale=0.02,
        usual_length=_usual_length,
    ),
)
FORAGE_TALK = with_talk(
    FORAGE,
    TALKING_FORAGERS,
    settings=ForageTalkSettings,
    renderer=partial(Viewer, heat_maps=("talk", "unseen")),
    inputs=dict.fromkeys(MAPS, ForageTalkFeatures),
)
