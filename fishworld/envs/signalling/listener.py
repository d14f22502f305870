"""What a scripted Bob believes and does, and what that costs each player.

A listener is one of the scripted Bobs. The belief that he ends up with is his view: the update if
he is trusting, his prior if he is deaf, and a blend of the two if he is wary.
"""

import numpy as np

from fishworld.envs.signalling.state import (
    ALICE,
    BELIEF,
    BOB,
    LOG_BELIEF,
    LOG_PRIOR,
    LOG_UPDATE,
    LOG_VIEW,
    PRIOR,
    UPDATE,
    VIEW,
    WEIGHTS,
    GameView,
)
from fishworld.envs.signalling.tables import ATTENTION_LOSS, DEAF, REGRET, RELATIVE_LOSS, WARY
from fishworld.kernels.compiler import as_int, inline, kernel
from fishworld.kernels.vectors import Floats, copy, dot, logarithm, weighted_dot

_LOG_OF_ZERO = -1e6  # Keeps a divergence finite when a lie rules out what Alice thinks possible.


@inline
def trust_share(log_odds: float) -> float:
    """Bob's trust as a probability."""
    return float(1.0 / (1.0 + np.exp(-log_odds)))


@inline
def attention_mean(values: Floats, belief: Floats, weights: Floats) -> float:
    """The mean of `values` under a belief's attention: the belief times the weights, normalised."""
    return weighted_dot(weights, belief, values) / dot(weights, belief)


@kernel
def best_column(table: Floats, belief: Floats) -> int:
    """The first of the actions with the highest expected utility."""
    best = 0
    highest = -np.inf
    for action in range(len(table)):
        value = dot(table[action], belief)
        if value > highest:
            best, highest = action, value
    return best


@inline
def bobs_best(game: GameView, belief: Floats) -> float:
    """Bob's best action for a belief (Eq. 37). Without a table, it is his attention's mean of s."""
    if game.rules.has_table:
        return float(best_column(game.utilities[BOB], belief))
    return attention_mean(game.situations, belief, game.planes[WEIGHTS])


@kernel
def listen(game: GameView, listener: int) -> None:
    """Set Bob's view, and his choice, from the update."""
    planes = game.planes
    if listener == WARY:
        share = trust_share(game.state.trust)
        for index in range(planes.shape[1]):
            planes[VIEW, index] = share * planes[UPDATE, index] + (1 - share) * planes[PRIOR, index]
        if game.rules.loss != REGRET:
            logarithm(planes[VIEW], planes[LOG_VIEW])
    else:
        copy(planes[PRIOR if listener == DEAF else UPDATE], planes[VIEW])
        copy(planes[LOG_PRIOR if listener == DEAF else LOG_UPDATE], planes[LOG_VIEW])
    if game.rules.loss == REGRET:
        game.state.choice = bobs_best(game, planes[VIEW])


@kernel
def _divergence(planes: Floats, loss: int) -> float:
    """How far Bob's view is from Alice's belief, by one of the three entropies.

    The relative entropy is Eq. 1, and the weighted one is Eq. 2 divided by Alice's mean weight. The
    attention entropy is Eq. 4, computed in the form of Eq. 6 with its misprint corrected.
    """
    belief = planes[BELIEF]
    weights = planes[WEIGHTS]
    plain = weighted = 0.0
    for index in range(len(belief)):
        if belief[index] > 0:
            surprise = planes[LOG_BELIEF, index] - max(planes[LOG_VIEW, index], _LOG_OF_ZERO)
            plain += belief[index] * surprise
            weighted += weights[index] * belief[index] * surprise
    if loss == RELATIVE_LOSS:
        return max(plain, 0.0)
    mean_weight = dot(weights, belief)
    if loss == ATTENTION_LOSS:
        rescaling = float(np.log(mean_weight / dot(weights, planes[VIEW])))
        return max(weighted / mean_weight - rescaling, 0.0)
    return weighted / mean_weight


@kernel
def loss_of(game: GameView, player: int) -> float:
    """The player's loss from Bob's view or choice, judged by all that Alice knows."""
    rules, state = game.rules, game.state
    if rules.loss != REGRET:
        highest = state.first_loss[player] + rules.max_harm
        return float(min(_divergence(game.planes, rules.loss), highest))
    if rules.has_table:
        table = game.utilities[player]
        belief = game.planes[BELIEF]
        best_utility = dot(table[best_column(table, belief)], belief)
        chosen_utility = dot(table[int(state.choice)], belief)
        return best_utility - chosen_utility
    wish = state.best_choice + (state.bias if player == ALICE else 0.0)
    return float((state.choice - wish) ** 2 / 2)


@kernel
def open_conversation(game: GameView) -> None:
    """Begin a conversation that has been dealt, and note each player's loss with nothing said."""
    state, planes = game.state, game.planes
    logarithm(planes[PRIOR], planes[LOG_PRIOR])
    copy(planes[PRIOR], planes[UPDATE])
    copy(planes[LOG_PRIOR], planes[LOG_UPDATE])
    if game.rules.loss == REGRET:
        state.best_choice = bobs_best(game, planes[BELIEF])
    else:
        logarithm(planes[BELIEF], planes[LOG_BELIEF])
    state.round = 0
    state.turn = ALICE
    listen(game, as_int(DEAF))
    for player in range(2):
        state.first_loss[player] = np.inf  # So that `max_harm` sets no limit on the next line.
        state.first_loss[player] = loss_of(game, player)
    state.loss = state.first_loss[ALICE]
