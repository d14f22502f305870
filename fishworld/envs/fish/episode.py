"""How one instance begins an episode and takes a step, calling its rules in the documented order.

`driver.py` explains the roster, and how these functions are made for each `Design`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from fishworld.envs.fish.guards import place_check, places_check, reward_check
from fishworld.envs.fish.sensing import make_converse
from fishworld.envs.fish.state import Design, State, memory_row, world_of
from fishworld.errors import RuleError
from fishworld.grid.actions import Actions
from fishworld.grid.placing import Given, scatter
from fishworld.grid.torus import LINE_WIDTH, NO_MOVE, STAY
from fishworld.grid.world import RULES_KEY, next_episode_key, policy_stream
from fishworld.kernels.compiler import as_int, helper, inline
from fishworld.kernels.streams import Record, branch

Act = Callable[[State, int, Actions], None]
"""Takes the batch, the number of one instance, and the actions of the whole batch."""


@inline
def _clear_and_scatter(state: State, env: int, given: Given) -> None:
    """Zero an instance's fields, give it its next episode's streams, and place everything."""
    terms = state.terms
    world = world_of(state, env)
    instance = world.state
    blank = state.constants[0]

    key = next_episode_key(instance)
    episodes = instance.episodes
    state.worlds[env] = blank.world
    instance.episodes = episodes
    instance.key = key
    instance.stream = branch(key, RULES_KEY)
    instance.n_active = instance.n_stepped = terms.n_fish
    instance.n_awaited = terms.n_awaited

    for row in range(world.cells.shape[0]):
        for column in range(world.cells.shape[1]):
            world.cells[row, column] = blank.cell
    for number in range(terms.n_fish):
        world.school[number] = blank.fish
        fish = world.school[number]
        fish.number = state.roster[env, number] = number
        fish.active = True
        fish.last_move = NO_MOVE
        fish.saw_something = True
        if number >= terms.n_controlled:
            memory = state.memories.records[memory_row(state, env, number)]
            memory.stream = policy_stream(instance, number)
    scatter(world, given)


def make_begin(design: Design) -> Callable[[State, int, Given], None]:
    """The compiled function that begins one instance's next episode."""
    reset: Any = design.functions.reset
    is_done: Any = design.functions.is_done
    has_reset = reset is not None
    can_finish = design.can_finish
    has_words = design.has_words
    has_channel = design.channel is not None
    fish_have_streams = bool(design.changed)
    check_reset = places_check(design, "reset")
    check_is_done = places_check(design, "is_done")
    converse = make_converse(design)

    @helper
    def begin(state: State, env: int, given: Given) -> None:
        _clear_and_scatter(state, env, given)
        world = world_of(state, env)
        if has_words:
            silence = state.terms.action_sizes[1] - 1
            for fish in world.school:
                fish.word = silence
        if fish_have_streams:
            for fish in world.school:
                fish.stream = branch(world.state.stream, as_int(fish.number))
        if has_reset:
            reset(world)
            check_reset(world)
        if can_finish:
            # No fish is marked until all have been asked, so their order cannot matter.
            for fish in world.school:
                fish.active = not is_done(world, fish)
            check_is_done(world)
            for fish in world.school:
                if not fish.active:
                    fish.finished = fish.hidden = True
                fish.active = True  # Even a fish that is done takes a step, which ends its episode.
        if has_channel:
            converse(state, env)

    return begin


def _make_swim(design: Design) -> Callable[[State, int, int, Actions], None]:
    """The compiled function in which one fish takes up its action, is steered, and moves."""
    steer: Any = design.functions.steer
    has_steer = steer is not None
    can_finish = design.can_finish
    has_words = design.has_words
    check_place = place_check(design, "steer")

    @inline
    def swim(state: State, env: int, number: int, actions: Actions) -> None:
        terms = state.terms
        fish = state.fish[np.uint64(env), np.uint64(number)]
        move = as_int(fish.next_move)
        if number < terms.n_controlled:
            start = np.uint64(env * terms.n_controlled + number)
            if has_words:
                start *= np.uint64(terms.action_width)
                fish.word = actions[start + np.uint64(1)]
                fish.voice = actions[start + np.uint64(2)] if terms.action_width > 2 else 0
            move = actions[start]
        elif has_words:
            fish.word = fish.next_word
            fish.voice = fish.next_voice
        if can_finish and fish.finished:
            return  # It was done at the reset, and stays where it is.
        if has_steer:
            world = world_of(state, env)
            move = as_int(steer(world, fish, move))
            if not 0 <= move <= STAY:
                raise RuleError("steer must return a move from 0 to 3, or STAY")
            check_place(world, fish)  # Now, because the move is looked up by its position.
        fish.row = state.next_lines[np.uint64(LINE_WIDTH * fish.row + move)].row
        fish.column = state.next_lines[np.uint64(LINE_WIDTH * fish.column + move)].column
        fish.last_move = move
        fish.steps += 1

    return swim


@inline
def _retire(state: State, env: int, place: int, fish: Record) -> None:
    """Take the fish at this place of the roster out of the active ones, by a swap with the last."""
    instance = state.worlds[np.uint64(env)]
    roster = state.roster[np.uint64(env)]
    fish.active = False
    instance.n_active -= 1
    instance.n_awaited -= fish.number < state.terms.n_awaited
    roster[place] = roster[instance.n_active]
    roster[instance.n_active] = fish.number


def _make_give_reward(design: Design) -> Callable[[State, int, Record], None]:
    """The compiled function that asks for one fish's reward, and adds it to its return."""
    reward = design.functions.reward
    check_reward = reward_check(design, "reward")
    sums_rewards = design.sums_rewards

    @inline
    def give_reward(state: State, env: int, fish: Record) -> None:
        fish.reward = reward(world_of(state, env), fish)
        check_reward(fish.reward)
        if sums_rewards and not state.terms.is_shared:
            fish.score += fish.reward

    return give_reward


def _make_act_rule_by_rule(design: Design) -> Act:
    """All fish move, then `step` runs, then `is_done` for each fish, then `reward` for each."""
    step: Any = design.functions.step
    is_done: Any = design.functions.is_done
    has_step = step is not None
    can_finish = design.can_finish
    swim = _make_swim(design)
    give_reward = _make_give_reward(design)
    check_steer = places_check(design, "steer")
    check_step = places_check(design, "step")
    check_is_done = places_check(design, "is_done")
    check_reward = places_check(design, "reward")
    # A reward that no variant has replaced looks at no other fish. So a fish that has not finished
    # can have it at once, which spares a pass over the school.
    rewards_early = can_finish and "reward" not in design.changed

    @inline
    def act_rule_by_rule(state: State, env: int, actions: Actions) -> None:
        world = world_of(state, env)
        roster = state.roster[np.uint64(env)]
        n_stepped = min(as_int(world.state.n_stepped), state.terms.n_fish)

        # Where no fish can finish, the roster stays in order and need not be read.
        for place in range(n_stepped):
            swim(state, env, as_int(roster[np.uint64(place)]) if can_finish else place, actions)
        check_steer(world)

        if has_step:
            step(world)
            check_step(world)

        if can_finish:
            for place in range(n_stepped - 1, -1, -1):
                fish = world.school[roster[np.uint64(place)]]
                if is_done(world, fish) or fish.finished:
                    _retire(state, env, place, fish)
                elif rewards_early:
                    give_reward(state, env, fish)
            check_is_done(world)
            # No fish is marked until all have been asked, so their order cannot matter.
            for place in range(world.state.n_active, n_stepped):
                fish = world.school[roster[np.uint64(place)]]
                fish.finished = fish.hidden = True

        n_rewarded = as_int(world.state.n_active) if rewards_early else 0
        for place in range(n_stepped - 1, n_rewarded - 1, -1):
            number = as_int(roster[np.uint64(place)]) if can_finish else place
            give_reward(state, env, world.school[np.uint64(number)])
        check_reward(world)

    return act_rule_by_rule


def _make_act_fish_by_fish(design: Design) -> Act:
    """The same in one quicker pass, for rules that ask nothing of a fish about the others."""
    is_done: Any = design.functions.is_done
    swim = _make_swim(design)
    give_reward = _make_give_reward(design)

    @inline
    def act_fish_by_fish(state: State, env: int, actions: Actions) -> None:
        world = world_of(state, env)
        roster = state.roster[np.uint64(env)]
        n_stepped = min(as_int(world.state.n_stepped), state.terms.n_fish)
        for place in range(n_stepped - 1, -1, -1):
            number = as_int(roster[np.uint64(place)])
            fish = world.school[np.uint64(number)]
            swim(state, env, number, actions)
            if is_done(world, fish) or fish.finished:
                fish.finished = fish.hidden = True
                _retire(state, env, place, fish)
            give_reward(state, env, fish)

    return act_fish_by_fish


def _make_share_rewards(design: Design) -> Callable[[State, int], None]:
    """The compiled function that blends each reward with the mean, also for finished fish."""
    share = design.functions.share
    check_share = reward_check(design, "share")
    check_places = places_check(design, "share")
    sums_rewards = design.sums_rewards

    @inline
    def share_rewards(state: State, env: int) -> None:
        world = world_of(state, env)
        roster = state.roster[env]
        total = 0.0
        for place in range(world.state.n_stepped):
            total += world.school[roster[place]].reward
        mean = total / state.terms.n_fish
        for place in range(state.terms.n_fish):
            fish = world.school[roster[place]]
            own = fish.reward if place < world.state.n_stepped else 0.0
            fish.reward = share(world, own, mean)
            check_share(fish.reward)
            if sums_rewards:
                fish.score += fish.reward
        check_places(world)

    return share_rewards


def make_advance(design: Design) -> Act:
    """The compiled function that takes one instance's step, once every fish has its action."""
    make_act = _make_act_fish_by_fish if design.fish_act_alone else _make_act_rule_by_rule
    act = make_act(design)
    share_rewards = _make_share_rewards(design)
    has_channel = design.channel is not None
    converse = make_converse(design)

    @inline
    def advance(state: State, env: int, actions: Actions) -> None:
        instance = state.worlds[np.uint64(env)]
        instance.steps += 1
        instance.n_stepped = instance.n_active
        instance.n_decided = 0
        act(state, env, actions)
        if instance.steps >= state.terms.max_steps:  # Whoever is left is truncated.
            for fish in state.fish[env]:
                fish.active = False
            instance.n_active = instance.n_awaited = 0
        if state.terms.is_shared:
            share_rewards(state, env)
        if has_channel:
            converse(state, env)

    return advance
