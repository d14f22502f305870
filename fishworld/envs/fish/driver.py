"""The kernels that run a fish environment's rules for a whole batch of instances.

**Designs.** An environment's kernels are compiled for it alone. Its `Design` holds all that is
known in advance: the rules, the scripted fish, and flags such as whether actions have words. Each
`make_...` function of this package takes a design, copies what it needs into local names, and
defines a compiled function that uses them. Numba treats those names as constants, so a test such
as `if has_words` is settled at compile time, and an environment runs no code that it does not use.

**The roster.** Fish finish at different times, and a finished fish should cost nothing. So each
instance has a roster, which lists its fish's numbers in three groups:

    [ still active | finished at the last step | finished earlier ]
                   ^ n_active                  ^ n_stepped

A fish that finishes swaps places with the last active one, which is why loops in which fish can
finish run backwards. The first two groups are the `present` fish, which get an observation. The
episode is over when `n_awaited` is 0: that counts the active fish among those it waits for, which
are usually the focal ones.

**A step** has three stages. The scripted fish `decide` (exchange.py), all from the same instant.
The instance then `advance`s (episode.py): fish move, and the rules are called. Last, `write_rows`
(exchange.py) gives the controlled fish their observations (sensing.py), rewards and flags.

**Tasks.** One kernel, `run`, does all that `BatchedEnv` asks for, because separate kernels would
each compile much the same code. Its `task` is one of these:

    REFUSE    step, but change nothing if any episode is over
    RESTART   step, and begin a new episode wherever one is over
    SKIP      step, and give zeros wherever the episode is over
    RESET     begin new episodes in the instances of `mask`
    OBSERVE   write the rows of the instances of `mask`
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.belief import Beliefs
from fishworld.envs.fish.episode import make_advance, make_begin
from fishworld.envs.fish.exchange import make_decide, make_write_rows
from fishworld.envs.fish.state import Design, State
from fishworld.grid.actions import Actions
from fishworld.grid.neighbours import forget_surveys
from fishworld.grid.placing import Given
from fishworld.kernels.compiler import as_int, inline, kernel
from fishworld.protocols import REFUSE, REFUSED, RESTART, SKIP, Mask, Streams, Timestep

RESET = SKIP + 1
OBSERVE = SKIP + 2


@inline
def _any_bad_action(state: State, actions: Actions, width: int) -> bool:
    """Whether an active fish's action is out of range. Those of the others are ignored."""
    n_rows = len(actions) // width
    # A quick pass over all rows comes first, since it nearly always finds nothing.
    may_be_bad: Any = False
    for part in range(width):
        size = np.uint64(state.terms.action_sizes[part])
        for row in range(n_rows):  # Read as unsigned numbers, negative ones are large.
            may_be_bad |= np.uint64(actions[np.uint64(row * width + part)]) >= size
    if not may_be_bad:
        return False
    for row in range(n_rows):
        for part in range(width):
            if not 0 <= actions[row * width + part] < state.terms.action_sizes[part]:
                env, number = divmod(row, state.terms.n_controlled)
                if state.worlds[env].n_awaited and state.fish[env, number].active:
                    return True
    return False


@functools.cache
def _kernels(design: Design) -> dict[str, Callable[..., Any]]:
    """An environment's kernels, by name. Each is compiled when it is first called."""
    begin = make_begin(design)
    advance = make_advance(design)
    decide = make_decide(design)
    write_rows = make_write_rows(design)
    has_words = design.has_words
    is_checked = bool(design.checked)
    score = design.score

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
        """Do a task. Returns how many controlled fish finished, or REFUSED.

        `numbers` are the actions of a step, or the cells that the options of a reset gave.
        """
        is_step = task < RESET
        width = state.terms.action_width if has_words else 1
        if is_step and _any_bad_action(state, numbers, width):
            return REFUSED
        if task == REFUSE:
            for instance in state.worlds:
                if not instance.n_awaited:
                    return REFUSED
        if is_checked and task == RESET:
            forget_surveys(state.sight)  # A rule's error may have cut one short.

        n_finished = 0
        for env in range(len(state.worlds)):
            instance = state.worlds[env]
            n_stale = as_int(instance.n_stepped) if reused else 0
            if is_step and instance.n_awaited:
                if state.terms.n_controlled < state.terms.n_fish:
                    decide(state, beliefs, env, state.terms.n_fish)
                advance(state, env, numbers)
            elif task == SKIP:
                instance.n_stepped = 0
            elif task != RESTART and not mask[env]:
                continue
            elif task == OBSERVE:
                n_stale = state.terms.n_fish
                for fish in state.fish[env]:
                    fish.saw_something = True
            else:
                n_given = len(numbers) if task == RESET else 0
                begin(state, env, numbers[:n_given])
            if task != RESET:
                n_finished += write_rows(state, env, out, n_stale)
        return n_finished

    @kernel
    def decide_ahead(state: State, beliefs: Beliefs | None, budget: int) -> bool:
        """Make `budget` of the next step's decisions. Returns whether any may be left.

        Python hears Ctrl-C only between kernels, so a very slow step is taken in pieces.
        """
        for env in range(len(state.worlds)):
            if state.worlds[env].n_awaited:
                budget = decide(state, beliefs, env, budget)
        return budget == 0

    @kernel
    def play_on(
        state: State,
        beliefs: Beliefs | None,
        streams: Streams,
        focal_memories: NDArray[np.uint32],
        scores: NDArray[np.float64],
        finished: Mask,
        budget: int,
    ) -> int:
        """Play an episode for each stream, in one instance whose fish are all scripted.

        `focal_memories` is [episode, focal fish]: which memory, and so which script, each uses.
        It stops after `budget` decisions, and returns how many episodes have ended. The next call
        goes on with the unfinished one.
        """
        instance = state.worlds[0]
        nothing = streams[:0].view(np.int64)
        for episode in range(len(streams)):
            if not instance.n_awaited:
                instance.episodes = streams[episode]
                for number in range(focal_memories.shape[1]):
                    state.memory_of_fish[number] = focal_memories[episode, number]
                begin(state, 0, nothing)
            while instance.n_awaited:
                budget = decide(state, beliefs, 0, budget)
                if instance.n_decided < instance.n_active:
                    return episode
                advance(state, 0, nothing)
            for number in range(scores.shape[1]):
                fish = state.fish[0, number]
                scores[episode, number] = fish[score]
                finished[episode, number] = fish.finished
        return len(streams)

    return {each.__name__: each for each in (run, decide_ahead, play_on)}


def kernel_for(design: Design, name: str) -> Callable[..., Any]:
    """One of an environment's kernels: "run", "decide_ahead" or "play_on"."""
    return _kernels(design)[name]
