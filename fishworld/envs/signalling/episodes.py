"""The kernels that follow one player's episodes, and write its rewards and flags."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.envs.signalling.state import OVER
from fishworld.kernels.compiler import kernel
from fishworld.protocols import Mask, Timestep

EPISODE = np.dtype([("score", np.float64), ("steps", np.int64), ("running", np.bool_)], align=True)
"""An instance's episode so far. The score is the player's return."""

Records = NDArray[Any]


@kernel
def start(episodes: Records, mask: Mask) -> int:
    """Start the `mask` episodes from zero. Returns how many of the others are over."""
    n_over = 0
    for row in range(len(episodes)):
        episode = episodes[row]
        if mask[row]:
            episode.score = 0.0
            episode.steps = 0
            episode.running = True
        n_over += not episode.running
    return n_over


@kernel
def write_reset(states: Records, mask: Mask, out: Timestep) -> None:
    """Write what a reset gives in the `mask` rows, apart from the observations."""
    for row in range(len(states)):
        if mask[row]:
            out.rewards[row] = 0.0
            out.terminated[row] = False
            out.truncated[row] = False
            out.infos[row] = states[row].status


@kernel
def write_step(
    states: Records, episodes: Records, player: int, step_limit: int, out: Timestep
) -> int:
    """Write a step's rewards and flags, and apply the step limit. Returns how many are over."""
    n_over = 0
    for row in range(len(states)):
        state = states[row]
        episode = episodes[row]
        reward = state.pending_reward[player]
        state.pending_reward[player] = 0.0
        episode.score += reward
        episode.steps += 1

        out.rewards[row] = reward
        out.terminated[row] = episode.running and state.turn == OVER
        out.truncated[row] = episode.running and episode.steps >= step_limit
        out.infos[row] = state.status
        if out.truncated[row]:
            state.turn = OVER
        episode.running = state.turn != OVER
        n_over += not episode.running
    return n_over
