"""The kernels that Python calls: they apply the rules to a batch, and fill a `Timestep`."""

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.belief import Beliefs
from fishworld.baselines.decide import decide
from fishworld.baselines.memory import memory_of
from fishworld.envs.search.rules import converse, is_done, observe, reset, reward, step
from fishworld.envs.search.state import State
from fishworld.grid.fish import policy_stream
from fishworld.grid.neighbours import end_survey, survey
from fishworld.grid.observation import erase
from fishworld.grid.scenes import Layout
from fishworld.grid.talk import (
    Actions,
    Talk,
    action_width,
    hear,
    intend,
    intend_choice,
    is_bad_action,
    prepare,
    show_messages,
)
from fishworld.grid.torus import N_MOVES
from fishworld.kernels.compiler import as_int, helper, inline, kernel
from fishworld.kernels.streams import draw
from fishworld.protocols import REFUSE, REFUSED, RESTART, Mask, Timestep


@inline
def _memory_row(state: State, env: int, number: int) -> np.uint64:
    rules = state.rules
    return np.uint64(env * (rules.n_fish - rules.n_controlled) + number - rules.n_controlled)


@inline
def _converse(state: State, talk: Talk | None, env: int) -> None:
    if talk is not None:
        rules, world, school = state.rules, state.worlds[env], state.fish[env]
        present, first = state.roster[env, : world.n_stepped], env * rules.n_fish
        for number in present:
            prepare(talk, rules.torus, first + number, as_int(school[number].last_move))
        for number in present:
            converse(rules, world, school[number], talk, first + number)
        hear(talk, rules.torus, state.sight, world, school, present, first)


@helper
def _reset(state: State, env: int, layout: Layout) -> None:
    rules, world = state.rules, state.worlds[env]
    world.key, world.steps, world.n_decided = draw(world), 0, 0
    world.n_active = world.n_stepped = rules.n_fish
    world.n_awaited = rules.n_awaited
    reset(rules, world, state.fish[env], layout)
    for number in range(rules.n_fish):
        state.roster[env, number], state.fish[env, number].active = number, True
        if number >= rules.n_controlled:
            record = state.memories.records[_memory_row(state, env, number)]
            record.stream = policy_stream(world, number)
    _converse(state, state.talk, env)


@inline
def _decide(state: State, beliefs: Beliefs | None, env: int, budget: int) -> int:
    """Let scripted fish choose their moves, up to `budget` of them. Returns what is left of it."""
    rules, world = state.rules, state.worlds[env]
    start, stop = as_int(world.n_decided), min(as_int(world.n_active), world.n_decided + budget)
    if start == stop:
        return budget
    n_viewers = 0 if beliefs is None else rules.n_fish - rules.n_controlled
    present = state.roster[env, : np.uint16(world.n_stepped)]
    around = survey(rules.torus, state.sight, world, state.fish[env], present, n_viewers)
    for place in range(start, stop):
        number = as_int(state.roster[env, np.uint64(place)])
        fish = state.fish[env, number]
        if number >= rules.n_controlled and not fish.found:
            memory = memory_of(state.memories, _memory_row(state, env, number))
            if beliefs is not None and memory.record.observes:
                erase(rules.torus, state.sensed)
                observe(rules, world, fish, around, state.sensed)
                show_messages(state.talk, env * rules.n_fish + number, state.sensed, True)
            fish.choice = decide(memory, beliefs, as_int(fish.last_move), state.sensed)
    end_survey(around)
    world.n_decided = stop
    return budget - (stop - start)


@inline
def _step(state: State, env: int, actions: Actions) -> None:
    """All fish have chosen from the same instant, and now move."""
    rules, world, roster = state.rules, state.worlds[env], state.roster[env]
    world.steps, world.n_stepped, world.n_decided = world.steps + 1, world.n_active, 0
    # Backwards, because a fish that finishes swaps places with the last active one.
    for place in range(min(world.n_active, rules.n_fish) - 1, -1, -1):
        number = as_int(roster[np.uint64(place)])
        fish, who = state.fish[env, number], env * rules.n_fish + number
        if number < rules.n_controlled:
            move = intend(state.talk, who, actions, env * rules.n_controlled + number)
        else:
            move = intend_choice(state.talk, who, as_int(fish.choice))
        step(rules, world, fish, move)
        terminated, truncated = is_done(rules, world, fish)
        if terminated or truncated:
            fish.active = False
            world.n_active -= 1
            world.n_awaited -= number < rules.n_awaited
            roster[place], roster[world.n_active] = roster[world.n_active], number
    _converse(state, state.talk, env)


@inline
def _share_rewards(state: State, env: int, out: Timestep) -> int:
    """Blend each reward with the mean of everyone's, and hold all flags until the world ends."""
    rules, world, school = state.rules, state.worlds[env], state.fish[env]
    mean, has_ended = 0.0, world.n_awaited == 0
    for place in range(world.n_stepped):
        mean += reward(rules, world, school[state.roster[env, place]])
    mean /= rules.n_fish
    for number in range(rules.n_controlled):
        row, flags = env * rules.n_controlled + number, is_done(rules, world, school[number])
        out.rewards[row] += rules.shared_reward * (mean - out.rewards[row])
        out.terminated[row], out.truncated[row] = has_ended and flags[0], has_ended and flags[1]
    return rules.n_controlled if has_ended else 0


@inline
def _write_rows(state: State, env: int, out: Timestep, n_stale: int) -> int:
    """Write the rows of the controlled fish that took the last step. Returns how many finished.

    The rows of the roster's first `n_stale` fish may hold anything, and the rest hold zeros.
    """
    rules, world, school = state.rules, state.worlds[env], state.fish[env]
    observations, rewards, terminated, truncated, search_times = out
    present, n_finished = state.roster[env, : min(np.uint16(world.n_stepped), rules.n_fish)], 0
    around = survey(rules.torus, state.sight, world, school, present, rules.n_controlled)
    n_stale = rules.n_fish if rules.shared_reward else n_stale
    for place in range(min(max(len(present), n_stale), rules.n_fish)):
        number = as_int(state.roster[env, place])
        if number >= rules.n_controlled:
            continue
        fish, row = school[number], np.uint64(env * rules.n_controlled + number)
        erase(rules.torus, observations[row], fish.saw_something != 0)
        show_messages(
            state.talk, env * rules.n_fish + number, observations[row], place < len(present)
        )
        if place < len(present):
            fish.saw_something = observe(rules, world, fish, around, observations[row])
            search_times[row] = fish.search_time
        if place < len(present) and world.steps:
            rewards[row] = reward(rules, world, fish)
            if not fish.active:
                terminated[row], truncated[row] = is_done(rules, world, fish)
                n_finished += 1
        else:
            rewards[row], terminated[row], truncated[row] = 0.0, False, False
    end_survey(around)
    if rules.shared_reward and len(present) and world.steps:
        return _share_rewards(state, env, out)
    return n_finished


@inline
def _any_bad_action(state: State, actions: Actions) -> bool:
    every_bit = 0
    for row in range(len(actions)):
        every_bit |= actions[row]
    if action_width(state.talk) == 1 and 0 <= every_bit < N_MOVES:
        return False
    for row in range(len(actions) // action_width(state.talk)):
        if is_bad_action(state.talk, actions, row, N_MOVES):
            env, number = divmod(row, state.rules.n_controlled)
            if state.worlds[env].n_awaited and state.fish[env, number].active:
                return True
    return False


@kernel
def step_worlds(
    state: State,
    beliefs: Beliefs | None,
    actions: Actions,
    out: Timestep,
    on_done: int,
    reused: bool,
) -> int:
    """See `BatchedEnv.step`. Returns how many controlled fish finished, or REFUSED."""
    if _any_bad_action(state, actions):
        return REFUSED
    if on_done == REFUSE:
        for world in state.worlds:
            if not world.n_awaited:
                return REFUSED
    n_finished = 0
    for env in range(len(state.worlds)):
        world = state.worlds[env]
        n_stale = as_int(world.n_stepped) if reused else 0
        if world.n_awaited:
            if state.rules.n_controlled < state.rules.n_fish:
                _decide(state, beliefs, env, state.rules.n_fish)
            _step(state, env, actions)
        elif on_done == RESTART:
            _reset(state, env, actions[:0])
        else:
            world.n_stepped = 0
        n_finished += _write_rows(state, env, out, n_stale)
    return n_finished


@kernel
def reset_worlds(state: State, mask: Mask, layout: Layout) -> None:
    for env in range(len(state.worlds)):
        if mask[env]:
            _reset(state, env, layout)


@kernel
def observe_worlds(state: State, mask: Mask, out: Timestep) -> None:
    """Write the `mask` worlds' rows again, as their last step or reset left them."""
    for env in range(len(state.worlds)):
        if mask[env]:
            for fish in state.fish[env]:
                fish.saw_something = True
            _write_rows(state, env, out, state.rules.n_fish)


@kernel
def decide_ahead(state: State, beliefs: Beliefs | None, budget: int) -> bool:
    """Make some of the next step's decisions, where all at once would hold up Ctrl-C.

    Returns whether any may be left.
    """
    for env in range(len(state.worlds)):
        if state.worlds[env].n_awaited:
            budget = _decide(state, beliefs, env, budget)
    return budget == 0


@kernel
def play_on(
    state: State,
    beliefs: Beliefs | None,
    streams: NDArray[np.uint64],
    search_times: NDArray[np.int64],
    found: Mask,
    budget: int,
) -> int:
    """Go on from the last call, for `budget` decisions. Returns how many episodes it finished."""
    world = state.worlds[0]
    for episode in range(len(streams)):
        nothing = search_times[episode, :0]
        if not world.n_awaited:
            world.stream = streams[episode]
            _reset(state, 0, nothing)
        while world.n_awaited:
            budget = _decide(state, beliefs, 0, budget)
            if world.n_decided < world.n_active:
                return episode
            _step(state, 0, nothing)
        for number in range(search_times.shape[1]):
            search_times[episode, number] = state.fish[0, number].search_time
            found[episode, number] = state.fish[0, number].found
    return len(streams)
