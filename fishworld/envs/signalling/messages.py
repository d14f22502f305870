"""Turns Alice's action into messages, and messages into Bob's update."""

import numpy as np

from fishworld.envs.signalling.listener import attention_mean
from fishworld.envs.signalling.state import (
    BELIEF,
    LOG_PRIOR,
    LOG_UPDATE,
    SILENCE,
    SPARE,
    UPDATE,
    WEIGHTS,
    GameView,
)
from fishworld.information.solver import solve
from fishworld.information.workspace import BOUNDARY, OK, Workspace
from fishworld.kernels.compiler import inline, kernel, merged
from fishworld.kernels.vectors import Floats, add_multiple, copy, dot, extremes, fill


@inline
def topic_width(game: GameView) -> int:
    """How many numbers of an action describe one topic. An offset follows if Alice may lie."""
    return len(game.topics) if game.rules.continuous else 1


@inline
def framed_mean(game: GameView, topic: Floats, belief: Floats) -> float:
    if game.rules.attention_framing:
        return attention_mean(topic, belief, game.planes[WEIGHTS])
    return dot(topic, belief)


@kernel
def write_topic(topics: Floats, picked: int, mixture: Floats, topic: Floats) -> None:
    """A message's topic as a vector: the one picked, or a mixture scaled to reach ±1."""
    if not len(mixture):
        copy(topics[picked], topic)
        return
    fill(topic, 0.0)
    for part in range(len(topics)):
        add_multiple(topic, mixture[part], topics[part])
    lowest, highest = extremes(topic)
    peak = max(-lowest, highest, 1e-300)
    for index in range(len(topic)):
        topic[index] /= peak


@inline
def hush(game: GameView, slot: int) -> None:
    game.messages[slot].topic, game.messages[slot].status = SILENCE, OK
    fill(game.mixtures[slot], 0.0)
    fill(game.constraints[slot], 0.0)


@kernel
def compose(game: GameView, slot: int, choice: Floats, offset: float, belief: Floats) -> None:
    """Write the message of someone who holds `belief`, picks a topic and adds an offset."""
    message, constraint = game.messages[slot], game.constraints[slot]
    if game.rules.continuous:
        message.topic = 0 if dot(choice, choice) > 0 else SILENCE
        copy(choice, game.mixtures[slot])
    else:
        message.topic = int(choice[0]) if choice[0] < len(game.topics) else SILENCE
    if message.topic == SILENCE:
        hush(game, slot)
        return

    topic = game.planes[SPARE]
    write_topic(game.topics, message.topic, game.mixtures[slot], topic)
    lowest, highest = np.inf, -np.inf
    for index in range(len(topic)):
        if belief[index] > 0:
            lowest, highest = min(lowest, topic[index]), max(highest, topic[index])
    # Rounding must not push an honest value outside the topic's range.
    message.truth = min(max(framed_mean(game, topic, belief), lowest), highest)
    message.value, message.status = message.truth + offset, OK
    for index in range(len(topic)):
        weight = game.planes[WEIGHTS, index] if game.rules.attention_framing else 1.0
        constraint[index] = weight * (topic[index] - message.value)


@inline
def say(game: GameView, slot: int, entries: Floats) -> None:
    """Write Alice's message from the entries of an action that start with its own."""
    rules, width, share = game.rules, topic_width(game), 0.0
    if rules.lying:
        share = (
            entries[width] if rules.continuous else 2 * entries[width] / (rules.n_offsets - 1) - 1
        )
    compose(game, slot, entries[:width], rules.max_offset * share, game.planes[BELIEF])


@merged
def decode(game: GameView, first: int, end: int, work: Workspace) -> int:
    """Update on the new messages `first` to `end`, or reject them all. Returns the status."""
    planes = game.planes
    chained = game.rules.chain_updates
    start, earliest = (planes[LOG_UPDATE], first) if chained else (planes[LOG_PRIOR], 0)
    status, _ = solve(start, game.constraints[earliest:end], game.zeros, work)
    if status <= BOUNDARY:
        copy(work.posterior, planes[UPDATE])
        copy(work.log_posterior, planes[LOG_UPDATE])
    for slot in range(first, end):
        game.messages[slot].status = status
        if status > BOUNDARY:
            fill(game.constraints[slot], 0.0)
    return status
