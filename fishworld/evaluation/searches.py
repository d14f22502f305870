"""Running a fixed list of worlds to their end. World k depends on (seed, k) alone."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.observer import FishPolicy, Streams
from fishworld.envs.background import ask, new_engine
from fishworld.envs.search.batch import SKIP, Actions, Mask, play_out
from fishworld.envs.search.env import BadActionError, scripted_others
from fishworld.envs.search.state import new_state
from fishworld.evaluation.subject import Subject
from fishworld.grid.settings import SCRIPTED, WorldSettings
from fishworld.grid.torus import N_MOVES
from fishworld.kernels.streams import EVALUATION, streams_for

Searches = tuple[NDArray[np.int64], Mask]
"""[world, focal fish]: the search times, and whether each search ended at the food."""

_VACANT = -1


class PolicyError(RuntimeError):
    """A user's policy raised, or returned something that is not an action."""


class _RaisedError(PolicyError):
    """It raised in a batch, so the world is not yet known."""


def play_scripted(name: str, settings: WorldSettings, seed: int, worlds: range) -> Searches:
    """Wholly inside one kernel, for worlds in which every fish is scripted."""
    focal = np.full(settings.n_focal, SCRIPTED.index(name), np.uint8)
    state, beliefs = new_state(settings, 1, np.append(focal, scripted_others(settings)))
    search_times, found = _empty_searches(len(worlds), settings.n_focal)
    streams = streams_for(EVALUATION, seed, worlds.start, len(worlds))
    play_out(state, beliefs, streams, search_times, found)
    return search_times, found


class Turn(NamedTuple):
    """A step that has been chosen and not yet made."""

    active: Mask
    """[slot, focal fish]"""
    occupants: NDArray[np.int64]
    """[slot]: its world's place in the list being played."""
    actions: Actions


class Searcher:
    """Plays worlds through a batched policy. A slot whose world has ended takes the next one."""

    def __init__(self, subject: Subject) -> None:
        policy = subject.policy
        self.policy = policy.fresh_copy() if isinstance(policy, FishPolicy) else policy
        self.engine = new_engine(subject.world, subject.n_slots)
        self.report = self.engine.new_timestep()

    def turns(self, seed: int, worlds: range) -> Iterator[Turn]:
        """Play `worlds` to their end, pausing before each step, and fill `searches`."""
        engine, n_focal = self.engine, self.engine.settings.n_focal
        search_times, found = self.searches = _empty_searches(len(worlds), n_focal)
        world_streams = streams_for(EVALUATION, seed, worlds.start, len(worlds))
        occupants, n_begun = np.full(engine.n_worlds, _VACANT), 0
        while n_begun < len(worlds) or engine.running().any():
            free = np.flatnonzero(occupants == _VACANT)[: len(worlds) - n_begun]
            if len(free):
                occupants[free] = range(n_begun, n_begun + len(free))
                n_begun += len(free)
                beginning = np.bincount(free, minlength=engine.n_worlds) > 0
                engine.begin(beginning, streams=world_streams[occupants])
                engine.write_report(beginning, self.report)
                streams = engine.policy_streams()[:, :n_focal].ravel()
            active, n_finished = engine.active(n_focal), 0
            while not n_finished:
                try:
                    actions = self._ask(active, streams)
                    yield Turn(active, occupants, actions)
                    n_finished = engine.step(actions, self.report, SKIP, True)
                except BadActionError as error:
                    error.world = worlds[occupants[error.world]]
                    raise PolicyError(f"with seed {seed}, {error}") from None
            ended = ~engine.running() & (occupants != _VACANT)
            fish, places = engine.state.fish[ended, :n_focal], occupants[ended]
            search_times[places], found[places] = fish["search_time"], fish["found"]
            occupants[ended] = _VACANT

    def _ask(self, active: Mask, streams: Streams) -> Actions:
        try:
            actions = ask(self.policy, self.report.observations, active.ravel(), streams)
        except MemoryError:
            raise
        except Exception as error:
            raise _RaisedError(f"the policy failed: {_cause(error)}") from error
        if np.count_nonzero(actions // N_MOVES):
            self.engine.check_step(actions, SKIP)
        return actions


def play(subject: Subject, seed: int, worlds: range) -> Searches:
    """Through a batched policy, naming the world in which it fails."""
    try:
        return _play(subject, seed, worlds)
    except _RaisedError as error:
        failure = error.__cause__
    # A whole batch fails at once, so halve the list for as long as a half fails alone.
    while len(worlds) > 1:
        for half in (worlds[: len(worlds) // 2], worlds[len(worlds) // 2 :]):
            try:
                _play(subject, seed, half)
            except _RaisedError as error:
                worlds, failure = half, error.__cause__
                break
        else:
            break
    where = f"world {worlds[0]}" if len(worlds) == 1 else f"one of worlds {worlds[0]}-{worlds[-1]}"
    message = f"with seed {seed}, the policy failed in {where}: {_cause(failure)}"
    raise PolicyError(message) from failure


def _play(subject: Subject, seed: int, worlds: range) -> Searches:
    searcher = Searcher(subject)
    for _ in searcher.turns(seed, worlds):
        pass
    return searcher.searches


def _empty_searches(n_worlds: int, n_focal: int) -> Searches:
    return np.empty((n_worlds, n_focal), np.int64), np.empty((n_worlds, n_focal), np.bool_)


def _cause(error: BaseException | None) -> str:
    return f"{type(error).__name__}: {error}"
