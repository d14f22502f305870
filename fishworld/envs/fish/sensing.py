"""How a fish's observation is put together, and how fish speak of what they have observed.

`driver.py` explains how these functions are made for each `Design`.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from fishworld.envs.fish.guards import place_check, places_check
from fishworld.envs.fish.state import Design, State, world_of
from fishworld.grid import counting
from fishworld.grid.neighbours import (
    COUNTS,
    NOBODY,
    Survey,
    end_survey,
    entry_of,
    find_nearby,
    shown_move,
    survey,
)
from fishworld.grid.observation import MAX_COUNT, N_PLANES, Observation, erase, plane_start
from fishworld.grid.torus import STAY, sensed_side, wrap
from fishworld.grid.world import World
from fishworld.kernels.compiler import inline
from fishworld.kernels.streams import Record

Show = Callable[[World, Record, Observation], None]
"""Writes one part of a fish's observation."""


@inline
def _show_nothing(world: World, fish: Record, view: Observation) -> None:
    pass


def _make_show_terrain(names: tuple[str, ...]) -> Show:
    """The compiled function that copies the sensed square of each of these fields of the cells."""
    if not names:
        return _show_nothing
    # Compiled code needs a field's name as a constant, so each name gets a function of its own.
    name = names[0]
    show_the_rest = _make_show_terrain(names[1:])

    @inline
    def show_terrain(world: World, fish: Record, view: Observation) -> None:
        rows, columns, sensor_range = world.torus
        side = sensed_side(world.torus)
        # Read once: for all that the compiler knows, a write to the view could change them.
        start = world.layout[name]
        top = fish.row - sensor_range
        left = fish.column - sensor_range
        is_unbroken = 0 <= left <= columns - side  # Mostly, which spares wrapping each column.
        for down in range(side):
            line = world.cells[wrap(top + down, rows)]
            first = start + down * side
            if is_unbroken:
                for right in range(side):
                    view[np.uint64(first + right)] = line[np.uint64(left + right)][name]
            else:
                for right in range(side):
                    view[np.uint64(first + right)] = line[wrap(left + right, columns)][name]
        show_the_rest(world, fish, view)

    return show_terrain


@functools.cache
def _make_show_own_move(may_stay: bool, shows_stay: bool) -> Show:
    """The compiled function that flags a fish's last move, or that it has stayed."""

    @inline
    def show_own_move(world: World, fish: Record, view: Observation) -> None:
        has_stayed = may_stay and fish.last_move == STAY and fish.steps > 0
        if not has_stayed:
            view[np.uint64(plane_start(world.torus, N_PLANES) + fish.last_move)] = 1
        elif shows_stay:
            view[np.uint64(world.layout.stayed)] = 1

    return show_own_move


@functools.cache
def make_look(design: Design) -> Callable[[State, int, Record, Survey, Observation], bool]:
    """The compiled function that writes a fish's whole observation over zeros.

    Where the design `erases_lazily`, it returns False if the planes of food and neighbours have
    stayed empty, so that they need not be erased before the next observation.
    """
    observe = design.functions.observe
    notice: Any = design.functions.notice
    notices_all = notice is None
    show_own_move = _make_show_own_move(design.may_stay, design.shows_stay)
    show_terrain = _make_show_terrain(design.terrain)
    show_messages: Any = design.channel and design.channel.show
    has_channel = design.channel is not None
    erases_lazily = design.erases_lazily
    # Positions are used as indexes here, and an earlier call of a rule may have spoilt them.
    check_place = place_check(design, "notice", "observe")

    @inline
    def look(state: State, env: int, fish: Record, around: Survey, view: Observation) -> bool:
        world = world_of(state, env)
        check_place(world, fish)
        has_neighbours = around.method == COUNTS
        if around.method == COUNTS:
            counting.copy_square(state.torus, state.sight.counts, fish, view)
        elif state.terms.n_fish > 1:
            for place in range(find_nearby(around, fish)):
                other = world.school[state.sight.nearby[place]]
                check_place(world, other)
                move = shown_move(around, fish, other)
                entry = entry_of(state.torus, fish, other, move)  # Before `notice` writes: quicker.
                if move != NOBODY and (notices_all or notice(world, fish, other, view)):
                    view[entry] += view[entry] < MAX_COUNT
                    has_neighbours = True
                check_place(world, fish)
        show_own_move(world, fish, view)
        show_terrain(world, fish, view)
        if has_channel:
            show_messages(state.channel, env, world, fish, view)
        if erases_lazily:
            return observe(world, fish, view) | has_neighbours  # type: ignore[no-any-return]
        observe(world, fish, view)
        return True

    return look


@functools.cache
def make_converse(design: Design) -> Any:
    """The compiled function in which the fish that have just acted speak, and then hear.

    A fish speaks of what its observation shows it, by whatever rules. None without a channel.
    """
    if design.channel is None:
        return None
    prepare = design.channel.prepare
    speak = design.channel.speak
    deliver = design.channel.deliver
    observe = design.functions.observe
    look = make_look(design)
    show_own_move = _make_show_own_move(design.may_stay, design.shows_stay)
    check_places = places_check(design, "notice", "observe")
    # Only a variant's own rules can make the food depend on the rest of the observation.
    needs_whole_view = not design.erases_lazily

    @inline
    def converse(state: State, env: int) -> None:
        world = world_of(state, env)
        view = state.sensed
        present = state.roster[env, : world.state.n_stepped]
        for number in present:
            prepare(state.channel, env, world, world.school[number])
        around = survey(
            state.torus, state.sight, world.state, world.school, present, len(present), True
        )
        for number in present:
            fish = world.school[number]
            erase(state.torus, view, True, needs_whole_view)
            if needs_whole_view:
                look(state, env, fish, around, view)
            else:
                show_own_move(world, fish, view)
                observe(world, fish, view)
            speak(state.channel, env, world, fish, view)
        check_places(world)
        deliver(state.channel, env, around)
        end_survey(around)

    return converse
