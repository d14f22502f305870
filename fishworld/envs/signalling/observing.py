"""What each player sees. Every entry lies within ±1."""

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
    return slice(span[0], span[1])


@inline
def _write_roots(out: Observation, belief: Floats) -> None:
    for index in range(len(out)):
        out[index] = np.sqrt(np.float32(belief[index]))


@inline
def _squashed_gap(value: float, mean: float, mean_square: float) -> float:
    """z / sqrt(1 + z²), where z is the gap from the mean in standard deviations."""
    gap = value - mean
    return float(gap / np.sqrt(max(mean_square - mean**2, 1e-12) + gap**2))


@vectorised
def _moments(topic: Floats, alice: Floats, bob: Floats) -> tuple[float, float, float]:
    alice_mean = bob_mean = bob_square = 0.0
    for index in range(len(topic)):
        alice_mean += alice[index] * topic[index]
        bob_mean += bob[index] * topic[index]
        bob_square += bob[index] * topic[index] * topic[index]
    return alice_mean, bob_mean, bob_square


@kernel
def _write_gaps(out: Observation, topics: Floats, alice: Floats, bob: Floats) -> None:
    for topic in range(len(out)):
        alice_mean, bob_mean, bob_square = _moments(topics[topic], alice, bob)
        out[topic] = _squashed_gap(alice_mean, bob_mean, bob_square)


@inline
def _attend(belief: Floats, weights: Floats, out: Floats) -> None:
    scale = 1.0 / dot(belief, weights)
    for index in range(len(out)):
        out[index] = belief[index] * weights[index] * scale


@inline
def _write_common(game: GameView, spans: Any, out: Observation) -> None:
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
    spans = layout[0]
    for place in range(len(rows)):
        game, out = game_at(games, rows[place]), outs[place]
        rules, planes, topics = game.rules, game.planes, game.topics
        _write_common(game, spans, out)
        _write_roots(out[at(spans.belief)], planes[BELIEF])
        fill(out[at(spans.bias)], game.state.bias / rules.max_bias)
        _write_gaps(out[at(spans.gaps)], topics, planes[BELIEF], planes[UPDATE])
        hers, his = planes[SPARE], planes[SECOND_SPARE]
        _attend(planes[BELIEF], planes[WEIGHTS], hers)
        _attend(planes[UPDATE], planes[WEIGHTS], his)
        _write_gaps(out[at(spans.attention_gaps)], topics, hers, his)

        used, offsets = out[at(spans.used)], out[at(spans.offsets)]
        for slot in range(game.state.round * rules.bandwidth):
            message = game.messages[slot]
            if message.topic == SILENCE or message.status > BOUNDARY:
                continue
            file = slot if rules.continuous else message.topic
            if rules.continuous:
                copy(game.mixtures[slot], used[slot * len(topics) : (slot + 1) * len(topics)])
            else:
                used[file] = 1.0
            fill(offsets[file : file + 1], (message.value - message.truth) / rules.max_offset)


@inline
def scaled_choice(game: GameView, choice: float) -> float:
    """The action within ±1 by which Bob chooses this value of s."""
    lowest, highest = game.situations[0], game.situations[-1]
    return float(min(max(2 * (choice - lowest) / (highest - lowest) - 1, -1.0), 1.0))


@kernel
def observe_bob(games: Games, rows: Integers, layout: NDArray[Any], outs: Observation) -> None:
    spans = layout[0]
    for place in range(len(rows)):
        game, out = game_at(games, rows[place]), outs[place]
        rules, planes, n_topics = game.rules, game.planes, len(game.topics)
        _write_common(game, spans, out)
        for span, plane in ((spans.prior_action, PRIOR), (spans.update_action, UPDATE)):
            fill(out[at(span)], scaled_choice(game, bobs_best(game, planes[plane])))

        expected, topic = planes[PRIOR], planes[SPARE]
        if rules.attention_framing:
            expected = planes[SECOND_SPARE]
            _attend(planes[PRIOR], planes[WEIGHTS], expected)
        rejected = 0
        for slot in range(game.state.round * rules.bandwidth):
            message = game.messages[slot]
            if message.topic == SILENCE:
                continue
            rejected += message.status > BOUNDARY
            file = slot if rules.continuous else message.topic
            write_topic(game.topics, message.topic, game.mixtures[slot], topic)
            _, mean, mean_square = _moments(topic, expected, expected)
            out[at(spans.heard)][file] = 1.0
            out[at(spans.values)][file] = message.value / (1 + rules.max_offset * rules.lying)
            out[at(spans.gaps)][file] = _squashed_gap(message.value, mean, mean_square)
            mixture = out[at(spans.mixtures)][slot * n_topics : (slot + 1) * n_topics]
            copy(game.mixtures[slot], mixture)
        fill(out[at(spans.rejected)], rejected / len(game.messages))
