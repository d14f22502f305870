"""A user's game: two agents each see a sign, and are paid for opening that one of three doors."""

import dataclasses

import numpy as np
from gymnasium import spaces

import fishworld
from fishworld.settings import setting


@dataclasses.dataclass(frozen=True)
class DoorSettings(fishworld.Settings):
    prize: float = setting(1.0, "what the right door pays", (0.0, 9.0))


class Doors(fishworld.NumpyEnv):
    def __init__(self, settings, n_envs):
        signs, doors = spaces.Box(0, 1, (3, 1), np.float32), spaces.Discrete(3, start=-1)
        super().__init__(settings, n_envs, signs, doors, n_agents=2, step_limit=4)
        self.signs = np.zeros((n_envs, 2), int)

    def _reset(self, env, options):
        self.signs[env] = self.rngs[env].integers(3, size=2)

    def _step(self, actions, active):
        return self.settings.prize * (actions + 1 == self.signs), np.zeros_like(active)

    def _observe(self):
        return np.eye(3)[self.signs, :, None]


fishworld.register("Doors-v0", fishworld.Game(DoorSettings, Doors, agent_name="opener"))
