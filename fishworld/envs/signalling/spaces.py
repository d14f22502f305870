"""Each player's Gymnasium spaces."""

from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Discrete, MultiDiscrete

from fishworld.envs.signalling.batch import Simulator


def observation_space(simulator: Simulator, player: int) -> Space[Any]:
    return Box(-1.0, 1.0, (simulator.sizes[player],), np.float32)


def action_space(simulator: Simulator, player: int) -> Space[Any]:
    form = simulator.forms[player]
    if not form.counts:
        return Box(-1.0, 1.0, form.shape, np.float32)
    return MultiDiscrete(list(form.counts)) if form.shape else Discrete(form.counts[0])
