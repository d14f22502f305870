"""The arrays that hold a batch of worlds. Copying them copies everything, randomness included."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.allocation import Codes, bytes_for_memories, holds_belief, new_memories
from fishworld.baselines.belief import Beliefs
from fishworld.baselines.memory import PolicyStates
from fishworld.checks import fits_in_memory
from fishworld.grid.observation import observation_length
from fishworld.grid.settings import MAX_SIDE, NEIGHBOURS, WorldSettings
from fishworld.grid.torus import Torus

MOVES, PRESENCE, SHUFFLED, HIDDEN = range(len(NEIGHBOURS))
NOBODY = -1

WORLD = np.dtype(
    [
        ("stream", np.uint64),
        ("key", np.uint64),  # All of one episode's randomness branches from it.
        ("steps", np.int32),
        ("food_row", np.int16),
        ("food_column", np.int16),
        ("decoy_row", np.int16),
        ("decoy_column", np.int16),
        # The roster lists the searching fish first, and the others by how lately they finished.
        ("n_searching", np.int16),
        ("n_active", np.int16),  # Due to act: the searching, and any that saw the food at reset.
        ("n_reported", np.int16),  # Took part in the last step or reset.
        ("n_focal_active", np.int16),  # The episode is over at 0.
    ],
    align=True,
)

FISH = np.dtype(
    [
        ("search_time", np.int32),
        ("row", np.uint16),
        ("column", np.uint16),
        ("next_in_cell", np.int16),
        ("last_move", np.uint8),
        ("next_move", np.uint8),
        ("found", np.uint8),
        ("active", np.uint8),
        ("saw_something", np.uint8),  # Its last reported observation holds more than a flag.
    ],
    align=True,
)


class Rules(NamedTuple):
    n_fish: int
    n_focal: int
    n_controlled: int
    """The first fish, whose moves come from outside. The rest have minds."""
    first_decoy: int
    max_steps: int
    neighbours: int
    observe_prob: float
    n_viewers: int
    """How many fish need to see their neighbours."""


class State(NamedTuple):
    rules: Rules
    worlds: NDArray[Any]
    fish: NDArray[Any]
    """[world, fish]"""
    roster: NDArray[np.uint16]
    """[world, place]: the fish's numbers, so that finished fish cost nothing."""
    first_in_cell: NDArray[np.int16]
    """Scratch space, for finding neighbours in a crowd."""
    within_range: NDArray[np.uint8]
    """[axis, MAX_SIDE + offset]: 1 if a fish senses the row or column at that offset."""
    sensed: NDArray[np.uint8]
    """Scratch space, for a scripted fish's observation."""
    memories: PolicyStates


class Timestep(NamedTuple):
    """What a step returns, with one row for each steered fish."""

    observations: NDArray[np.uint8]
    rewards: NDArray[np.float64]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    search_times: NDArray[np.int64]


def new_timestep(n_rows: int, n_entries: int) -> Timestep:
    return Timestep(
        np.zeros((n_rows, n_entries), np.uint8),
        np.zeros(n_rows),
        np.zeros(n_rows, np.bool_),
        np.zeros(n_rows, np.bool_),
        np.zeros(n_rows, np.int64),
    )


def bytes_for_world(settings: WorldSettings, policies: Codes) -> int:
    n_controlled = settings.n_fish - len(policies)
    # A report is held once, copied once for the caller, and bounded twice by a batched space.
    reported = 4 * (observation_length(settings.sensor_range) + 32) * n_controlled
    fish = settings.n_fish * (FISH.itemsize + 2)
    return WORLD.itemsize + fish + reported + bytes_for_memories(settings, policies)


def new_state(
    settings: WorldSettings, n_worlds: int, policies: Codes
) -> tuple[State, Beliefs | None]:
    """Worlds whose last fish follow `policies`, and whose first fish are steered from outside."""
    fits_in_memory(
        f"{n_worlds:,} world(s) of {settings.n_fish:,} fish",
        n_worlds * bytes_for_world(settings, policies),
    )
    n_controlled = settings.n_fish - len(policies)
    rules = Rules(
        n_fish=settings.n_fish,
        n_focal=settings.n_focal,
        n_controlled=n_controlled,
        first_decoy=settings.n_fish - settings.n_decoys,
        max_steps=settings.step_limit,
        neighbours=NEIGHBOURS.index(settings.neighbours),
        observe_prob=settings.observe_prob,
        n_viewers=n_controlled + int(holds_belief(policies).sum()),
    )
    memories, beliefs = new_memories(settings, policies, n_worlds)
    state = State(
        rules,
        worlds=np.zeros(n_worlds, WORLD),
        fish=np.zeros((n_worlds, settings.n_fish), FISH),
        roster=np.zeros((n_worlds, settings.n_fish), np.uint16),
        first_in_cell=np.full(settings.shape, NOBODY, np.int16),
        within_range=_within_range(memories.torus),
        sensed=np.zeros(observation_length(settings.sensor_range), np.uint8),
        memories=memories,
    )
    return state, beliefs


def _within_range(torus: Torus) -> NDArray[np.uint8]:
    sides = np.array([[torus.rows], [torus.columns]])
    shifted = np.arange(-MAX_SIDE, MAX_SIDE) + torus.sensor_range
    return np.array(shifted % sides <= 2 * torus.sensor_range, np.uint8)
