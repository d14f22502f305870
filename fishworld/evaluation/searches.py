"""Running a fixed list of worlds to their end. World k depends on (seed, k) alone."""

import contextlib
import copy
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.core.batch import SKIP, Mask, play_out
from fishworld.core.observation import Observation, observation_length
from fishworld.core.observer import FishPolicy, Streams
from fishworld.core.state import bytes_for_world, new_state
from fishworld.core.streams import EVALUATION, streams_for
from fishworld.envs.checks import checked_move
from fishworld.envs.engine import BadActionError, scripted_others
from fishworld.envs.guests import ask, new_engine
from fishworld.settings.world import SCRIPTED, WorldSettings

Searches = tuple[NDArray[np.int64], Mask]
"""[world, focal fish]: the search times, and whether each search ended at the food."""

_BATCH_ROWS = 512
_BATCH_BYTES = 2**27


class PolicyError(RuntimeError):
    """A user's policy raised, or returned something that is not an action."""


def play_scripted(name: str, settings: WorldSettings, seed: int, worlds: range) -> Searches:
    """Wholly inside one kernel, for worlds in which every fish is scripted."""
    focal = np.full(settings.n_focal, SCRIPTED.index(name), np.uint8)
    state, beliefs = new_state(settings, 1, np.append(focal, scripted_others(settings)))
    search_times = np.empty((len(worlds), settings.n_focal), np.int64)
    found = np.empty_like(search_times, np.bool_)
    streams = streams_for(EVALUATION, seed, worlds.start, len(worlds))
    play_out(state, beliefs, streams, search_times, found)
    return search_times, found


def batch_size(settings: WorldSettings, episodes: int) -> int:
    """How many worlds a policy is asked about at once."""
    as_believers = np.full(settings.n_fish, SCRIPTED.index("social"), np.uint8)
    affordable = _BATCH_BYTES // bytes_for_world(settings, as_believers)
    return max(min(episodes, max(_BATCH_ROWS // settings.n_focal, 16), affordable), 1)


def play(
    policy: Callable[..., Any], settings: WorldSettings, n_slots: int, seed: int, worlds: range
) -> Searches:
    """Through a batched policy. A slot whose world has ended takes the next on the list."""
    if isinstance(policy, FishPolicy):
        policy = policy.fresh_copy()
    engine, n_focal = new_engine(settings, n_slots), settings.n_focal
    report = engine.new_report()
    search_times = np.empty((len(worlds), n_focal), np.int64)
    found = np.empty_like(search_times, np.bool_)
    world_streams = streams_for(EVALUATION, seed, worlds.start, len(worlds))
    occupant, n_begun = np.full(n_slots, -1), 0
    while True:
        running = engine.running()
        ended = ~running & (occupant >= 0)
        fish = engine.state.fish[ended, :n_focal]
        search_times[occupant[ended]], found[occupant[ended]] = fish["search_time"], fish["found"]
        occupant[ended] = -1
        free = np.flatnonzero(~running)[: len(worlds) - n_begun]
        if len(free):
            occupant[free] = range(n_begun, n_begun + len(free))
            n_begun += len(free)
            beginning = ~running & (occupant >= 0)
            engine.begin(beginning, streams=world_streams[occupant])
            engine.write_report(beginning, report)
            streams = engine.mind_streams()[:, :n_focal].ravel()
        elif not running.any():
            return search_times, found

        due, n_finished = engine.due(n_focal).ravel(), 0
        while not n_finished:
            try:
                actions = ask(policy, report.observations, due, streams)
                n_finished = engine.step(actions, report, SKIP, True)
            except BadActionError as error:
                error.world = worlds[occupant[error.world]]
                raise PolicyError(f"with seed {seed}, {error}") from None


def play_users_policy(
    policy: Callable[..., Any], settings: WorldSettings, n_slots: int, seed: int, worlds: range
) -> Searches:
    """`play`, naming the world in which the policy fails."""
    try:
        return play(policy, settings, n_slots, seed, worlds)
    except PolicyError:
        raise
    except Exception as error:
        failure = error
    # A whole batch fails at once, so halve the list for as long as a half fails alone.
    while len(worlds) > 1:
        for half in (worlds[: len(worlds) // 2], worlds[len(worlds) // 2 :]):
            try:
                play(policy, settings, n_slots, seed, half)
            except Exception as error:
                worlds, failure = half, error
                break
        else:
            break
    where = f"world {worlds[0]}" if len(worlds) == 1 else f"one of worlds {worlds[0]}-{worlds[-1]}"
    cause = f"{type(failure).__name__}: {failure}"
    raise PolicyError(f"with seed {seed}, the policy failed in {where}: {cause}") from failure


class OneAtATime:
    """Batches a policy that takes one observation, giving each fish of a world its own copy."""

    takes_streams = True  # So that the rows of finished fish come blank.

    def __init__(self, policy: Callable[..., Any], n_rows: int) -> None:
        self._copies = [policy, *(copy.deepcopy(policy) for _ in range(n_rows - 1))]

    def __call__(self, observations: Observation, streams: Streams) -> list[int]:
        return [
            checked_move(policy(observation)) if np.count_nonzero(observation) else 0
            for policy, observation in zip(self._copies, observations, strict=True)
        ]


def as_batched(
    policy: Callable[..., Any], settings: WorldSettings, n_slots: int
) -> tuple[Callable[..., Any], int]:
    """A user's policy and its slots. One that cannot take a batch gets a world at a time."""
    if getattr(policy, "takes_streams", False):
        return policy, n_slots
    lone = np.zeros(
        (n_slots * settings.n_focal, observation_length(settings.sensor_range)), np.uint8
    )
    lone[:, -1] = 1
    with contextlib.suppress(Exception):
        if np.shape(policy(lone.copy())) == (len(lone),):
            return policy, n_slots
    with contextlib.suppress(Exception):
        if np.ndim(policy(lone[0])) == 0:
            return OneAtATime(policy, settings.n_focal), 1
    return policy, n_slots  # It fails either way, and `play` reports how.
