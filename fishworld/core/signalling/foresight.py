"""What scripted players work out from observations: how plans would end, and Bob's replies."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.core.compiler import inline, kernel
from fishworld.core.signalling.listener import listen, loss_of
from fishworld.core.signalling.messages import compose, decode, offset_of, topic_width
from fishworld.core.signalling.observing import Observation, scaled_choice
from fishworld.core.signalling.recalling import recall_beliefs, recall_messages
from fishworld.core.signalling.rules import REGRET
from fishworld.core.signalling.state import (
    ALICE,
    BELIEF,
    LOG_PRIOR,
    LOG_UPDATE,
    LOG_VIEW,
    PRIOR,
    SECOND_SPARE,
    Game,
    Games,
    game_at,
)
from fishworld.core.signalling.vectors import Floats, copy, extremes
from fishworld.core.signalling.workspace import BOUNDARY, Workspace


@inline
def _loss_after(game: Game, plan: Floats, listener: int, work: Workspace) -> float:
    """Alice's loss after sending the plan, one message a row. Infinite if Bob would reject it."""
    rules, width = game.rules, topic_width(game)
    first = game.state.round * rules.bandwidth
    end = min(first + len(plan), len(game.messages))
    for slot in range(first, end):
        entries = plan[slot - first]
        offset = offset_of(rules, entries[width]) if rules.lying else 0.0
        compose(game, slot, entries[:width], offset, game.planes[BELIEF])
    # Unless updates are chained, the order is of no account and one solve does for all rounds.
    stride = rules.bandwidth if rules.chain_updates else end - first
    for start in range(first, end, stride):
        if decode(game, start, min(start + stride, end), work) > BOUNDARY:
            return np.inf
    listen(game, listener)
    return loss_of(game, np.int64(ALICE))  # type: ignore[arg-type]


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
    """For each observation, the first of its plans that no later one clearly beats.

    `plans` has axes (observation, plan, message, entry); a first axis of one is shared.
    """
    game = game_at(games, 0)
    for row in range(len(observations)):
        recall_beliefs(game, layout[0], observations[row])
        recall_messages(game, layout[0], observations[row])
        copy(game.planes[LOG_UPDATE], game.planes[SECOND_SPARE])
        own_plans = plans[min(row, len(plans) - 1)]
        chosen[row], least = 0, np.inf
        for index in range(len(own_plans)):
            copy(game.planes[SECOND_SPARE], game.planes[LOG_UPDATE])
            loss = _loss_after(game, own_plans[index], listener, work)
            if loss + 1e-9 * abs(game.state.first_loss[ALICE]) < least:
                chosen[row], least = index, loss


@inline
def _write_tilt(game: Game, action: Floats) -> None:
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
