"""How the driver makes a fish's observation, and what fish say of theirs."""

from collections.abc import Callable

import numpy as np

from fishworld.envs.fish.state import State, world_of
from fishworld.grid import counting
from fishworld.grid.neighbours import (
    COUNTS,
    NOBODY,
    Survey,
    find_nearby,
    show_neighbour,
    shown_move,
)
from fishworld.grid.observation import N_PLANES, Observation, erase, plane_start
from fishworld.grid.rules import Functions
from fishworld.grid.talk import hear, prepare, speak
from fishworld.grid.torus import NO_MOVE, sensed_side, wrap
from fishworld.grid.world import World
from fishworld.kernels.compiler import as_int, inline
from fishworld.kernels.streams import Record
from fishworld.kernels.vectors import copy

Show = Callable[[World, Record, Observation], None]


@inline
def _show_nothing(world: World, fish: Record, view: Observation) -> None:
    pass


def _terrain_shower(names: tuple[str, ...]) -> Show:
    if not names:
        return _show_nothing
    name, show_the_rest = names[0], _terrain_shower(names[1:])

    @inline
    def show_terrain(world: World, fish: Record, view: Observation) -> None:
        (rows, columns, reach), side = world.torus, sensed_side(world.torus)
        start = world.layout[name]
        for right in range(side):
            column = wrap(fish.column - reach + right, columns)
            for down in range(side):
                cell = world.cells[wrap(fish.row - reach + down, rows), column]
                view[np.uint64(start + down * side + right)] = cell[name]
        show_the_rest(world, fish, view)

    return show_terrain


@inline
def _show_own_move(state: State, fish: Record, view: Observation) -> None:
    if fish.last_move != NO_MOVE or not fish.steps:
        view[np.uint64(plane_start(state.torus, N_PLANES) + fish.last_move)] = 1
    elif state.terms.stayed:
        view[np.uint64(state.terms.stayed)] = 1


def looker(functions: Functions, terrain: tuple[str, ...], talks: bool) -> Callable[..., None]:
    """A compiled function that writes a fish's whole observation over zeros."""
    observe, notice, show_terrain = functions.observe, functions.notice, _terrain_shower(terrain)
    notices_all = notice is None

    @inline
    def look(state: State, env: int, fish: Record, around: Survey, view: Observation) -> None:
        world = world_of(state, env)
        if around.method == COUNTS:
            counting.copy_square(state.torus, state.sight.counts, fish, view)
        else:
            for place in range(find_nearby(around, fish)):
                other = world.school[state.sight.nearby[place]]
                move = shown_move(around, fish, other)
                if move != NOBODY and (notices_all or notice(world, fish, other, view)):  # type: ignore[misc]
                    show_neighbour(state.torus, fish, other, move, view)
        _show_own_move(state, fish, view)
        show_terrain(world, fish, view)
        if talks:
            heard = state.talk.heard[env * state.terms.n_fish + fish.number]  # type: ignore[union-attr]
            copy(heard, view[world.layout.topics :])
        observe(world, fish, view)

    return look


def converser(functions: Functions) -> Callable[[State, int], None]:
    """A compiled function in which the fish that have just acted speak, and then hear."""
    observe = functions.observe

    @inline
    def converse(state: State, env: int) -> None:
        world, talk, view = world_of(state, env), state.talk, state.sensed
        assert talk is not None
        present, first = state.roster[env, : world.state.n_stepped], env * state.terms.n_fish
        for number in present:
            prepare(talk, state.torus, first + number, world.school[number])
        for number in present:
            fish = world.school[number]
            erase(state.torus, view)
            _show_own_move(state, fish, view)
            observe(world, fish, view)  # Its belief holds what it senses, by whatever rule.
            speak(talk, state.torus, first + number, fish, as_int(world.state.steps), view)
        hear(talk, state.torus, state.sight, world.state, world.school, present, first)

    return converse
