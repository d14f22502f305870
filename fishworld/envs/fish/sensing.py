"""How the driver makes a fish's observation, and what fish say of theirs."""

from collections.abc import Callable

import numpy as np

from fishworld.envs.fish.state import Design, State, world_of
from fishworld.envs.talk.channel import hear, prepare, speak
from fishworld.grid import counting
from fishworld.grid.neighbours import (
    COUNTS,
    NOBODY,
    Survey,
    entry_of,
    find_nearby,
    shown_move,
)
from fishworld.grid.observation import MAX_COUNT, N_PLANES, Observation, erase, plane_start
from fishworld.grid.torus import STAY, sensed_side, wrap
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
        # Read once: for all that the compiler knows, a write to the view could change them.
        start, top, left = world.layout[name], fish.row - reach, fish.column - reach
        is_unbroken = 0 <= left <= columns - side  # Mostly, which spares wrapping each column.
        for down in range(side):
            line, first = world.cells[wrap(top + down, rows)], start + down * side
            if is_unbroken:
                for right in range(side):
                    view[np.uint64(first + right)] = line[np.uint64(left + right)][name]
            else:
                for right in range(side):
                    view[np.uint64(first + right)] = line[wrap(left + right, columns)][name]
        show_the_rest(world, fish, view)

    return show_terrain


def _move_shower(design: Design) -> Show:
    may_stay, shows_stay = design.may_stay, design.shows_stay

    @inline
    def show_own_move(world: World, fish: Record, view: Observation) -> None:
        if not (may_stay and fish.last_move == STAY and fish.steps):
            view[np.uint64(plane_start(world.torus, N_PLANES) + fish.last_move)] = 1
        elif shows_stay:
            view[np.uint64(world.layout.stayed)] = 1

    return show_own_move


def looker(design: Design) -> Callable[..., bool]:
    """A compiled function that writes a fish's whole observation over zeros.

    It returns False if the shared planes have stayed empty, which spares erasing them. The search's
    `observe` helps with that, by returning whether it has shown food.
    """
    observe, notice, talks = design.functions.observe, design.functions.notice, design.talks
    show_own_move, show_terrain = _move_shower(design), _terrain_shower(design.terrain)
    notices_all, is_lazy = notice is None, design.erases_lazily

    @inline
    def look(state: State, env: int, fish: Record, around: Survey, view: Observation) -> bool:
        world, has_neighbours = world_of(state, env), around.method == COUNTS
        if around.method == COUNTS:
            counting.copy_square(state.torus, state.sight.counts, fish, view)
        elif state.terms.n_fish > 1:
            for place in range(find_nearby(around, fish)):
                other = world.school[state.sight.nearby[place]]
                move = shown_move(around, fish, other)
                entry = entry_of(state.torus, fish, other, move)  # Before `notice` writes: quicker.
                if move != NOBODY and (notices_all or notice(world, fish, other, view)):  # type: ignore[misc]
                    view[entry] += view[entry] < MAX_COUNT
                    has_neighbours = True
        show_own_move(world, fish, view)
        show_terrain(world, fish, view)
        if talks:
            heard = state.talk.heard[env * state.terms.n_fish + fish.number]  # type: ignore[union-attr]
            copy(heard, view[world.layout.topics :])
        if is_lazy:
            return observe(world, fish, view) | has_neighbours  # type: ignore[no-any-return]
        observe(world, fish, view)
        return True

    return look


def converser(design: Design) -> Callable[[State, int], None]:
    """A compiled function in which the fish that have just acted speak, and then hear."""
    observe, show_own_move = design.functions.observe, _move_shower(design)

    @inline
    def converse(state: State, env: int) -> None:
        world, talk, view = world_of(state, env), state.talk, state.sensed
        assert talk is not None
        present, first = state.roster[env, : world.state.n_stepped], env * state.terms.n_fish
        for number in present:
            prepare(talk, state.torus, first + number, world.school[number])
        for number in present:
            fish = world.school[number]
            erase(state.torus, view, True, False)
            show_own_move(world, fish, view)
            observe(world, fish, view)  # Its belief holds what it senses, by whatever rule.
            speak(talk, state.torus, first + number, fish, as_int(world.state.steps), view)
        hear(talk, state.torus, state.sight, world.state, world.school, present, first)

    return converse
