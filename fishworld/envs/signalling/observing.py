"""The kernels that write each player's observation. Every entry lies within ±1.

A part that the settings leave out has an empty span, so writing to it does nothing.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.envs.signalling.listener import bobs_best, trust_share
from fishworld.envs.signalling.messages import write_topic
from fishworld.envs.signalling.state import (
    BELIEF,
    PRIOR,
    SECOND_SPARE,
    SILENCE,
    SPARE,
    UPDATE,
    WEIGHTS,
    Games,
    GameView,
    game_at,
)
from fishworld.information.workspace import BOUNDARY
from fishworld.kernels.compiler import inline, kernel, vectorised
from fishworld.kernels.vectors import Floats, Integers, copy, dot, fill

Observation = NDArray[np.float32]


@inline
def at(span: Integers) -> slice:
    """The slice of an observation that a part takes."""
    return slice(span[0], span[1])


@inline
def _write_roots(out: Observation, belief: Floats) -> None:
    """A belief is shown as its square roots, which keeps small probabilities visible."""
    for index in range(len(out)):
        out[index] = np.sqrt(np.float32(belief[index]))


@inline
def _squashed_gap(value: float, mean: float, mean_square: float) -> float:
    """z / sqrt(1 + z²), where z is the gap from the mean in standard deviations."""
    gap = value - mean
    return float(gap / np.sqrt(max(mean_square - mean**2, 1e-12) + gap**2))


@vectorised
def _moments(topic: Floats, alice: Floats, bob: Floats) -> tuple[float, float, float]:
    """The topic's mean under each belief, and its mean square under Bob's."""
    alice_mean = bob_mean = bob_square = 0.0
    for index in range(len(topic)):
        alice_mean += alice[index] * topic[index]
        bob_mean += bob[index] * topic[index]
        bob_square += bob[index] * topic[index] * topic[index]
    return alice_mean, bob_mean, bob_square


@kernel
def _write_gaps(out: Observation, topics: Floats, alice: Floats, bob: Floats) -> None:
    """For each topic, how far Alice's mean is from Bob's."""
    for topic in range(len(out)):
        alice_mean, bob_mean, bob_square = _moments(topics[topic], alice, bob)
        out[topic] = _squashed_gap(alice_mean, bob_mean, bob_square)


@inline
def _attend(belief: Floats, weights: Floats, out: Floats) -> None:
    """Write a belief's attention: the belief times the weights, normalised."""
    scale = 1.0 / dot(belief, weights)
    for index in range(len(out)):
        out[index] = belief[index] * weights[index] * scale


@inline
def _write_common(game: GameView, spans: Any, out: Observation) -> None:
    """Clear an observation, and write the parts that both players have."""
    rules, state = game.rules, game.state
    fill(out, 0.0)
    _write_roots(out[at(spans.prior)], game.planes[PRIOR])
    _write_roots(out[at(spans.update)], game.planes[UPDATE])
    copy(game.planes[WEIGHTS], out[at(spans.weights)])
    fill(out[at(spans.rounds_gone)], state.round / rules.rounds)
    if rules.conversations > 1:
        fill(out[at(spans.trust)], trust_share(state.trust))
        fill(out[at(spans.conversations_gone)], state.conversation / rules.conversations)


@kernel
def observe_alice(games: Games, rows: Integers, layout: NDArray[Any], outs: Observation) -> None:
    """Write Alice's observation of each instance in `rows`."""
    spans = layout[0]
    for place in range(len(rows)):
        game = game_at(games, rows[place])
        out = outs[place]
        rules, planes, topics = game.rules, game.planes, game.topics
        _write_common(game, spans, out)
        _write_roots(out[at(spans.belief)], planes[BELIEF])
        fill(out[at(spans.bias)], game.state.bias / rules.max_bias)
        _write_gaps(out[at(spans.gaps)], topics, planes[BELIEF], planes[UPDATE])
        hers = planes[SPARE]
        his = planes[SECOND_SPARE]
        _attend(planes[BELIEF], planes[WEIGHTS], hers)
        _attend(planes[UPDATE], planes[WEIGHTS], his)
        _write_gaps(out[at(spans.attention_gaps)], topics, hers, his)
        _write_sent(game, spans, out)


@inline
def _write_sent(game: GameView, spans: Any, out: Observation) -> None:
    """Show Alice the topics and the offsets of her messages that Bob has accepted."""
    rules = game.rules
    n_topics = len(game.topics)
    used = out[at(spans.used)]
    offsets = out[at(spans.offsets)]
    for slot in range(game.state.round * rules.bandwidth):
        message = game.messages[slot]
        if message.topic == SILENCE or message.status > BOUNDARY:
            continue
        entry = slot if rules.continuous else message.topic
        if rules.continuous:
            copy(game.mixtures[slot], used[slot * n_topics : (slot + 1) * n_topics])
        else:
            used[entry] = 1.0
        fill(offsets[entry : entry + 1], (message.value - message.truth) / rules.max_offset)


@inline
def scaled_choice(game: GameView, choice: float) -> float:
    """The action, within ±1, by which Bob would choose this value of the situation."""
    lowest, highest = game.situations[0], game.situations[-1]
    action = 2 * (choice - lowest) / (highest - lowest) - 1
    return float(min(max(action, -1.0), 1.0))


@kernel
def observe_bob(games: Games, rows: Integers, layout: NDArray[Any], outs: Observation) -> None:
    """Write Bob's observation of each instance in `rows`."""
    spans = layout[0]
    for place in range(len(rows)):
        game = game_at(games, rows[place])
        out = outs[place]
        _write_common(game, spans, out)
        for span, plane in ((spans.prior_action, PRIOR), (spans.update_action, UPDATE)):
            best = bobs_best(game, game.planes[plane])
            fill(out[at(span)], scaled_choice(game, best))
        _write_heard(game, spans, out)


@inline
def _write_heard(game: GameView, spans: Any, out: Observation) -> None:
    """Show Bob each message, and how far its value is from what his prior expected."""
    rules, planes = game.rules, game.planes
    n_topics = len(game.topics)
    topic = planes[SPARE]
    expected = planes[PRIOR]
    if rules.attention_framing:
        expected = planes[SECOND_SPARE]
        _attend(planes[PRIOR], planes[WEIGHTS], expected)

    largest_value = 1 + rules.max_offset * rules.lying
    n_rejected = 0
    for slot in range(game.state.round * rules.bandwidth):
        message = game.messages[slot]
        if message.topic == SILENCE:
            continue
        n_rejected += message.status > BOUNDARY
        entry = slot if rules.continuous else message.topic
        write_topic(game.topics, message.topic, game.mixtures[slot], topic)
        _, mean, mean_square = _moments(topic, expected, expected)
        out[at(spans.heard)][entry] = 1.0
        out[at(spans.values)][entry] = message.value / largest_value
        out[at(spans.gaps)][entry] = _squashed_gap(message.value, mean, mean_square)
        mixture = out[at(spans.mixtures)][slot * n_topics : (slot + 1) * n_topics]
        copy(game.mixtures[slot], mixture)
    fill(out[at(spans.rejected)], n_rejected / len(game.messages))
