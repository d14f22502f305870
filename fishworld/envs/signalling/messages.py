"""Turning Alice's action into messages, and messages into Bob's updated belief.

A **topic** is a function of the situation, held as a vector with an entry for each situation. A
**message** claims that its topic has some mean. Alice may lie, by adding an **offset** to the mean
under her own belief. A conversation keeps its messages in order of time, one in each **slot**.

`say` writes a message from Alice's action, and `decode` lets Bob hear it. He moves to the belief
that is closest to his prior and fits the claims. The maximum-entropy solver finds that belief, and
takes each claim as a **constraint**: a function that must average to zero.

`game.planes` holds the instance's beliefs and scratch vectors, whose indexes `state.py` explains.
"""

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
    """The topic's honest value: its mean under the belief, or under the belief's attention."""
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
    peak = max(-lowest, highest, 1e-300)  # Never zero, since we divide by it.
    for index in range(len(topic)):
        topic[index] /= peak


@inline
def write_silence(game: GameView, slot: int) -> None:
    """Leave a slot without a message."""
    game.messages[slot].topic = SILENCE
    game.messages[slot].status = OK
    fill(game.mixtures[slot], 0.0)
    fill(game.constraints[slot], 0.0)


@kernel
def compose(game: GameView, slot: int, choice: Floats, offset: float, belief: Floats) -> None:
    """Write the message of someone who holds `belief`, picks a topic and adds an offset."""
    message = game.messages[slot]
    constraint = game.constraints[slot]

    # The choice is either a weight for each topic, or one topic's number. Weights that are all
    # zero mean silence, and so does the number after the last topic's.
    if game.rules.continuous:
        message.topic = 0 if dot(choice, choice) > 0 else SILENCE
        copy(choice, game.mixtures[slot])
    else:
        message.topic = int(choice[0]) if choice[0] < len(game.topics) else SILENCE
    if message.topic == SILENCE:
        write_silence(game, slot)
        return

    topic = game.planes[SPARE]
    write_topic(game.topics, message.topic, game.mixtures[slot], topic)

    # The topic's range, over the situations that the speaker thinks possible.
    lowest, highest = np.inf, -np.inf
    for index in range(len(topic)):
        if belief[index] > 0:
            lowest, highest = min(lowest, topic[index]), max(highest, topic[index])
    # Rounding must not push an honest value outside the topic's range.
    message.truth = min(max(framed_mean(game, topic, belief), lowest), highest)
    message.value = message.truth + offset
    message.status = OK

    # "The topic's mean is the value" is the same as "the topic less the value averages to zero".
    for index in range(len(topic)):
        weight = game.planes[WEIGHTS, index] if game.rules.attention_framing else 1.0
        constraint[index] = weight * (topic[index] - message.value)


@inline
def say(game: GameView, slot: int, entries: Floats) -> None:
    """Write one of Alice's messages. `entries` is her action, from that message's topic on."""
    rules = game.rules
    width = topic_width(game)
    share = 0.0  # The lie, as a share of the largest offset: from -1 to 1.
    if rules.lying and rules.continuous:
        share = entries[width]
    elif rules.lying:
        share = 2 * entries[width] / (rules.n_offsets - 1) - 1
    compose(game, slot, entries[:width], rules.max_offset * share, game.planes[BELIEF])


@merged
def decode(game: GameView, first: int, end: int, work: Workspace) -> int:
    """Update on the new messages `first` to `end`, or reject them all. Returns the status."""
    planes = game.planes
    # Either the last update meets the new messages, or the prior meets all the messages so far.
    is_chained = game.rules.chain_updates
    start = planes[LOG_UPDATE if is_chained else LOG_PRIOR]
    earliest = first if is_chained else 0
    status, _ = solve(start, game.constraints[earliest:end], game.zeros, work)
    if status <= BOUNDARY:  # Some belief fits the messages. Higher statuses are failures.
        copy(work.posterior, planes[UPDATE])
        copy(work.log_posterior, planes[LOG_UPDATE])
    for slot in range(first, end):
        game.messages[slot].status = status
        if status > BOUNDARY:
            fill(game.constraints[slot], 0.0)
    return status
