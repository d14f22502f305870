"""The arrays that hold a batch of games, and one game's view of them."""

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

# Planes: vectors over the situations.
(
    PRIOR,
    LOG_PRIOR,
    BELIEF,  # Alice's
    LOG_BELIEF,
    WEIGHTS,  # over their maximum
    UPDATE,  # the maximum-entropy decoding of what Bob has accepted
    LOG_UPDATE,
    VIEW,  # what Bob ends up believing
    LOG_VIEW,
    SPARE,
    SECOND_SPARE,
) = range(N_PLANES := 11)

STATE = np.dtype(
    [
        ("seed", np.uint64),
        ("episodes", np.int64),
        ("episode_key", np.uint64),
        ("stream", np.uint64),
        ("turn", np.int64),
        ("conversation", np.int64),
        ("round", np.int64),
        ("status", np.int64),
        ("situation", np.int64),
        ("bias", np.float64),
        ("trust", np.float64),  # log-odds
        ("best_choice", np.float64),  # for Bob, if he knew what Alice knows
        ("choice", np.float64),  # Bob's: a value of s, or a column of his utility table
        ("first_loss", np.float64, (2,)),
        ("loss", np.float64),  # Alice's
        ("unpaid", np.float64, (2,)),
    ]
)

MESSAGE = np.dtype(
    [("topic", np.int64), ("status", np.int64), ("value", np.float64), ("truth", np.float64)]
)


class Games(NamedTuple):
    tables: GameTables
    states: NDArray[Any]
    planes: Floats
    messages: NDArray[Any]
    mixtures: Floats
    """Each continuous message's coefficients."""
    constraints: Floats
    """Each accepted message as a function that must average to zero; zeros for the others."""
    zeros: Floats


class GameView(NamedTuple):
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
    tables = tables_for(settings)
    n_situations, n_messages = len(tables.situations), settings.n_messages
    mixture_size = settings.n_topics if settings.continuous else 0
    # The spare planes stand for the observations and rewards that each step hands out.
    floats = (N_PLANES + 4) * n_situations + n_messages * (n_situations + 2 * mixture_size + 4)
    checks.fits_in_memory(f"{count:,} games", 8 * count * (floats + 4 * settings.n_topics))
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
