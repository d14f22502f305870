"""The kernels that Python calls: they run `world`'s rules over a batch, and fill a report."""

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.belief import Beliefs
from fishworld.envs.search.rules import Layout, advance, begin, policy_stream
from fishworld.grid.neighbours import clear_cell_lists, is_crowded, list_by_cell, observe
from fishworld.envs.search.state import State, Timestep
from fishworld.grid.observation import N_FLAGS, Observation
from fishworld.grid.torus import N_MOVES
from fishworld.kernels.compiler import as_int, inline, kernel
from fishworld.kernels.streams import Record

Mask = NDArray[np.bool_]
Actions = NDArray[np.int64]

REFUSE, RESTART, SKIP = range(3)
"""What a step does with a world whose episode is over."""
REFUSED = -1
MOVE_REWARD = -1.0


@inline
def _erase(view: Observation, fish: Record) -> None:
    if fish.saw_something:
        view[:] = 0
    for flag in range(N_FLAGS):
        view[np.uint64(len(view) - N_FLAGS + flag)] = 0


@inline
def _report(state: State, world: int, out: Timestep, n_stale: int) -> int:
    """Write the rows of the steered fish that took part. Returns how many of them finished.

    The rows of the roster's first `n_stale` fish hold the last step, and the rest hold zeros.
    Memory is the bottleneck, so only what changes is written.
    """
    rules, scene = state.rules, state.worlds[world]
    listed = rules.n_controlled > 1 and is_crowded(state, world)
    if listed:
        list_by_cell(state, world)
    n_reported, n_finished = as_int(scene.n_reported), 0
    for place in range(max(n_reported, n_stale)):
        number = as_int(state.roster[world, place])
        if number >= rules.n_controlled:
            continue
        fish, row = state.fish[world, number], np.uint64(world * rules.n_controlled + number)
        view, took_part = out.observations[row], place < n_reported
        if n_stale:
            _erase(view, fish)
        if took_part:
            fish.saw_something = observe(state, world, number, listed, view)
            out.search_times[row] = fish.search_time
        if not (n_stale and fish.active and fish.search_time > 1):
            out.rewards[row] = MOVE_REWARD if took_part and fish.search_time else 0.0
        if not (fish.active and fish.search_time):
            finished = took_part and not fish.active
            out.terminated[row] = finished and fish.found
            out.truncated[row] = finished and not fish.found
            n_finished += finished
    if listed:
        clear_cell_lists(state, world)
    return n_finished


@inline
def _any_bad_action(state: State, actions: Actions) -> bool:
    every_bit = 0
    for row in range(len(actions)):
        every_bit |= actions[row]
    if 0 <= every_bit < N_MOVES:
        return False
    for row in range(len(actions)):
        world, number = divmod(row, state.rules.n_controlled)
        is_active = state.worlds[world].n_focal_active and state.fish[world, number].active
        if is_active and not 0 <= actions[row] < N_MOVES:
            return True
    return False


@kernel
def step_worlds(
    state: State,
    beliefs: Beliefs | None,
    actions: Actions,
    out: Timestep,
    when_over: int,
    reused: bool,
) -> int:
    """Step every world. `report` holds zeros or, if `reused`, what the last call wrote.

    Returns how many steered fish finished, or REFUSED with nothing changed.
    """
    if _any_bad_action(state, actions):
        return REFUSED
    if when_over == REFUSE:
        for world in range(len(state.worlds)):
            if not state.worlds[world].n_focal_active:
                return REFUSED
    n_finished = 0
    for world in range(len(state.worlds)):
        n_stale = as_int(state.worlds[world].n_reported) if reused else 0
        if state.worlds[world].n_focal_active:
            advance(state, beliefs, world, actions)
        elif when_over == RESTART:
            begin(state, world, actions[:0])
        else:
            state.worlds[world].n_reported = 0
        n_finished += _report(state, world, out, n_stale)
    return n_finished


@kernel
def begin_worlds(state: State, mask: Mask, layout: Layout) -> None:
    for world in range(len(state.worlds)):
        if mask[world]:
            begin(state, world, layout)


@kernel
def report_worlds(state: State, mask: Mask, out: Timestep) -> None:
    """Write the `mask` worlds' rows again, as their last step or reset left them."""
    for world in range(len(state.worlds)):
        if mask[world]:
            for row in range(
                world * state.rules.n_controlled, (world + 1) * state.rules.n_controlled
            ):
                out.observations[row, :] = out.rewards[row] = 0
                out.terminated[row] = out.truncated[row] = False
            _report(state, world, out, 0)


@kernel
def fill_policy_streams(state: State, streams: NDArray[np.uint64]) -> None:
    """The stream that each steered fish would have had as a scripted one."""
    for world in range(len(state.worlds)):
        for number in range(state.rules.n_controlled):
            streams[world, number] = policy_stream(state.worlds[world].key, number)


@kernel
def play_out(
    state: State,
    beliefs: Beliefs | None,
    streams: NDArray[np.uint64],
    search_times: NDArray[np.int64],
    found: Mask,
) -> None:
    """Run one wholly scripted world after another to its end, recording the focal fish."""
    for episode in range(len(streams)):
        nothing = search_times[episode, :0]
        state.worlds[0].stream = streams[episode]
        begin(state, 0, nothing)
        while state.worlds[0].n_focal_active:
            advance(state, beliefs, 0, nothing)
        for number in range(state.rules.n_focal):
            search_times[episode, number] = state.fish[0, number].search_time
            found[episode, number] = state.fish[0, number].found
