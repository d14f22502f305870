"""The kernels that apply a world's rules to a batch, and fill a `Timestep`.

They are made for each `Design`. A test of one of its flags is settled at compile time.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.belief import Beliefs
from fishworld.baselines.decide import decider
from fishworld.baselines.memory import memory_of
from fishworld.envs.fish.sensing import converser, looker
from fishworld.envs.fish.state import Design, State, world_of
from fishworld.errors import RuleError
from fishworld.grid.actions import Actions, parts_of
from fishworld.grid.neighbours import end_survey, survey
from fishworld.grid.observation import BLANK, erase, own_last_move
from fishworld.grid.placing import Given, scatter
from fishworld.grid.torus import COLUMN_STEP, NO_MOVE, ROW_STEP, STAY, wrap
from fishworld.grid.world import RULES_KEY, World, policy_stream
from fishworld.kernels.compiler import as_int, helper, inline, kernel
from fishworld.kernels.streams import Record, branch, draw
from fishworld.protocols import REFUSE, REFUSED, RESTART, SKIP, Mask, Timestep

RESET, OBSERVE = SKIP + 1, SKIP + 2


@inline
def _memory_row(state: State, env: int, number: int) -> np.uint64:
    terms = state.terms
    return np.uint64(env * (terms.n_fish - terms.n_controlled) + number - terms.n_controlled)


@inline
def _begin(state: State, env: int, given: Given) -> None:
    terms, world = state.terms, world_of(state, env)
    own = world.state
    own.stream = own.episodes
    key, episodes = draw(own), own.stream
    blank = state.constants[0]
    state.worlds[env] = blank.world
    for row in range(world.cells.shape[0]):
        for column in range(world.cells.shape[1]):
            world.cells[row, column] = blank.cell
    own.episodes, own.key, own.stream = episodes, key, branch(key, RULES_KEY)
    own.n_active, own.n_stepped, own.n_awaited = terms.n_fish, terms.n_fish, terms.n_awaited
    for number in range(terms.n_fish):
        world.school[number] = blank.fish
        fish = world.school[number]
        state.roster[env, number], fish.number, fish.active = number, number, True
        fish.last_move, fish.saw_something = NO_MOVE, True
        if number >= terms.n_controlled:
            record = state.memories.records[_memory_row(state, env, number)]
            record.stream = policy_stream(own, number)
    scatter(world, given)


@inline
def _is_off(world: World, place: Record) -> Any:
    rows, columns, _ = world.torus
    return (np.uint16(place.row) >= rows) | (np.uint16(place.column) >= columns)  # Or below 0.


@inline
def _check_places(world: World) -> None:
    is_off = False
    for fish in world.school:
        is_off |= _is_off(world, fish) | (fish.last_move > STAY)
    for places in (world.foods, world.landmarks):
        for place in places:
            is_off |= _is_off(world, place)
    if is_off:
        raise RuleError(
            "reset or step left a fish or a place off the torus: take its row modulo "
            "world.torus.rows and its column modulo world.torus.columns, or use `ahead`"
        )


@inline
def _any_bad_action(state: State, actions: Actions, width: int) -> bool:
    may_be_bad: Any = False
    for part in range(width):
        size = np.uint64(state.terms.action_sizes[part])
        for row in range(len(actions) // width):  # As unsigned numbers, negative ones are large.
            may_be_bad |= np.uint64(actions[np.uint64(row * width + part)]) >= size
    if not may_be_bad:
        return False
    for row in range(len(actions) // width):
        for part in range(width):
            if not 0 <= actions[row * width + part] < state.terms.action_sizes[part]:
                env, number = divmod(row, state.terms.n_controlled)
                if state.worlds[env].n_awaited and state.fish[env, number].active:
                    return True
    return False


@inline
def _pay_everyone(state: State, env: int, out: Timestep) -> int:
    """Under a shared reward all fish are paid to the end, and get their flags together."""
    has_ended: bool = state.worlds[env].n_awaited == 0
    for number in range(state.terms.n_controlled):
        fish, row = state.fish[env, number], env * state.terms.n_controlled + number
        out.rewards[row] = fish.reward
        out.terminated[row] = has_ended & (fish.finished != 0)
        out.truncated[row] = has_ended & (fish.finished == 0)
    return state.terms.n_controlled * has_ended


def _episode(design: Design) -> tuple[Callable[..., None], Callable[..., None]]:
    """The compiled functions that begin one world's episode, and that take a step in it."""
    rules: Any = design.functions
    reset, steer, step, is_done, reward, share = rules[:6]
    resets, steers, steps, can_finish = (rule is not None for rule in rules[:4])
    has_words, talks, is_checked = design.has_words, design.talks, bool(design.changed)
    converse, sums_rewards = converser(design), design.score == "score"
    all_move_first = steps or is_checked  # Our search asks nothing of a fish about the others.

    @helper
    def begin(state: State, env: int, given: Given) -> None:
        _begin(state, env, given)
        world = world_of(state, env)
        if has_words:
            for fish in world.school:
                fish.word = state.terms.action_sizes[1] - 1  # Silence.
        if is_checked:
            for fish in world.school:
                fish.stream = branch(world.state.stream, as_int(fish.number))
        if resets:
            reset(world)
        if is_checked:
            _check_places(world)
        if can_finish:
            for fish in world.school:
                if is_done(world, fish):
                    fish.finished = fish.hidden = True
        if talks:
            converse(state, env)

    @inline
    def swim(state: State, env: int, number: int, actions: Actions) -> None:
        terms, fish = state.terms, state.fish[np.uint64(env), np.uint64(number)]
        move = as_int(fish.next_move)
        if number < terms.n_controlled:
            start = np.uint64(env * terms.n_controlled + number)
            if has_words:
                start *= np.uint64(terms.action_width)
                fish.word = actions[start + np.uint64(1)]
                fish.voice = actions[start + np.uint64(2)] if terms.action_width > 2 else 0
            move = actions[start]
        elif has_words:
            fish.word, fish.voice = fish.next_word, fish.next_voice
        if not (can_finish and fish.finished):  # One that began so stays where it is.
            if steers:
                move = as_int(steer(world_of(state, env), fish, move))
                if not 0 <= move <= STAY:
                    raise RuleError("steer must return a move from 0 to 3, or STAY")
            fish.row = wrap(fish.row + ROW_STEP[np.uint64(move)], state.torus.rows)
            fish.column = wrap(fish.column + COLUMN_STEP[np.uint64(move)], state.torus.columns)
            fish.last_move, fish.steps = move, fish.steps + 1

    @inline
    def share_rewards(state: State, env: int) -> None:
        """Those that have finished are paid too."""
        world, roster, total = world_of(state, env), state.roster[env], 0.0
        for place in range(world.state.n_stepped):
            total += world.school[roster[place]].reward
        for place in range(state.terms.n_fish):
            fish = world.school[roster[place]]
            own = fish.reward if place < world.state.n_stepped else 0.0
            fish.reward = share(world, own, total / state.terms.n_fish)
            if sums_rewards:
                fish.score += fish.reward

    @inline
    def advance(state: State, env: int, actions: Actions) -> None:
        """All fish have chosen from the same instant, and now act."""
        terms, world, roster = state.terms, world_of(state, env), state.roster[env]
        own, n_active = world.state, min(as_int(world.state.n_active), terms.n_fish)
        own.steps, own.n_stepped, own.n_decided = own.steps + 1, n_active, 0
        if all_move_first:
            for place in range(n_active):
                swim(state, env, as_int(roster[place]) if can_finish else place, actions)
        if steps:
            step(world)
            if is_checked:
                _check_places(world)
        is_late = own.steps >= terms.max_steps
        # Backwards, because a fish that finishes swaps places with the last active one.
        for place in range(n_active - 1, -1, -1):
            number = as_int(roster[np.uint64(place)]) if can_finish else place
            fish = world.school[np.uint64(number)]
            if not all_move_first:
                swim(state, env, number, actions)
            if can_finish and is_done(world, fish):
                fish.finished = True
            fish.reward = reward(world, fish)
            if sums_rewards and not terms.is_shared:
                fish.score += fish.reward
            if (can_finish and fish.finished) or is_late:
                fish.active, fish.hidden = False, fish.hidden | fish.finished
                own.n_active -= 1
                own.n_awaited -= number < terms.n_awaited
                roster[place], roster[own.n_active] = roster[own.n_active], number
        if terms.is_shared:
            share_rewards(state, env)
        if talks:
            converse(state, env)

    return begin, advance


def _exchange(design: Design) -> tuple[Callable[..., int], Callable[..., int]]:
    """The compiled functions that show a world to its scripted fish, and to its controlled ones."""
    look, choose, may_stay = looker(design), decider(design.table), design.may_stay
    has_parts, is_lazy = design.n_parts > 0, design.erases_lazily
    by_name, has_words, info = design.functions.notice is not None, design.has_words, design.info

    @inline
    def decide(state: State, beliefs: Beliefs | None, env: int, budget: int) -> int:
        """Let up to `budget` scripted fish choose their actions. Returns what is left of it."""
        terms, own, school, view = state.terms, state.worlds[env], state.fish[env], state.sensed
        start, stop = as_int(own.n_decided), min(as_int(own.n_active), own.n_decided + budget)
        if start == stop:
            return budget
        n_viewers = 0 if beliefs is None else terms.n_fish - terms.n_controlled
        present = state.roster[env, : np.uint16(own.n_stepped)]
        around = survey(state.torus, state.sight, own, school, present, n_viewers, by_name)
        for place in range(start, stop):
            number = as_int(state.roster[env, np.uint64(place)])
            fish = school[number]
            if number >= terms.n_controlled and not fish.finished:
                memory = memory_of(state.memories, _memory_row(state, env, number))
                last_move = as_int(fish.last_move)
                if may_stay and last_move == STAY and fish.steps:
                    last_move = BLANK
                if beliefs is not None and memory.record.observes:
                    erase(state.torus, view, True, has_parts)
                    look(state, env, fish, around, view)
                    last_move = own_last_move(state.torus, view)
                choice = choose(memory, beliefs, last_move, view)
                move, word, voice = choice, 0, 0
                if has_words:
                    move, word, voice = parts_of(choice, terms.action_sizes[1])
                    fish.next_word, fish.next_voice = word, voice * (terms.action_width > 2)
                if not 0 <= move < terms.action_sizes[0] or (
                    has_words and word >= terms.action_sizes[1]
                ):
                    raise RuleError("a Script chose an action that its world does not have")
                fish.next_move = move
        end_survey(around)
        own.n_decided = stop
        return budget - (stop - start)

    @inline
    def write_rows(state: State, env: int, out: Timestep, n_stale: int) -> int:
        """Write the rows of the controlled fish that took the last step. Returns how many finished.

        The rows of the roster's first `n_stale` fish may hold anything, and the rest hold zeros.
        """
        terms, own, school = state.terms, state.worlds[env], state.fish[env]
        observations, rewards, terminated, truncated, infos = out
        present, n_finished = state.roster[env, : min(np.uint16(own.n_stepped), terms.n_fish)], 0
        n_viewers = terms.n_controlled * (terms.n_fish > 1)
        around = survey(state.torus, state.sight, own, school, present, n_viewers, by_name)
        n_stale = terms.n_fish if terms.is_shared else n_stale
        for place in range(min(max(len(present), n_stale), terms.n_fish)):
            number = np.uint64(state.roster[env, place])
            if number >= np.uint64(terms.n_controlled):
                continue
            fish, row = school[number], np.uint64(env * terms.n_controlled) + number
            erase(state.torus, observations[row], not is_lazy or fish.saw_something != 0, has_parts)
            if place < len(present):
                saw_something = look(state, env, fish, around, observations[row])
                if is_lazy:
                    fish.saw_something = saw_something
                rewards[row], infos[row] = fish.reward, fish[info]
            else:
                rewards[row] = 0.0
            if place >= len(present) or not own.steps:
                terminated[row] = truncated[row] = False
            elif not fish.active:
                terminated[row], truncated[row] = fish.finished != 0, fish.finished == 0
                n_finished += 1
        end_survey(around)
        if terms.is_shared and len(present):
            return _pay_everyone(state, env, out)
        return n_finished

    return decide, write_rows


@functools.cache
def _kernels(design: Design) -> dict[str, Callable[..., Any]]:
    (begin, advance), (decide, write_rows) = _episode(design), _exchange(design)
    has_words, score = design.has_words, design.score

    @kernel
    def run(
        state: State,
        beliefs: Beliefs | None,
        task: int,
        numbers: Actions | Given,
        mask: Mask,
        out: Timestep,
        reused: bool,
    ) -> int:
        """`BatchedEnv.step` with an `on_done` as its task, or RESET or OBSERVE the `mask` worlds.

        They share a kernel because each would compile much the same code.
        """
        is_step, width = task < RESET, state.terms.action_width if has_words else 1
        if is_step and _any_bad_action(state, numbers, width):
            return REFUSED
        if task == REFUSE:
            for own in state.worlds:
                if not own.n_awaited:
                    return REFUSED
        n_finished = 0
        for env in range(len(state.worlds)):
            own = state.worlds[env]
            n_stale = as_int(own.n_stepped) if reused else 0
            if is_step and own.n_awaited:
                if state.terms.n_controlled < state.terms.n_fish:
                    decide(state, beliefs, env, state.terms.n_fish)
                advance(state, env, numbers)
            elif task == SKIP:
                own.n_stepped = 0
            elif task != RESTART and not mask[env]:
                continue
            elif task == OBSERVE:
                n_stale = state.terms.n_fish
                for fish in state.fish[env]:
                    fish.saw_something = True
            else:
                begin(state, env, numbers[: len(numbers) * (task == RESET)])
            if task != RESET:
                n_finished += write_rows(state, env, out, n_stale)
        return n_finished

    @kernel
    def decide_ahead(state: State, beliefs: Beliefs | None, budget: int) -> bool:
        """Make some of the next step's decisions, where all at once would hold up Ctrl-C.

        Returns whether any may be left.
        """
        for env in range(len(state.worlds)):
            if state.worlds[env].n_awaited:
                budget = decide(state, beliefs, env, budget)
        return budget == 0

    @kernel
    def play_on(
        state: State,
        beliefs: Beliefs | None,
        streams: NDArray[np.uint64],
        scores: NDArray[np.float64],
        finished: Mask,
        budget: int,
    ) -> int:
        """Go on in one scripted world, for `budget` decisions. Returns how many episodes ended."""
        own, nothing = state.worlds[0], streams[:0].view(np.int64)
        for episode in range(len(streams)):
            if not own.n_awaited:
                own.episodes = streams[episode]
                begin(state, 0, nothing)
            while own.n_awaited:
                budget = decide(state, beliefs, 0, budget)
                if own.n_decided < own.n_active:
                    return episode
                advance(state, 0, nothing)
            for number in range(scores.shape[1]):
                fish = state.fish[0, number]
                scores[episode, number], finished[episode, number] = fish[score], fish.finished
        return len(streams)

    return {each.__name__: each for each in (run, decide_ahead, play_on)}


def kernel_for(design: Design, name: str) -> Callable[..., Any]:
    return _kernels(design)[name]
