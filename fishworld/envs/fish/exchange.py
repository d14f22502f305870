"""How an instance is shown to its fish: scripted ones decide, and controlled ones get their rows.

`driver.py` explains the roster, and how these functions are made for each `Design`.
"""

from collections.abc import Callable

import numpy as np

from fishworld.baselines.belief import Beliefs
from fishworld.baselines.decide import decider
from fishworld.baselines.memory import memory_of
from fishworld.envs.fish.guards import places_check
from fishworld.envs.fish.sensing import make_look
from fishworld.envs.fish.state import Design, State, memory_row, world_of
from fishworld.errors import RuleError
from fishworld.grid.actions import parts_of
from fishworld.grid.neighbours import COUNTS, end_survey, survey
from fishworld.grid.observation import BLANK, erase, own_last_move
from fishworld.grid.torus import STAY
from fishworld.kernels.compiler import as_int, inline
from fishworld.protocols import Timestep


def make_decide(design: Design) -> Callable[[State, Beliefs | None, int, int], int]:
    """The compiled function in which one instance's scripted fish choose their next actions.

    It goes through at most `budget` fish of the roster, and returns what is left of the budget.
    `beliefs` is None if no scripted fish reads its observation.
    """
    look = make_look(design)
    choose = decider(design.table)
    check_places = places_check(design, "notice", "observe")
    may_stay = design.may_stay
    has_words = design.has_words
    has_own_parts = design.has_own_parts
    by_name = design.functions.notice is not None

    @inline
    def decide(state: State, beliefs: Beliefs | None, env: int, budget: int) -> int:
        terms = state.terms
        instance = state.worlds[env]
        school = state.fish[env]
        view = state.sensed
        start = as_int(instance.n_decided)
        stop = min(as_int(instance.n_active), start + budget)
        if start == stop:
            return budget

        n_viewers = 0 if beliefs is None else terms.n_fish - terms.n_controlled
        present = state.roster[env, : np.uint16(instance.n_stepped)]
        around = survey(state.torus, state.sight, instance, school, present, n_viewers, by_name)
        for place in range(start, stop):
            number = as_int(state.roster[env, np.uint64(place)])
            fish = school[number]
            if number < terms.n_controlled or fish.finished:
                continue
            memory = memory_of(state.memories, memory_row(state, env, number))
            last_move = as_int(fish.last_move)
            if may_stay and last_move == STAY and fish.steps:
                last_move = BLANK
            if beliefs is not None and memory.record.observes:
                erase(state.torus, view, True, has_own_parts)
                look(state, env, fish, around, view)
                last_move = own_last_move(state.torus, view)

            move = choose(memory, beliefs, last_move, view)
            is_allowed = True
            if has_words:
                move, word, voice = parts_of(move, terms.action_sizes[1])
                voice *= terms.action_width > 2
                is_allowed = word < terms.action_sizes[1] and 0 <= voice < terms.action_sizes[2]
                fish.next_word = word
                fish.next_voice = voice
            if not (is_allowed and 0 <= move < terms.action_sizes[0]):
                raise RuleError("a Script chose an action that its environment does not have")
            fish.next_move = move
        if beliefs is not None:
            check_places(world_of(state, env))
        end_survey(around)
        instance.n_decided = stop
        return budget - (stop - start)

    return decide


@inline
def _write_shared_rewards(state: State, env: int, out: Timestep) -> int:
    """Under a shared reward, all fish are rewarded to the end, and get their flags together."""
    has_ended: bool = state.worlds[env].n_awaited == 0
    for number in range(state.terms.n_controlled):
        fish = state.fish[env, number]
        row = env * state.terms.n_controlled + number
        out.rewards[row] = fish.reward
        out.terminated[row] = has_ended & (fish.finished != 0)
        out.truncated[row] = has_ended & (fish.finished == 0)
    return state.terms.n_controlled * has_ended


def make_write_rows(design: Design) -> Callable[[State, int, Timestep, int], int]:
    """The compiled function that writes one instance's rows of a `Timestep`.

    The rows of the roster's first `n_stale` fish may hold anything, and the rest hold zeros. Fish
    that took the last step get new rows, and the other stale rows are erased. It returns how many
    controlled fish have just finished.
    """
    look = make_look(design)
    check_places = places_check(design, "notice", "observe")
    has_own_parts = design.has_own_parts
    erases_lazily = design.erases_lazily
    by_name = design.functions.notice is not None
    info = design.info

    @inline
    def write_rows(state: State, env: int, out: Timestep, n_stale: int) -> int:
        terms = state.terms
        instance = state.worlds[env]
        school = state.fish[env]
        observations, rewards, terminated, truncated, infos = out
        present = state.roster[env, : np.uint16(min(instance.n_stepped, terms.n_fish))]
        n_viewers = terms.n_controlled * (terms.n_fish > 1)
        around = survey(state.torus, state.sight, instance, school, present, n_viewers, by_name)

        if terms.is_shared:
            n_stale = terms.n_fish
        n_finished = 0
        for place in range(min(max(len(present), n_stale), terms.n_fish)):
            number = np.uint64(state.roster[env, place])
            if number >= np.uint64(terms.n_controlled):
                continue
            fish = school[number]
            row = np.uint64(env * terms.n_controlled) + number
            has_used_planes = not erases_lazily or fish.saw_something != 0
            if around.method == COUNTS and place < len(present):
                has_used_planes = False  # That method overwrites them all.
            erase(state.torus, observations[row], has_used_planes, has_own_parts)
            if place < len(present):
                saw_something = look(state, env, fish, around, observations[row])
                if erases_lazily:
                    fish.saw_something = saw_something
                rewards[row] = fish.reward
                infos[row] = fish[info]
            else:
                rewards[row] = 0.0
            if place >= len(present) or not instance.steps:
                terminated[row] = truncated[row] = False
            elif not fish.active:
                terminated[row] = fish.finished != 0
                truncated[row] = fish.finished == 0
                n_finished += 1
        check_places(world_of(state, env))
        end_survey(around)

        if terms.is_shared and len(present):
            return _write_shared_rewards(state, env, out)
        return n_finished

    return write_rows
