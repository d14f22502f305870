"""One world as its rules see it, and the words that rules are written in."""

import functools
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
from fishworld.kernels.compiler import as_int, helper, inline
from fishworld.kernels.streams import Key, Record, below, branch, draw, uniform

WORLD_FIELDS = {
    "episodes": np.uint64,  # The stream that gives each episode its key.
    "key": np.uint64,  # All of one episode's randomness branches from it.
    "stream": np.uint64,  # For the rules to draw from.
    "steps": np.int32,
    # Each of these three counts the first fish of the roster.
    "n_decided": np.int16,  # Have chosen their next action.
    "n_active": np.int16,  # Will take the next step.
    "n_stepped": np.int16,  # Took part in the last step or reset.
    "n_awaited": np.int16,  # Awaited fish that are still active. The episode is over at 0.
}
FISH_FIELDS = {  # And a row and a column.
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
WORD_FIELDS = dict.fromkeys(("word", "voice", "next_word", "next_voice"), np.uint8)
"""A fish has these too, if its action is more than a move."""

School = NDArray[Any]
"""The records of one world's fish, in the order of their numbers."""
Numbers = NDArray[np.uint16]
"""Some of a school's fish."""

FOOD_KEY, LANDMARK_KEY, POSITION_KEY, POLICY_KEY, NOISE_KEY, CHANNEL_KEY, RULES_KEY = range(7)
"""The branches of an episode's key."""


class World(NamedTuple):
    """What every rule is given first. A place is whatever has a `row` and a `column`."""

    torus: Torus
    """Its `rows`, `columns` and `sensor_range`."""
    settings: Record
    """The settings that are numbers or choices."""
    layout: Record
    """Where each part of an observation starts."""
    state: Record
    """The world's `steps`, and its declared fields."""
    school: School
    """[fish]: `number`, `row`, `column`, `last_move`, `steps`, `finished`, `hidden`, and more."""
    foods: NDArray[Any]
    """[food]: places, which are `by_hand` if the options of `reset` gave them."""
    landmarks: NDArray[Any]
    """[landmark]: more places, in the order in which the world names them."""
    cells: NDArray[Any]
    """[row, column]: the terrain, and the declared fields of a cell."""
    usual_search: bool
    """Whether a fish is known to finish just when it senses the food."""


# These index with what a user's rule gives them.
_checked = functools.partial(helper, forceinline=True, boundscheck=True)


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


@_checked
def ahead(world: World, place: Record, move: int) -> tuple[int, int]:
    """The row and column that a move leads to."""
    row, column = place.row + ROW_STEP[move], place.column + COLUMN_STEP[move]
    return wrap(row, world.torus.rows), wrap(column, world.torus.columns)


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


@_checked
def show(
    world: World, fish: Record, place: Record, view: Observation, plane: int, value: int
) -> bool:
    """If the fish senses a place, write a value on its cell of the plane that starts at `plane`."""
    down, right = offset_to(fish, place)
    is_in_view = is_sensed(world.torus, down, right)
    if is_in_view:
        view[plane + sensed_index(world.torus, down, right)] = value
    return is_in_view


@_checked
def show_tag(world: World, fish: Record, other: Record, view: Observation, is_alike: bool) -> None:
    """Tag a neighbour that the fish notices. A cell of the plane `TAGS` keeps its highest tag."""
    down, right = offset_to(fish, other)
    cell = np.uint64(world.layout.tags + sensed_index(world.torus, down, right))
    view[cell] = max(view[cell], ALIKE if is_alike else UNLIKE)
