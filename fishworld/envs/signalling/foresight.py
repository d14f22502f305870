"""What scripted players work out from observations: how plans would end, and Bob's replies."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.envs.signalling.listener import listen, loss_of
from fishworld.envs.signalling.messages import decode, say
from fishworld.envs.signalling.observing import Observation, scaled_choice
from fishworld.envs.signalling.recalling import recall_beliefs, recall_messages
from fishworld.envs.signalling.state import (
    ALICE,
    LOG_PRIOR,
    LOG_UPDATE,
    LOG_VIEW,
    PRIOR,
    SECOND_SPARE,
    Games,
    GameView,
    game_at,
)
from fishworld.envs.signalling.tables import REGRET
from fishworld.information.workspace import BOUNDARY, OK, Workspace
from fishworld.kernels.compiler import as_int, inline, kernel
from fishworld.kernels.vectors import Floats, copy, extremes


@kernel
def choose_plans(
    games: Games,
    layout: NDArray[Any],
    observations: Observation,
    plans: Floats,
    listener: int,
    work: Workspace,
    chosen: NDArray[np.int64],
) -> None:
    """For each observation, the first plan that Bob accepts and no later one clearly beats.

    `plans` has axes (observation, plan, message, entry); a first axis of one is shared.
    """
    game = game_at(games, 0)
    rules = game.rules
    for row in range(len(observations)):
        recall_beliefs(game, layout[0], observations[row])
        recall_messages(game, layout[0], observations[row])
        copy(game.planes[LOG_UPDATE], game.planes[SECOND_SPARE])
        first = game.state.round * rules.bandwidth
        end = min(first + plans.shape[2], len(game.messages))
        # Unless updates are chained, the order is of no account and one solve does for all rounds.
        stride = rules.bandwidth if rules.chain_updates else end - first
        chosen[row], least = 0, np.inf
        own_plans = plans[min(row, len(plans) - 1)]
        for index in range(len(own_plans)):
            copy(game.planes[SECOND_SPARE], game.planes[LOG_UPDATE])
            for slot in range(first, end):
                say(game, slot, own_plans[index][slot - first])
            worst = OK
            for start in range(first, end, stride):
                worst = max(worst, decode(game, start, min(start + stride, end), work))
            if worst > BOUNDARY:
                continue
            listen(game, listener)
            loss = loss_of(game, as_int(ALICE))
            # In a table, the first loss may be a huge penalty that would drown every difference.
            size = loss if rules.has_table else game.state.first_loss[ALICE]
            if loss + 1e-9 * abs(size) < least:
                chosen[row], least = index, loss


@inline
def _write_tilt(game: GameView, action: Floats) -> None:
    """The tilt of the prior that gives Bob's view, cut off where the action's range ends."""
    planes = game.planes
    for index in range(len(action)):
        log_ratio = planes[LOG_VIEW, index] - planes[LOG_PRIOR, index]
        action[index] = log_ratio / game.rules.max_tilt if planes[PRIOR, index] > 0 else 0.0
    lowest, highest = extremes(action)
    shift = max((lowest + highest) / 2, highest - 1)
    for index in range(len(action)):
        action[index] = min(max(action[index] - shift, -1.0), 1.0)


@kernel
def reply(
    games: Games, layout: NDArray[Any], observations: Observation, listener: int, actions: Floats
) -> None:
    """A scripted Bob's action for each observation."""
    game = game_at(games, 0)
    for row in range(len(observations)):
        recall_beliefs(game, layout[0], observations[row])
        listen(game, listener)
        if game.rules.loss != REGRET:
            _write_tilt(game, actions[row])
        elif game.rules.has_table:
            actions[row, 0] = game.state.choice
        else:
            actions[row, 0] = scaled_choice(game, game.state.choice)
