"""`fishworld.evaluate`: a policy's mean over a fixed list of episodes, with its error."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.fish import world_for
from fishworld.baselines.signalling import game_for, plays_signalling
from fishworld.checks import MAX_SEED, fits_in_memory, free_memory, one_of, whole_number
from fishworld.envs.background import has_guests
from fishworld.envs.signalling.settings import ALICES, BOBS, GAMES, SignallingSettings
from fishworld.evaluation import searches, signalling
from fishworld.evaluation.execution import Workers, progress_bar, usable_cores
from fishworld.evaluation.results import Estimate, Result
from fishworld.evaluation.subject import Subject, describe, most_bytes_for
from fishworld.grid.settings import SCRIPTED, WORLDS, PolicyLike, WorldSettings

Outcome = TypeVar("Outcome")

MAX_EPISODES = 10**8
DEFAULT_SEARCHES = 20_000
_LEAST_DEFAULT_EPISODES = 1_000
DEFAULT_GAMES = 2_000
_WORLDS_PER_SLOT = 8
_LEAST_CHUNK = 256
_MOST_CHUNKS = 4096
_WORK_IN_CHUNK = 3_000_000
"""Fish x cells x worlds, under a second for social fish."""


def evaluate(
    policy: PolicyLike,
    *,
    env: str | None = None,
    episodes: int | None = None,
    seed: int = 0,
    deterministic: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = False,
    **settings: Any,
) -> Result:
    """Play `episodes` to their end, with `policy` moving the focal fish, or as Alice or Bob.

    `policy` is a baseline's name, a run folder, or a function of one observation or of a batch.
    A run folder is evaluated in the environment that it was trained in, changed by any `settings`,
    unless `env` is given. Every policy meets the same episodes for the same `seed`, and no number
    of `workers` changes the result.
    """
    one_of("env", env, (*WORLDS, *GAMES, None))
    job = _Job(
        policy,
        whole_number("seed", seed, 0, MAX_SEED),
        deterministic,
        Workers(workers, ray),
        progress,
    )
    if episodes is not None:
        episodes = whole_number("episodes", episodes, 1, MAX_EPISODES)
    if plays_signalling(policy, env):
        return _evaluate_player(job, *game_for(policy, env, settings), episodes or DEFAULT_GAMES)
    env, world = world_for(policy, env, settings)
    return _evaluate_fish(job, env, world, episodes or default_episodes(world))


def default_episodes(world: WorldSettings) -> int:
    return max(DEFAULT_SEARCHES // world.n_focal, _LEAST_DEFAULT_EPISODES)


@dataclasses.dataclass(frozen=True)
class _Job:
    """The part of an evaluation that is the same for fish and for signalling."""

    policy: PolicyLike
    seed: int
    deterministic: bool
    pool: Workers
    progress: bool

    @property
    def is_trained(self) -> bool:
        return not callable(self.policy) and self.policy not in (*SCRIPTED, *ALICES, *BOBS)

    def run(
        self, play: Callable[[int, range], Outcome], episodes: int, chunk: int, thread_safe: bool
    ) -> list[Outcome]:
        pool = self.pool if thread_safe or self.pool.ray is not None else Workers(1)
        chunk = max(chunk, episodes // _MOST_CHUNKS)
        chunks = [range(episodes)[start : start + chunk] for start in range(0, episodes, chunk)]
        outcomes = []
        with progress_bar(
            f"evaluating {describe(self.policy)}", len(chunks), self.progress
        ) as show:
            for outcome in pool.map([partial(play, self.seed, part) for part in chunks]):
                outcomes.append(outcome)
                show(len(outcomes))
        return outcomes

    def result(
        self, env: str, settings: dict[str, Any], samples: NDArray[np.float64], **details: Any
    ) -> Result:
        mean, stderr, episodes = Estimate.of(samples)
        actions = "deterministic" if self.deterministic else "sampled"
        return Result(
            policy=describe(self.policy),
            env=env,
            settings=settings,
            seed=self.seed,
            episodes=episodes,
            actions=actions if self.is_trained else None,
            mean=mean,
            stderr=stderr,
            **details,
        )


def _evaluate_player(job: _Job, env: str, game: SignallingSettings, episodes: int) -> Result:
    fits_in_memory(f"the results of {episodes:,} episodes", 24 * episodes)
    play, thread_safe = signalling.plan(job.policy, game, job.deterministic)
    returns = np.concatenate(job.run(play, episodes, signalling.CHUNK, thread_safe))
    return job.result(env, game.as_keywords(), returns, returns=returns)


def _evaluate_fish(job: _Job, env: str, world: WorldSettings, episodes: int) -> Result:
    fits_in_memory(f"the results of {episodes:,} episodes", episodes * (18 * world.n_focal + 16))
    play, chunk, thread_safe = _plan(job.policy, world, episodes, job.deterministic)
    # Each thread has worlds of its own, and a very large one may fit in memory only once.
    has_room = (job.pool.count or usable_cores()) * most_bytes_for(world) < free_memory()
    chunks = job.run(play, episodes, chunk, thread_safe and has_room)
    search_times, found = (np.concatenate(part) for part in zip(*chunks, strict=True))
    return job.result(
        env,
        world.as_keywords(),
        search_times.mean(axis=1),
        truncated=float((~found).mean()),
        search_times=search_times,
    )


def _plan(
    policy: PolicyLike, world: WorldSettings, episodes: int, deterministic: bool
) -> tuple[Callable[[int, range], searches.Searches], int, bool]:
    """How to play a chunk of worlds, how many make a chunk, and whether threads may share them."""
    if policy in SCRIPTED and not has_guests(world):
        play = partial(searches.play_scripted, str(policy), world)
        play(0, range(0))  # Compile and fit once, before threads start.
        n_cells = world.shape[0] * world.shape[1]
        return play, max(_WORK_IN_CHUNK // (world.n_fish * n_cells), 1), True
    subject = Subject.of(policy, episodes, "Fishworld-v0", deterministic, **world.as_keywords())
    chunk = max(_WORLDS_PER_SLOT * subject.n_slots, _LEAST_CHUNK // world.n_focal)
    return partial(searches.play, subject), chunk, subject.is_thread_safe
