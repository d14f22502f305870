"""The kernels with which scripted players think: how Alice's plans would end, and what Bob does.

A player rebuilds the conversation from one observation, in an instance of its own, and then tries
things out with the real rules. So it knows nothing that a learner would not.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.envs.signalling.listener import listen, loss_of, open_conversation
from fishworld.envs.signalling.messages import compose, decode, say, topic_width, write_silence
from fishworld.envs.signalling.observing import Observation, at, scaled_choice
from fishworld.envs.signalling.state import (
    ALICE,
    BELIEF,
    LOG_PRIOR,
    LOG_UPDATE,
    LOG_VIEW,
    MIN_WEIGHT,
    PRIOR,
    SECOND_SPARE,
    SPARE,
    UPDATE,
    WEIGHTS,
    Games,
    GameView,
    game_at,
)
from fishworld.envs.signalling.tables import REGRET
from fishworld.information.workspace import BOUNDARY, OK, Workspace
from fishworld.kernels.compiler import as_int, inline, kernel
from fishworld.kernels.vectors import Floats, copy, extremes, logarithm, normalise


@kernel
def _read_belief(roots: Observation, out: Floats) -> None:
    """Read a belief back from the square roots that an observation shows."""
    for index in range(len(out)):
        out[index] = np.float64(roots[index]) ** 2
    normalise(out)


@kernel
def _recall_beliefs(game: GameView, spans: Any, seen: Observation) -> None:
    """Rebuild a conversation's beliefs from either player's observation.

    A belief that the observation lacks is replaced by the nearest one that it has.
    """
    rules, state, planes = game.rules, game.state, game.planes
    prior = seen[at(spans.prior)]
    update = seen[at(spans.update)]
    belief = seen[at(spans.belief)]
    bias = seen[at(spans.bias)]
    trust = seen[at(spans.trust)]

    _read_belief(prior if len(prior) else update, planes[PRIOR])
    _read_belief(belief if len(belief) else prior, planes[BELIEF])
    for index, weight in enumerate(seen[at(spans.weights)]):
        planes[WEIGHTS, index] = weight + MIN_WEIGHT
    state.bias = bias[0] * rules.max_bias if len(bias) else 0.0
    state.trust = np.log(trust[0] / (1.0 - trust[0])) if len(trust) else rules.initial_trust
    open_conversation(game)

    _read_belief(update if len(update) else prior, planes[UPDATE])
    logarithm(planes[UPDATE], planes[LOG_UPDATE])
    rounds_gone = int(np.rint(seen[spans.rounds_gone[0]] * rules.rounds))
    state.round = min(max(rounds_gone, 0), rules.rounds - 1)


@inline
def _recall_messages(game: GameView, spans: Any, seen: Observation) -> None:
    """Put the messages that Alice sees to be accepted in the slots of the rounds gone."""
    rules = game.rules
    width = topic_width(game)
    used = seen[at(spans.used)]
    offsets = seen[at(spans.offsets)]
    n_slots_gone = game.state.round * rules.bandwidth
    for slot in range(len(game.messages)):
        write_silence(game, slot)
    slot = as_int(0)
    # The observation has a place for each discrete topic, or for each continuous message.
    for place in range(len(used) // width):
        entries = used[place * width : (place + 1) * width]
        was_sent = rules.continuous or entries[0]
        if slot == n_slots_gone or not was_sent:
            continue
        choice = game.mixtures[slot] if rules.continuous else game.planes[SPARE, :1]
        for index in range(width):
            choice[index] = entries[index] if rules.continuous else place
        offset = offsets[place] * rules.max_offset if len(offsets) else 0.0
        compose(game, slot, choice, offset, game.planes[BELIEF])
        slot += 1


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
        _recall_beliefs(game, layout[0], observations[row])
        _recall_messages(game, layout[0], observations[row])
        update_so_far = game.planes[SECOND_SPARE]
        copy(game.planes[LOG_UPDATE], update_so_far)
        first = game.state.round * rules.bandwidth
        end = min(first + plans.shape[2], len(game.messages))
        # Unless updates are chained, order does not matter, so one solve does for all the rounds.
        stride = rules.bandwidth if rules.chain_updates else end - first
        chosen[row] = 0
        least = np.inf
        own_plans = plans[min(row, len(plans) - 1)]
        for index in range(len(own_plans)):
            copy(update_so_far, game.planes[LOG_UPDATE])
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
                chosen[row] = index
                least = loss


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
        _recall_beliefs(game, layout[0], observations[row])
        listen(game, listener)
        if game.rules.loss != REGRET:
            _write_tilt(game, actions[row])
        elif game.rules.has_table:
            actions[row, 0] = game.state.choice
        else:
            actions[row, 0] = scaled_choice(game, game.state.choice)
