"""One instance of an environment as its rules see it, and the functions that rules can call."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.grid.observation import ALIKE, UNLIKE, Observation
from fishworld.grid.torus import (
    COLUMN_STEP,
    ROW_STEP,
    Torus,
    is_sensed,
    sensed_index,
    shortest_way,
    wrap,
)
from fishworld.kernels.compiler import as_int, inline
from fishworld.kernels.streams import Key, Record, below, branch, draw, uniform

WORLD_FIELDS = {
    "episodes": np.uint64,  # The stream that gives each episode its key.
    "key": np.uint64,  # All of one episode's randomness branches from it.
    "stream": np.uint64,  # For the rules to draw from.
    "steps": np.int32,
    # The next three count fish from the start of the roster, which `envs/fish/driver.py` explains.
    "n_decided": np.int16,  # Have chosen their next action.
    "n_active": np.int16,  # Will take the next step.
    "n_stepped": np.int16,  # Took part in the last step or reset.
    "n_awaited": np.int16,  # Awaited fish that are still active. The episode is over at 0.
}
"""What the driver keeps for each instance."""
FISH_FIELDS = {
    "reward": np.float64,
    "steps": np.int32,  # In a search, its search time.
    "number": np.uint16,
    "next_in_cell": np.int16,  # Scratch space for `neighbours`.
    "last_move": np.uint8,  # As its neighbours see it.
    "hidden": np.uint8,
    "finished": np.uint8,
    "active": np.uint8,
    "saw_something": np.uint8,  # The planes of its last observation may hold more than zeros.
    "next_move": np.uint8,  # What a scripted fish has chosen.
}
"""What it keeps for each fish, besides a row and a column."""
WORD_FIELDS = dict.fromkeys(("word", "voice", "next_word", "next_voice"), np.uint8)
"""A fish has these too, if its action is more than a move."""

School = NDArray[Any]
"""The records of one instance's fish, in the order of their numbers."""
Numbers = NDArray[np.uint16]
"""The numbers of some of a school's fish."""

FOOD_KEY, LANDMARK_KEY, POSITION_KEY, POLICY_KEY, NOISE_KEY, CHANNEL_KEY, RULES_KEY = range(7)
"""The branches of an episode's key. Each use has its own, so that none disturbs another."""


class World(NamedTuple):
    """What every rule is given first. A place is whatever has a `row` and a `column`."""

    torus: Torus
    """Its `rows`, `columns` and `sensor_range`."""
    settings: Record
    """The settings that are numbers or choices."""
    layout: Record
    """Where each part of an observation starts."""
    state: Record
    """The instance's `steps`, and its declared fields."""
    school: School
    """[fish]: `number`, `row`, `column`, `last_move`, `steps`, `finished`, `hidden`, and more."""
    foods: NDArray[Any]
    """[food]: places, which are `by_hand` if the options of `reset` gave them."""
    landmarks: NDArray[Any]
    """[landmark]: more places, in the order in which the environment names them."""
    cells: NDArray[Any]
    """[row, column]: the terrain, and the declared fields of a cell."""
    usual_search: bool
    """Whether a fish is known to finish just when it senses the food."""


@inline
def next_episode_key(state: Record) -> Key:
    """Draw the key of an instance's next episode from its stream of `episodes`."""
    state.stream = state.episodes
    key = draw(state)
    state.episodes = state.stream
    return key


@inline
def policy_stream(state: Record, number: int) -> Key:
    """The randomness of a fish's policy in this episode, whoever runs that policy."""
    return branch(branch(state.key, POLICY_KEY), number)


@inline
def random_below(owner: Record, count: int) -> int:
    """A whole number from 0 to `count - 1`, from the stream of `world.state` or of a fish."""
    return below(draw(owner), count)


@inline
def random_share(owner: Record) -> float:
    """A number from 0 up to 1, from the stream of `world.state` or of a fish."""
    return uniform(draw(owner))


@inline
def put(world: World, place: Record, cell: int) -> None:
    """Put a place on a cell, counted row by row."""
    place.row, place.column = divmod(cell, world.torus.columns)


@inline
def respawn(world: World, place: Record, count: int) -> None:
    """Put a food or a landmark on the random cell number `count` of this episode.

    That sequence of cells is the same whatever the fish do, so two policies that are compared on
    one seed meet the same food.
    """
    bits = branch(branch(world.state.key, FOOD_KEY), as_int(count))
    put(world, place, below(bits, world.torus.rows * world.torus.columns))


@inline
def blend_rewards(world: World, own: float, mean: float) -> float:
    """The usual rule `share`: go `shared_reward` of the way from a fish's reward to the mean."""
    return own + world.settings.shared_reward * (mean - own)  # type: ignore[no-any-return]


@inline
def ahead(world: World, place: Record, move: int) -> tuple[int, int]:
    """The row and column that a move leads to."""
    index = np.uint64(move)  # So that a negative move is out of bounds.
    row = wrap(place.row + ROW_STEP[index], world.torus.rows)
    column = wrap(place.column + COLUMN_STEP[index], world.torus.columns)
    return row, column


@inline
def offset_to(fish: Record, place: Record) -> tuple[int, int]:
    """How far down and right of a fish a place lies, give or take a lap."""
    return as_int(place.row) - fish.row, as_int(place.column) - fish.column


@inline
def way_to(world: World, start: Record, place: Record) -> tuple[int, int]:
    """How far down and right of `start` a place lies, the short way round."""
    down, right = offset_to(start, place)
    return shortest_way(world.torus, down, right)


@inline
def senses(world: World, fish: Record, place: Record) -> bool:
    """Whether a place is in a fish's square."""
    down, right = offset_to(fish, place)
    return is_sensed(world.torus, down, right)


@inline
def show(
    world: World, fish: Record, place: Record, view: Observation, plane: int, value: int
) -> bool:
    """If the fish senses a place, write a value on its cell of the plane that starts at `plane`."""
    down, right = offset_to(fish, place)
    is_in_view = is_sensed(world.torus, down, right)
    if is_in_view:
        view[np.uint64(plane + sensed_index(world.torus, down, right))] = value
    return is_in_view


@inline
def show_tag(world: World, fish: Record, other: Record, view: Observation, is_alike: bool) -> None:
    """Tag a neighbour that the fish notices. A cell of the plane `TAGS` keeps its highest tag."""
    down, right = offset_to(fish, other)
    cell = np.uint64(world.layout.tags + sensed_index(world.torus, down, right))
    view[cell] = max(view[cell], ALIKE if is_alike else UNLIKE)
