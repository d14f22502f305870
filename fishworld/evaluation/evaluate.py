"""`fishworld.evaluate`: a policy's mean over a fixed list of worlds, with its error."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np

from fishworld import baselines, learned
from fishworld.core.observer import FishPolicy
from fishworld.envs.guests import has_guests, new_engine
from fishworld.evaluation import searches
from fishworld.evaluation.execution import Workers, progress_bar
from fishworld.evaluation.results import Estimate, Result
from fishworld.learned.run_folder import shipped_names
from fishworld.settings.checks import MAX_SEED, fits_in_memory, one_of, whole_number
from fishworld.settings.world import SCRIPTED, WORLDS, PolicyLike, WorldSettings, world_settings

Outcome = TypeVar("Outcome")

MAX_EPISODES = 10**8
DEFAULT_SEARCHES = 20_000
LEAST_DEFAULT_EPISODES = 1_000
_WORK_IN_CHUNK = 8_000_000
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
    """Run `episodes` worlds to their end, with `policy` moving the focal fish.

    `policy` is a baseline's name, a run folder, or a function of one observation or of a batch.
    A run folder is evaluated in the environment that it was trained in, changed by any `settings`,
    unless `env` is given. Every policy meets the same worlds for the same `seed`, and no number of
    `workers` changes the result.
    """
    is_trained = not callable(policy) and policy not in SCRIPTED
    if is_trained and env is None and policy not in shipped_names():
        run = learned.open_run(policy)  # type: ignore[arg-type]
        env, settings = run.env, run.settings | settings
    env = one_of("env", env or "Fishworld-v0", WORLDS)
    seed = whole_number("seed", seed, 0, MAX_SEED)
    world = world_settings(env, **settings)
    if episodes is None:
        episodes = max(DEFAULT_SEARCHES // world.n_focal, LEAST_DEFAULT_EPISODES)
    episodes = whole_number("episodes", episodes, 1, MAX_EPISODES)
    fits_in_memory(f"the results of {episodes:,} episodes", 20 * episodes * world.n_focal)

    play, chunk, thread_safe = _plan(policy, world, episodes, deterministic)
    pool = Workers(workers, ray)
    if not thread_safe and ray is None:
        pool = Workers(1)
    name = describe(policy)
    chunks = _run(partial(play, seed), episodes, chunk, pool, name if progress else None)
    search_times, found = (np.concatenate(part) for part in zip(*chunks, strict=True))
    mean, stderr, _ = Estimate.of(search_times.mean(axis=1))
    return Result(
        policy=name,
        env=env,
        settings=world.as_keywords(),
        seed=seed,
        episodes=episodes,
        actions=("deterministic" if deterministic else "sampled") if is_trained else None,
        mean=mean,
        stderr=stderr,
        truncated=float((~found).mean()),
        search_times=search_times,
    )


def describe(policy: PolicyLike) -> str:
    if callable(policy):
        return str(getattr(policy, "name", getattr(policy, "__name__", type(policy).__name__)))
    return os.fspath(policy)


def _plan(
    policy: PolicyLike, world: WorldSettings, episodes: int, deterministic: bool
) -> tuple[Callable[[int, range], searches.Searches], int, bool]:
    """How to play a chunk of worlds, how many make a chunk, and whether threads may share them."""
    if policy in SCRIPTED and not has_guests(world):
        play = partial(searches.play_scripted, str(policy), world)
        play(0, range(0))  # Compile and fit once, before threads start.
        return (
            play,
            max(_WORK_IN_CHUNK // (world.n_fish * world.shape[0] * world.shape[1]), 1),
            True,
        )
    new_engine(world, 1)  # A fault in the other fish is not the policy's.
    n_slots = searches.batch_size(world, episodes)
    if not callable(policy):
        policy = baselines.make(policy, 0, deterministic=deterministic, **world.as_keywords())
    if isinstance(policy, FishPolicy):
        policy.check_fits(world)
        return (
            partial(searches.play, policy, world, n_slots),
            8 * n_slots,
            not callable(world.others),
        )
    policy, few_slots = searches.as_batched(policy, world, n_slots)
    return partial(searches.play_users_policy, policy, world, few_slots), 8 * n_slots, False


def _run(
    play: Callable[[range], Outcome], episodes: int, chunk: int, pool: Workers, label: str | None
) -> list[Outcome]:
    chunks = [range(episodes)[start : start + chunk] for start in range(0, episodes, chunk)]
    outcomes = []
    with progress_bar(f"evaluating {label}", len(chunks), label is not None) as show:
        for outcome in pool.map([partial(play, worlds) for worlds in chunks]):
            outcomes.append(outcome)
            show(len(outcomes))
    return outcomes
