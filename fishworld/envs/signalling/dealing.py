"""Dealing a conversation: Bob's prior, Alice's belief, the true situation and the weights.

Each is drawn at random unless the user gave a table of it. Such tables may have several rows,
called cases, and each conversation picks one case for all of them.
"""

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
    """A uniform number from `low` to `high`."""
    return low + (high - low) * uniform(draw(state))


@inline
def _normal(state: Record) -> float:
    """A standard normal number, by the Box-Muller transform."""
    radius = np.sqrt(-2.0 * np.log(1.0 - uniform(draw(state))))
    return float(radius * np.cos(2.0 * np.pi * uniform(draw(state))))


@inline
def _sample(state: Record, probabilities: Floats) -> int:
    """An index, drawn with these probabilities. Rounding never picks one that has none."""
    rest = uniform(draw(state))
    chosen = 0
    for index in range(len(probabilities)):
        if probabilities[index] > 0 and rest >= 0:
            chosen = index
        rest -= probabilities[index]
    return chosen


@kernel
def _bell(positions: Floats, centre: float, width: float, out: Floats) -> None:
    """An unnormalised Gaussian that is never zero, however far from the centre."""
    for index in range(len(positions)):
        exponent = -0.5 / width**2 * (positions[index] - centre) ** 2
        out[index] = max(exponent, -600.0)
    exponentiate(out, out)


@kernel
def draw_belief(
    tables: GameTables, state: Record, case: int, prior: Floats, spare: Floats, out: Floats
) -> None:
    """Write a belief that someone with this prior might hold, or else the user's for this case.

    It is the mean of the posteriors that single noisy clues give, mixed with a little of the prior.
    """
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
        share = (1 - rules.belief_floor) / rules.n_clues
        add_multiple(out, share / total(spare), spare)


@kernel
def deal(tables: GameTables, state: Record, planes: Floats) -> None:
    """Fill the planes PRIOR, BELIEF and WEIGHTS, and draw the situation from Alice's belief."""
    rules = tables.rules[0]
    positions = tables.positions
    prior = planes[PRIOR]
    weights = planes[WEIGHTS]
    case = below(draw(state), rules.n_cases)

    if len(tables.priors):
        copy(tables.priors[min(case, len(tables.priors) - 1)], prior)
    else:
        mean = between(state, -rules.max_prior_mean, rules.max_prior_mean)
        width = between(state, rules.min_prior_width, rules.max_prior_width)
        _bell(positions, mean, width, prior)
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
    _, highest = extremes(weights)
    rescale(weights, 1.0 / highest, MIN_WEIGHT)
