"""Turning what happened in the games into one player's `Timestep`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.envs.signalling.state import OVER
from fishworld.kernels.compiler import kernel
from fishworld.protocols import Mask, Timestep

LEDGER = np.dtype([("earned", np.float64), ("steps", np.int64), ("running", np.bool_)], align=True)
Records = NDArray[Any]


@kernel
def open_accounts(ledger: Records, mask: Mask) -> int:
    """For episodes that begin. Returns how many games are still over."""
    n_over = 0
    for row in range(len(ledger)):
        if mask[row]:
            ledger[row].earned, ledger[row].steps, ledger[row].running = 0.0, 0, True
        n_over += not ledger[row].running
    return n_over


@kernel
def write_openings(states: Records, mask: Mask, out: Timestep) -> None:
    for row in range(len(states)):
        if mask[row]:
            out.rewards[row], out.infos[row] = 0.0, states[row].status
            out.terminated[row] = out.truncated[row] = False


@kernel
def settle(states: Records, ledger: Records, player: int, step_limit: int, out: Timestep) -> int:
    """Pay the player for a step, and end the games at their limit. Returns how many are over."""
    n_over = 0
    for row in range(len(states)):
        state, account = states[row], ledger[row]
        out.rewards[row], state.unpaid[player] = state.unpaid[player], 0.0
        account.earned += out.rewards[row]
        account.steps += 1
        out.terminated[row] = account.running and state.turn == OVER
        out.truncated[row] = account.running and account.steps >= step_limit
        out.infos[row] = state.status
        if out.truncated[row]:
            state.turn = OVER
        account.running = state.turn != OVER
        n_over += not account.running
    return n_over
