"""The foraging world for `fishworld play`."""

import dataclasses

import numpy as np

from fishworld.baselines.allocation import torus_of
from fishworld.grid.observation import MAX_COUNT, Observation
from fishworld.grid.splashes import splash_offset
from fishworld.rendering.first_person import FirstPerson
from fishworld.rendering.scene import Patch, Scene


class ForagePlayer(FirstPerson):
    instructions = "The arrow keys swim. Space stays, to gulp or to see splashes."
    move_keys, sees_far = (*FirstPerson.move_keys, "space"), True

    def scene_in(self, observation: Observation) -> Scene:
        scene = super().scene_in(observation)
        splash = splash_offset(torus_of(self.settings), observation)
        left = float(observation[: (2 * self.settings.sensor_range + 1) ** 2].max())
        patch = Patch(left, min(self.settings.portions, MAX_COUNT), any(splash))
        food = tuple(np.add(scene.positions[0], splash)) if patch.splashed else scene.food
        return dataclasses.replace(scene, food=food, patch=patch)
