"""The kernels that Python calls: they apply the rules to a batch, and fill a `Timestep`."""

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.belief import Beliefs
from fishworld.baselines.foragers import decide
from fishworld.baselines.memory import memory_of
from fishworld.envs.forage.rules import converse, is_done, observe, reset, reward, step
from fishworld.envs.forage.state import State
from fishworld.grid.fish import policy_stream
from fishworld.grid.neighbours import end_survey, survey
from fishworld.grid.observation import Observation, erase
from fishworld.grid.scenes import Layout
from fishworld.grid.splashes import N_FORAGING_ENTRIES, STAY, stayed_index
from fishworld.grid.talk import (
    Actions,
    Talk,
    action_width,
    hear,
    intend,
    intend_choice,
    is_bad_action,
    show_messages,
)
from fishworld.kernels.compiler import as_int, helper, inline, kernel
from fishworld.kernels.streams import draw
from fishworld.protocols import REFUSE, REFUSED, RESTART, Mask, Timestep


@inline
def _n_scripted(state: State) -> int:
    return state.rules.n_fish - state.rules.n_controlled


@inline
def _erase(state: State, view: Observation) -> None:
    erase(state.rules.torus, view)
    for entry in range(N_FORAGING_ENTRIES):
        view[np.uint64(stayed_index(state.rules.torus) + entry)] = 0


@inline
def _converse(state: State, talk: Talk | None, env: int) -> None:
    if talk is not None:
        rules, world, school = state.rules, state.worlds[env], state.fish[env]
        for number in range(rules.n_fish):
            converse(rules, world, school[number], talk, env * rules.n_fish + number)
        hear(talk, rules.torus, state.sight, world, school, state.everyone, env * rules.n_fish)


@helper
def _reset(state: State, env: int, layout: Layout) -> None:
    rules, world = state.rules, state.worlds[env]
    world.key, world.steps, world.n_decided = draw(world), 0, 0
    world.running = world.stepped = True
    reset(rules, world, state.fish[env], layout)
    for place in range(_n_scripted(state)):
        record = state.memories.records[env * _n_scripted(state) + place]
        record.stream = policy_stream(world, rules.n_controlled + place)
    _converse(state, state.talk, env)


@helper
def _decide(state: State, beliefs: Beliefs | None, env: int, budget: int) -> int:
    """Let scripted fish choose their moves, up to `budget` of them. Returns what is left of it."""
    rules, world, school = state.rules, state.worlds[env], state.fish[env]
    start, stop = as_int(world.n_decided), min(_n_scripted(state), world.n_decided + budget)
    n_viewers = 0 if beliefs is None else stop - start
    around = survey(rules.torus, state.sight, world, school, state.everyone, n_viewers)
    for place in range(start, stop):
        fish, who = (
            school[rules.n_controlled + place],
            env * rules.n_fish + rules.n_controlled + place,
        )
        memory = memory_of(state.memories, env * _n_scripted(state) + place)
        if beliefs is not None and memory.record.observes:
            _erase(state, state.sensed)
            observe(rules, world, fish, around, state.sensed)
            show_messages(state.talk, who, state.sensed, True)
        fish.choice = decide(memory, beliefs, state.sensed)
    end_survey(around)
    world.n_decided = stop
    return budget - (stop - start)


@inline
def _step(state: State, env: int, actions: Actions) -> None:
    """All fish have chosen from the same instant, and now act."""
    rules, world, school = state.rules, state.worlds[env], state.fish[env]
    first, first_row = env * rules.n_fish, env * rules.n_controlled
    for number in range(rules.n_controlled):
        school[number].next_move = intend(state.talk, first + number, actions, first_row + number)
    for number in range(rules.n_controlled, rules.n_fish):
        fish = school[number]
        fish.next_move = intend_choice(state.talk, first + number, as_int(fish.choice))
    world.steps, world.n_decided = world.steps + 1, 0
    step(rules, world, school)
    _converse(state, state.talk, env)
    world.running = not is_done(rules, world)


@inline
def _write_rows(state: State, env: int, out: Timestep) -> int:
    """Write the controlled fish's rows. Returns how many of them finished."""
    rules, world, school = state.rules, state.worlds[env], state.fish[env]
    observations, rewards, terminated, truncated, eaten = out
    stepped, ended = world.stepped != 0, world.stepped != 0 and not world.running
    around = survey(rules.torus, state.sight, world, school, state.everyone, rules.n_controlled)
    for number in range(rules.n_controlled):
        fish, row = school[number], np.uint64(env * rules.n_controlled + number)
        _erase(state, observations[row])
        show_messages(state.talk, env * rules.n_fish + number, observations[row], stepped)
        if stepped:
            observe(rules, world, fish, around, observations[row])
        rewards[row] = reward(rules, world, fish) if stepped else 0.0
        terminated[row], truncated[row], eaten[row] = False, ended, fish.eaten
    end_survey(around)
    return ended * rules.n_controlled


@inline
def _any_bad_action(state: State, actions: Actions) -> bool:
    highest = np.uint64(0)  # As unsigned numbers, negative actions are too high.
    for row in range(len(actions)):
        highest = max(highest, np.uint64(actions[row]))
    if action_width(state.talk) == 1 and highest <= STAY:
        return False
    for row in range(len(actions) // action_width(state.talk)):
        is_bad = is_bad_action(state.talk, actions, row, STAY + 1)
        if is_bad and state.worlds[row // state.rules.n_controlled].running:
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
            if not world.running:
                return REFUSED
    n_finished = 0
    for env in range(len(state.worlds)):
        world = state.worlds[env]
        if world.running:
            if _n_scripted(state):
                _decide(state, beliefs, env, state.rules.n_fish)
            _step(state, env, actions)
        elif on_done == RESTART:
            _reset(state, env, actions[:0])
        else:
            world.stepped = False
        n_finished += _write_rows(state, env, out)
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
            _write_rows(state, env, out)


@kernel
def decide_ahead(state: State, beliefs: Beliefs | None, budget: int) -> bool:
    """Make some of the next step's decisions. Returns whether any may be left."""
    for env in range(len(state.worlds)):
        if state.worlds[env].running and budget:
            budget = _decide(state, beliefs, env, budget)
    return budget == 0


@kernel
def play_on(
    state: State,
    beliefs: Beliefs | None,
    streams: NDArray[np.uint64],
    returns: NDArray[np.float64],
    budget: int,
) -> int:
    """Play one wholly scripted world after another, going on from the last call.

    It stops after `budget` decisions, and returns how many episodes it finished.
    """
    world, nothing = state.worlds[0], streams[:0].view(np.int64)
    for episode in range(len(streams)):
        if not world.running:
            world.stream = streams[episode]
            _reset(state, 0, nothing)
        while world.running:
            budget = _decide(state, beliefs, 0, budget)
            if world.n_decided < state.rules.n_fish:
                return episode
            _step(state, 0, nothing)
        for number in range(returns.shape[1]):
            returns[episode, number] = state.fish[0, number].score
    return len(streams)
