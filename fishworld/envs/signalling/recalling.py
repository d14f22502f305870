"""Rebuilds a game from one observation, so that scripted players know nothing else."""

from typing import Any

import numpy as np

from fishworld.envs.signalling.listener import open_conversation
from fishworld.envs.signalling.messages import compose, hush, topic_width
from fishworld.envs.signalling.observing import Observation, at
from fishworld.envs.signalling.state import (
    BELIEF,
    LOG_UPDATE,
    MIN_WEIGHT,
    PRIOR,
    SPARE,
    UPDATE,
    WEIGHTS,
    GameView,
)
from fishworld.kernels.compiler import as_int, inline, kernel
from fishworld.kernels.vectors import Floats, logarithm, normalise


@kernel
def _read_belief(roots: Observation, out: Floats) -> None:
    for index in range(len(out)):
        out[index] = np.float64(roots[index]) ** 2
    normalise(out)


@kernel
def recall_beliefs(game: GameView, spans: Any, seen: Observation) -> None:
    """Either player's view. What it lacks is filled with the nearest thing that it has."""
    rules, state, planes = game.rules, game.state, game.planes
    prior, update = seen[at(spans.prior)], seen[at(spans.update)]
    belief, bias, trust = seen[at(spans.belief)], seen[at(spans.bias)], seen[at(spans.trust)]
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
def recall_messages(game: GameView, spans: Any, seen: Observation) -> None:
    """Put the messages that Alice sees to be accepted in the slots of the rounds gone."""
    rules, width = game.rules, topic_width(game)
    used, offsets = seen[at(spans.used)], seen[at(spans.offsets)]
    for slot in range(len(game.messages)):
        hush(game, slot)
    slot = as_int(0)
    for file in range(len(used) // width):
        entries = used[file * width : (file + 1) * width]
        if slot == game.state.round * rules.bandwidth or not (rules.continuous or entries[0]):
            continue
        choice = game.mixtures[slot] if rules.continuous else game.planes[SPARE, :1]
        for index in range(width):
            choice[index] = entries[index] if rules.continuous else file
        offset = offsets[file] * rules.max_offset if len(offsets) else 0.0
        compose(game, slot, choice, offset, game.planes[BELIEF])
        slot += 1
