"""Draws a conversation's prior, Alice's belief, the weights and the true situation."""

import numpy as np

from fishworld.envs.signalling.state import BELIEF, MIN_WEIGHT, PRIOR, SPARE, WEIGHTS
from fishworld.envs.signalling.tables import GameTables
from fishworld.kernels.compiler import inline, kernel
from fishworld.kernels.streams import Record, below, draw, uniform
from fishworld.kernels.vectors import (
    Floats,
    add_multiple,
    copy,
    exponentiate,
    extremes,
    fill,
    normalise,
    rescale,
    total,
)


@inline
def between(state: Record, low: float, high: float) -> float:
    return low + (high - low) * uniform(draw(state))


@inline
def _normal(state: Record) -> float:
    radius = np.sqrt(-2.0 * np.log(1.0 - uniform(draw(state))))
    return float(radius * np.cos(2.0 * np.pi * uniform(draw(state))))


@inline
def _sample(state: Record, probabilities: Floats) -> int:
    rest, chosen = uniform(draw(state)), 0
    for index in range(len(probabilities)):
        if probabilities[index] > 0 and rest >= 0:
            chosen = index
        rest -= probabilities[index]
    return chosen


@kernel
def _bell(positions: Floats, centre: float, width: float, out: Floats) -> None:
    """An unnormalised Gaussian that is never zero, however far from the centre."""
    for index in range(len(positions)):
        out[index] = max(-0.5 / width**2 * (positions[index] - centre) ** 2, -600.0)
    exponentiate(out, out)


@kernel
def draw_belief(
    tables: GameTables, state: Record, case: int, prior: Floats, spare: Floats, out: Floats
) -> None:
    """A belief that someone with this prior might reach from clues, or the user's."""
    rules = tables.rules[0]
    if len(tables.beliefs):
        copy(tables.beliefs[min(case, len(tables.beliefs) - 1)], out)
        return
    fill(out, 0.0)
    add_multiple(out, rules.belief_floor, prior)
    for _ in range(rules.n_clues):
        clue = tables.positions[_sample(state, prior)] + rules.clue_noise * _normal(state)
        _bell(tables.positions, clue, rules.clue_noise, spare)
        for index in range(len(prior)):
            spare[index] *= prior[index]
        add_multiple(out, (1 - rules.belief_floor) / rules.n_clues / total(spare), spare)


@kernel
def deal(tables: GameTables, state: Record, planes: Floats) -> None:
    rules, positions = tables.rules[0], tables.positions
    prior, weights = planes[PRIOR], planes[WEIGHTS]
    case = below(draw(state), rules.n_cases)

    if len(tables.priors):
        copy(tables.priors[min(case, len(tables.priors) - 1)], prior)
    else:
        mean = between(state, -rules.max_prior_mean, rules.max_prior_mean)
        _bell(positions, mean, between(state, rules.min_prior_width, rules.max_prior_width), prior)
        normalise(prior)
        rescale(prior, 1 - rules.prior_floor, rules.prior_floor / len(prior))

    draw_belief(tables, state, case, prior, planes[SPARE], planes[BELIEF])
    state.situation = _sample(state, planes[BELIEF])

    if len(tables.weights):
        copy(tables.weights[min(case, len(tables.weights) - 1)], weights)
    else:
        slope = between(state, -rules.max_weight_slope, rules.max_weight_slope)
        fill(weights, 0.0)
        add_multiple(weights, slope, positions)
        exponentiate(weights, weights)
    rescale(weights, 1.0 / extremes(weights)[1], MIN_WEIGHT)
