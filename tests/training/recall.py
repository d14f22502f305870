"""A user's environment that needs memory: a cue is shown once, and must be repeated later."""

import dataclasses

import numpy as np
from gymnasium import spaces

import fishworld

DELAY = 4


@dataclasses.dataclass(frozen=True)
class RecallSettings(fishworld.Settings):
    pass


class Recall(fishworld.NumpyEnv):
    """Only the last action counts. A guess earns 0.5."""

    def __init__(self, settings, n_envs):
        cues = spaces.Box(0, 1, (3,), np.float32)
        super().__init__(settings, n_envs, cues, spaces.Discrete(2), step_limit=DELAY)
        self.cues, self.ages = np.zeros((2, n_envs, 1), int)

    def _reset(self, env, options):
        self.cues[env], self.ages[env] = self.rngs[env].integers(2), 0

    def _step(self, actions, active):
        self.ages += active
        is_last = self.ages == DELAY
        return 1.0 * (is_last & (actions == self.cues)), is_last

    def _observe(self):
        shown = [(self.ages == 0) & (self.cues == cue) for cue in range(2)]
        return np.stack([*shown, self.ages == DELAY - 1], axis=-1)


RECALL = fishworld.Game(RecallSettings, Recall, agent_name="agent")
