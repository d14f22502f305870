"""The order of play: a conversation is dealt, Alice speaks for some rounds, and then Bob responds.

Each kernel goes through the whole batch, and moves the instances in which it is that player's turn.
A player's reward is the fall in its loss. It waits in `pending_reward` until it is collected.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.envs.signalling.dealing import between, deal, draw_belief
from fishworld.envs.signalling.listener import listen, loss_of, open_conversation
from fishworld.envs.signalling.messages import compose, decode, say, topic_width, write_silence
from fishworld.envs.signalling.state import (
    ALICE,
    BETWEEN,
    BOB,
    LOG_PRIOR,
    LOG_UPDATE,
    LOG_VIEW,
    OVER,
    PRIOR,
    SECOND_SPARE,
    SILENCE,
    SPARE,
    VIEW,
    Games,
    GameView,
    game_at,
)
from fishworld.envs.signalling.tables import MUTED, REGRET, SCRAMBLED, GameTables
from fishworld.information.workspace import OK, Workspace
from fishworld.kernels.compiler import as_int, inline, kernel
from fishworld.kernels.streams import Record, below, branch, draw
from fishworld.kernels.vectors import Floats, Integers, add_multiple, copy, softmax

# An episode's key has three branches, so that no player's choices change what is dealt.
DEALS = 2  # ALICE and BOB number the other two.


@inline
def _begin_episode(rules: Record, state: Record) -> None:
    """Take the next episode's key, and draw Alice's bias, which lasts for the whole episode."""
    state.episode_key = branch(state.seed, state.episodes)
    state.episodes += 1
    state.conversation = 0
    state.status = OK
    state.trust = rules.initial_trust
    state.pending_reward[ALICE] = state.pending_reward[BOB] = 0.0
    state.stream = branch(state.episode_key, DEALS)
    sign = 2 * below(draw(state), 2) - 1
    state.bias = sign * between(state, rules.min_bias, rules.max_bias)


@kernel
def deal_next(games: Games, rows: Integers, new_episode: bool) -> None:
    """Deal the first conversation of a new episode, or the next where one has just ended."""
    for row in rows:
        game = game_at(games, row)
        state = game.state
        if new_episode:
            _begin_episode(game.rules, state)
        elif state.turn == BETWEEN:
            state.conversation += 1
        else:
            continue
        state.stream = branch(branch(state.episode_key, DEALS), state.conversation)
        deal(games.tables, state, game.planes)
        open_conversation(game)


@inline
def _scramble(tables: GameTables, game: GameView, slot: int) -> None:
    """Put a random topic, told honestly by a stranger, in the place of Alice's message."""
    state, planes = game.state, game.planes
    case = below(draw(state), game.rules.n_cases)
    draw_belief(tables, state, case, planes[PRIOR], planes[SPARE], planes[SECOND_SPARE])
    if game.rules.continuous:
        choice = game.mixtures[slot]
        for part in range(len(choice)):
            choice[part] = between(state, -1.0, 1.0)
    else:
        choice = planes[SPARE, :1]
        choice[0] = below(draw(state), len(game.topics))
    compose(game, slot, choice, 0.0, planes[SECOND_SPARE])


@kernel
def speak(games: Games, actions: Floats, work: Workspace) -> None:
    """Alice's round. She earns the fall in her loss, as if the scripted Bob acted now."""
    for row in range(len(games.states)):
        game = game_at(games, row)
        rules, state = game.rules, game.state
        if state.turn != ALICE:
            continue
        message_width = topic_width(game) + rules.lying
        first = state.round * rules.bandwidth
        spoke = False
        for part in range(rules.bandwidth):
            slot = first + part
            if rules.channel == MUTED:
                write_silence(game, slot)
            elif rules.channel == SCRAMBLED:
                _scramble(games.tables, game, slot)
            else:
                say(game, slot, actions[row, part * message_width :])
            spoke |= game.messages[slot].topic != SILENCE
        state.status = OK
        if spoke:
            state.status = decode(game, first, first + rules.bandwidth, work)
            listen(game, rules.listener)
            _reward_alice(game)
        state.round += 1
        if state.round == rules.rounds:
            state.turn = BOB


@inline
def _reward_alice(game: GameView) -> None:
    """Give Alice the fall in her loss since it was last measured."""
    loss = loss_of(game, as_int(ALICE))
    game.state.pending_reward[ALICE] += game.state.loss - loss
    game.state.loss = loss


@inline
def _apply_bobs_action(game: GameView, action: Floats) -> None:
    """Read an action as a tilt of his prior, a column of his table or a value of the situation."""
    rules, planes = game.rules, game.planes
    if rules.loss != REGRET:
        copy(planes[LOG_PRIOR], planes[LOG_VIEW])
        add_multiple(planes[LOG_VIEW], rules.max_tilt, action)
        softmax(planes[LOG_VIEW], planes[VIEW])
    elif rules.has_table:
        game.state.choice = action[0]
    else:
        lowest, highest = game.situations[0], game.situations[-1]
        game.state.choice = lowest + (highest - lowest) * (action[0] + 1) / 2


@kernel
def respond(games: Games, actions: Floats) -> None:
    """Bob acts, and the situation is revealed. With no `actions`, the listener's choice stands."""
    for row in range(len(games.states)):
        game = game_at(games, row)
        rules, state, planes = game.rules, game.state, game.planes
        if state.turn != BOB:
            continue
        if len(actions):
            _apply_bobs_action(game, actions[row])
            _reward_alice(game)
        state.pending_reward[BOB] += state.first_loss[BOB] - loss_of(game, as_int(BOB))
        # He trusts her more if her messages made the true situation likelier than his prior did.
        evidence = planes[LOG_UPDATE, state.situation] - planes[LOG_PRIOR, state.situation]
        state.trust += min(max(evidence, -rules.max_evidence), rules.max_evidence)
        state.turn = OVER if state.conversation + 1 == rules.conversations else BETWEEN


@kernel
def fill_policy_streams(states: NDArray[Any], player: int, streams: NDArray[np.uint64]) -> None:
    """A random stream for each instance's next decision by `player`."""
    for row, state in enumerate(states):
        conversation = branch(branch(state.episode_key, player), state.conversation)
        streams[row] = branch(conversation, state.round)
