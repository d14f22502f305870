"""The arrays that hold a batch of worlds. Copying them copies everything, randomness included."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.allocation import bytes_for_memories, new_memories, torus_of
from fishworld.baselines.belief import Beliefs
from fishworld.baselines.foragers import FORAGERS, TALKING_FORAGERS, check_voices
from fishworld.baselines.memory import PolicyStates
from fishworld.baselines.scripted import Codes
from fishworld.checks import fits_in_memory
from fishworld.envs.forage.settings import ForageSettings, ForageTalkSettings
from fishworld.grid.fish import FISH_FIELDS, WORLD_FIELDS, Numbers
from fishworld.grid.neighbours import Sight, new_sight
from fishworld.grid.observation import observation_length
from fishworld.grid.splashes import N_FORAGING_ENTRIES
from fishworld.grid.talk import Talk, new_talk
from fishworld.grid.torus import Torus

WORLD = np.dtype(
    [
        *WORLD_FIELDS,
        ("n_patches", np.int32),  # So far in this episode.
        ("portions_left", np.float64),
        ("mean_meal", np.float64),  # Of all fish, at the last step.
        ("food_row", np.int16),
        ("food_column", np.int16),
        ("n_decided", np.int16),  # The first scripted fish, which have chosen their next move.
        ("new_patch", np.uint8),  # It appeared at the last step or reset.
        ("splashed", np.uint8),
        ("running", np.uint8),
        ("stepped", np.uint8),  # It took part in the batch's last step or reset.
    ],
    align=True,
)

FISH = np.dtype(
    [
        *FISH_FIELDS,
        ("next_move", np.uint8),
        ("choice", np.int32),  # A scripted fish's next action.
        ("meal", np.float64),  # The portions that it ate at the last step.
        ("eaten", np.float64),
        ("score", np.float64),  # The sum of its rewards.
    ],
    align=True,
)


class Rules(NamedTuple):
    torus: Torus
    n_fish: int
    n_controlled: int
    """The first fish, whose moves come from outside. The rest are scripted."""
    max_steps: int
    portions: float
    shared_reward: float


class State(NamedTuple):
    rules: Rules
    worlds: NDArray[Any]
    fish: NDArray[Any]
    """[env, fish]"""
    everyone: Numbers
    sight: Sight
    sensed: NDArray[np.uint8]
    """Scratch space, for a scripted fish's observation."""
    memories: PolicyStates
    talk: Talk | None


def new_state(
    settings: ForageSettings, n_worlds: int, policies: Codes
) -> tuple[State, Beliefs | None]:
    """Worlds whose last fish follow `policies`, and whose first fish are moved from outside."""
    talking = settings if isinstance(settings, ForageTalkSettings) else None
    torus, scripts = torus_of(settings), TALKING_FORAGERS if talking else FORAGERS
    n_fish, n_controlled = settings.n_fish, settings.n_fish - len(policies)
    n_entries = observation_length(settings.sensor_range) + N_FORAGING_ENTRIES
    n_bytes = (
        WORLD.itemsize + n_fish * FISH.itemsize + bytes_for_memories(settings, policies, scripts)
    )
    if talking:
        check_voices(policies, talking)
        n_entries, n_bytes = n_entries + talking.n_message_entries, n_bytes + talking.bytes_for_talk
    # A timestep is held once, copied once for the caller, and bounded twice by a batched space.
    n_bytes += 4 * (n_entries + 32) * n_controlled
    fits_in_memory(f"{n_worlds:,} world(s) of {n_fish:,} fish", n_worlds * n_bytes)
    rules = Rules(
        torus,
        n_fish,
        n_controlled,
        settings.step_limit,
        settings.portions,
        settings.shared_reward,
    )
    memories, beliefs = new_memories(settings, policies, n_worlds, scripts)
    state = State(
        rules,
        worlds=np.zeros(n_worlds, WORLD),
        fish=np.zeros((n_worlds, n_fish), FISH),
        everyone=np.arange(n_fish, dtype=np.uint16),
        sight=new_sight(settings),
        sensed=np.zeros(n_entries, np.uint8),
        memories=memories,
        talk=new_talk(talking, torus, n_worlds) if talking else None,
    )
    return state, beliefs
