"""One entry to every scripted policy, for fish inside a world and for callers outside."""

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.belief import Beliefs
from fishworld.baselines.infotaxis import infotaxis_move
from fishworld.baselines.lookahead import lookahead_move
from fishworld.baselines.memory import (
    INFOTAXIS,
    PLANNER,
    RANDOM,
    SOCIAL,
    SWEEP,
    PolicyState,
    PolicyStates,
    memory_of,
    track,
)
from fishworld.baselines.planner import planner_move, update_planner_belief
from fishworld.baselines.social import social_move, update_social_belief
from fishworld.baselines.sweep import sweep_move
from fishworld.grid.observation import BLANK, Observation, own_last_move
from fishworld.grid.torus import N_MOVES, NO_MOVE
from fishworld.kernels.compiler import as_int, inline, kernel
from fishworld.kernels.streams import below, draw


@inline
def decide(
    memory: PolicyState, beliefs: Beliefs | None, last_move: int, observation: Observation
) -> int:
    """The next move. Only the policies that hold a belief read `observation`."""
    policy = memory.record.policy
    if policy == RANDOM:
        return below(draw(memory.record), N_MOVES)
    track(memory, last_move)
    if policy == INFOTAXIS:
        return infotaxis_move(memory)
    if policy == SWEEP:
        return sweep_move(memory.torus, as_int(memory.record.moves_made))
    if beliefs is not None:  # Settled at compile time: other worlds never compile this part.
        if policy == SOCIAL:
            update_social_belief(memory, beliefs, last_move, observation)
            return social_move(memory, beliefs)
        if policy == PLANNER:
            update_planner_belief(memory, beliefs, last_move, observation)
            return planner_move(memory, beliefs, last_move)
    return lookahead_move(memory)


@inline
def wake(memory: PolicyState, observation: Observation) -> int:
    """The last move in an observation from outside. A mind's first one begins its memory."""
    last_move = own_last_move(memory.torus, observation)
    if last_move == BLANK or memory.record.awake:
        return last_move
    memory.record.awake = True
    return NO_MOVE


@kernel
def decide_for_rows(
    memories: PolicyStates,
    beliefs: Beliefs | None,
    observations: Observation,
    moves: NDArray[np.int64],
) -> None:
    for row in range(len(observations)):
        memory, observation = memory_of(memories, row), observations[row]
        last_move = wake(memory, observation)
        moves[row] = 0 if last_move == BLANK else decide(memory, beliefs, last_move, observation)
