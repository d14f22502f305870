"""The arrays that hold a batch of worlds. Copying them copies everything, randomness included."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.allocation import bytes_for_memories, new_memories, torus_of
from fishworld.baselines.belief import Beliefs
from fishworld.baselines.memory import PolicyStates
from fishworld.baselines.scripted import SCRIPTS, TALKERS, Codes
from fishworld.checks import fits_in_memory
from fishworld.envs.search.settings import SearchSettings, SearchTalkSettings
from fishworld.grid.fish import FISH_FIELDS, WORLD_FIELDS
from fishworld.grid.neighbours import Sight, new_sight
from fishworld.grid.observation import observation_length
from fishworld.grid.talk import Talk, new_talk
from fishworld.grid.torus import Torus
from fishworld.kernels.compiler import compile_in

WORLD = np.dtype(
    [
        *WORLD_FIELDS,
        ("food_row", np.int16),
        ("food_column", np.int16),
        ("decoy_row", np.int16),
        ("decoy_column", np.int16),
        # Each of these three counts the first fish of the roster.
        ("n_decided", np.int16),  # Have chosen their next move.
        ("n_active", np.int16),  # Will take the next step.
        ("n_stepped", np.int16),  # Took part in the last step or reset.
        ("n_awaited", np.int16),  # Awaited fish that are still active. The episode is over at 0.
    ],
    align=True,
)

FISH = np.dtype(
    [
        *FISH_FIELDS,
        ("found", np.uint8),
        ("active", np.uint8),
        ("search_time", np.int32),
        ("choice", np.int32),  # A scripted fish's next action.
        ("saw_something", np.uint8),  # Its last observation holds more than a flag.
    ],
    align=True,
)


class Rules(NamedTuple):
    torus: Torus
    n_fish: int
    n_awaited: int
    """The episode lasts until this many of the first fish have finished."""
    n_controlled: int
    """The first fish, whose moves come from outside. The rest are scripted."""
    first_decoy: int
    max_steps: int
    shared_reward: float
    last_word: bool


class _LoneRules(Rules):
    """For one controlled fish, whose kernels then have no loops over a school."""


compile_in(_LoneRules, n_fish=1, n_awaited=1, n_controlled=1, first_decoy=1)


class State(NamedTuple):
    rules: Rules
    worlds: NDArray[Any]
    fish: NDArray[Any]
    """[env, fish]"""
    roster: NDArray[np.uint16]
    """[env, place]: the fish's numbers, active ones first, so that the rest cost nothing."""
    sight: Sight
    sensed: NDArray[np.uint8]
    """Scratch space, for a scripted fish's observation."""
    memories: PolicyStates
    talk: Talk | None


def new_state(
    settings: SearchSettings, n_worlds: int, policies: Codes
) -> tuple[State, Beliefs | None]:
    """Worlds whose last fish follow `policies`, and whose first fish are moved from outside."""
    talking = settings if isinstance(settings, SearchTalkSettings) else None
    torus, scripts = torus_of(settings), TALKERS if talking else SCRIPTS
    n_fish, n_controlled = settings.n_fish, settings.n_fish - len(policies)
    n_entries = observation_length(torus.sensor_range) + (
        talking.n_message_entries if talking else 0
    )
    # A timestep is held once, copied once for the caller, and bounded twice by a batched space.
    n_bytes = WORLD.itemsize + n_fish * (FISH.itemsize + 2) + 4 * (n_entries + 32) * n_controlled
    n_bytes += bytes_for_memories(settings, policies, scripts)
    n_bytes += talking.bytes_for_talk if talking else 0
    fits_in_memory(f"{n_worlds:,} world(s) of {n_fish:,} fish", n_worlds * n_bytes)
    rules = (_LoneRules if n_fish == n_controlled == 1 and not talking else Rules)(
        torus,
        n_fish,
        n_awaited=n_fish if settings.shared_reward else settings.n_focal,
        n_controlled=n_controlled,
        first_decoy=n_fish - settings.n_decoys,
        max_steps=settings.step_limit,
        shared_reward=settings.shared_reward,
        last_word=talking is not None and talking.last_word,
    )
    memories, beliefs = new_memories(settings, policies, n_worlds, scripts)
    state = State(
        rules,
        worlds=np.zeros(n_worlds, WORLD),
        fish=np.zeros((n_worlds, n_fish), FISH),
        roster=np.zeros((n_worlds, n_fish), np.uint16),
        sight=new_sight(settings),
        sensed=np.zeros(n_entries, np.uint8),
        memories=memories,
        talk=new_talk(talking, torus, n_worlds) if talking else None,
    )
    return state, beliefs
