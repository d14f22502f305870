"""The arrays that hold a batch of signalling games, and one instance's view of them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld import checks
from fishworld.envs.signalling.settings import SignallingSettings
from fishworld.envs.signalling.tables import GameTables, tables_for
from fishworld.kernels.compiler import merged
from fishworld.kernels.streams import Record
from fishworld.kernels.vectors import Floats

ALICE, BOB, BETWEEN, OVER = range(4)
"""Whose turn it is. BETWEEN follows Bob's action, until the next conversation is dealt."""

SILENCE = -1
MIN_WEIGHT = 1e-100  # Stands in for zero, so that every belief has an attention.

# A plane is a vector with an entry for each situation. These are the indexes of an instance's.
(
    PRIOR,  # Bob's
    LOG_PRIOR,
    BELIEF,  # Alice's
    LOG_BELIEF,
    WEIGHTS,  # how much each situation matters, as a share of the greatest weight
    UPDATE,  # the maximum-entropy decoding of what Bob has accepted
    LOG_UPDATE,
    VIEW,  # what Bob ends up believing
    LOG_VIEW,
    SPARE,  # scratch space
    SECOND_SPARE,
) = range(N_PLANES := 11)

STATE = np.dtype(
    [
        ("seed", np.uint64),
        ("episodes", np.int64),  # begun since it was seeded
        ("episode_key", np.uint64),
        ("stream", np.uint64),
        ("turn", np.int64),
        ("conversation", np.int64),
        ("round", np.int64),
        ("status", np.int64),  # the solver's, for the last round
        ("situation", np.int64),  # the index of the true one
        ("bias", np.float64),  # from Bob's best action to the one that Alice wishes for
        ("trust", np.float64),  # log-odds
        ("best_choice", np.float64),  # for Bob, if he knew what Alice knows
        ("choice", np.float64),  # Bob's: a value of s, or a column of his utility table
        ("first_loss", np.float64, (2,)),  # each player's, before anything was said
        ("loss", np.float64),  # Alice's, when she was last rewarded
        ("pending_reward", np.float64, (2,)),  # each player's, earned but not yet collected
    ]
)

MESSAGE = np.dtype(
    [("topic", np.int64), ("status", np.int64), ("value", np.float64), ("truth", np.float64)]
)
"""The `value` is what Alice claims of the topic, and the `truth` what she would honestly say."""


class Games(NamedTuple):
    """A whole batch. All but `tables` and `zeros` begin with an axis of instances."""

    tables: GameTables
    states: NDArray[Any]
    planes: Floats
    messages: NDArray[Any]
    mixtures: Floats
    """Each continuous message's coefficients."""
    constraints: Floats
    """Each accepted message as a function that must average to zero; zeros for the others."""
    zeros: Floats
    """Those averages, for the solver."""


class GameView(NamedTuple):
    """One instance's part of `Games`, and the tables that it shares. It copies nothing."""

    rules: Record
    state: Record
    planes: Floats
    messages: NDArray[Any]
    mixtures: Floats
    constraints: Floats
    zeros: Floats
    situations: Floats
    topics: Floats
    utilities: Floats


@merged
def game_at(games: Games, index: int) -> GameView:
    tables = games.tables
    return GameView(
        tables.rules[0],
        games.states[index],
        games.planes[index],
        games.messages[index],
        games.mixtures[index],
        games.constraints[index],
        games.zeros,
        tables.situations,
        tables.topics,
        tables.utilities,
    )


def allocate(settings: SignallingSettings, count: int) -> Games:
    """The arrays for `count` instances, none of which has begun an episode."""
    tables = tables_for(settings)
    n_situations, n_messages = len(tables.situations), settings.n_messages
    mixture_size = settings.n_topics if settings.continuous else 0
    for_planes = N_PLANES * n_situations
    for_messages = n_messages * (n_situations + 2 * mixture_size + 4)
    for_observations = 4 * (n_situations + settings.n_topics)  # Roughly, with the caller's copies.
    n_floats = for_planes + for_messages + for_observations
    checks.fits_in_memory(f"{count:,} games", 8 * count * n_floats)
    states = np.zeros(count, STATE)
    states["turn"] = OVER
    return Games(
        tables=tables,
        states=states,
        planes=np.zeros((count, N_PLANES, n_situations)),
        messages=np.zeros((count, n_messages), MESSAGE),
        mixtures=np.zeros((count, n_messages, mixture_size)),
        constraints=np.zeros((count, n_messages, n_situations)),
        zeros=np.zeros(n_messages),
    )
