"""`fishworld.analyse`: counting a policy's moves against where the food was (4.13)."""

import warnings
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fishworld.baselines.allocation import torus_of
from fishworld.checks import MAX_SEED, fits_in_memory, whole_number
from fishworld.errors import BadValueError
from fishworld.evaluation.analysis import Analysis, Counts, after_moving, bits_in_moves
from fishworld.evaluation.evaluate import (
    DEFAULT_SEARCHES,
    MAX_EPISODES,
    default_episodes,
)
from fishworld.evaluation.execution import Workers, progress_bar, usable_cores
from fishworld.evaluation.following import Follower, Integers, offset_cells
from fishworld.evaluation.jackknife import jackknife
from fishworld.evaluation.results import Estimate
from fishworld.evaluation.subject import Subject, describe
from fishworld.grid.settings import PolicyLike
from fishworld.grid.torus import N_MOVES
from fishworld.kernels.streams import FITTING, streams_for

N_GROUPS = 32
"""World k is counted in group k % N_GROUPS, and the jackknife leaves out a group at a time."""
_WORLDS_PER_SLOT = 16


class UndersampledWarning(UserWarning):
    """An estimate of information may still be biased."""


class _Tally(NamedTuple):
    counts: Counts
    """[true or shuffled food, group, move, row, column]"""
    n_moves: Integers
    """[world]"""
    n_truncated: int


def analyse(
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
) -> Analysis:
    """Measure how much the moves of `policy` tell about the food.

    The arguments are those of `evaluate`, and so are the worlds that are played.
    """
    seed, pool = whole_number("seed", seed, 0, MAX_SEED), Workers(workers, ray)
    if episodes is not None:
        episodes = whole_number("episodes", episodes, N_GROUPS, MAX_EPISODES)
    subject = Subject.of(policy, episodes or DEFAULT_SEARCHES, env, deterministic, **settings)
    world, name = subject.world, describe(policy)
    episodes = episodes or default_episodes(world)
    if not subject.is_thread_safe and ray is None:
        pool = Workers(1)

    chunk = max(_WORLDS_PER_SLOT * subject.n_slots, N_GROUPS**2 // world.n_focal)
    chunks = [range(episodes)[start : start + chunk] for start in range(0, episodes, chunk)]
    shape = (2, N_GROUPS, N_MOVES, *world.shape)
    n_copies = 3 + min(pool.count or usable_cores(), len(chunks))
    what = f"the counts of {episodes:,} worlds of size {world.size}"
    fits_in_memory(what, 8 * n_copies * int(np.prod(shape)) + 24 * episodes)

    counts, n_moves, n_truncated = np.zeros(shape, np.int64), [], 0
    with progress_bar(f"analysing {name}", len(chunks), progress) as show:
        for tally in pool.map([partial(_tally, subject, seed, worlds) for worlds in chunks]):
            counts += tally.counts
            n_moves.append(tally.n_moves)
            n_truncated += tally.n_truncated
            show(len(n_moves))
    true, shuffled = counts
    if true.any(axis=(1, 2, 3)).sum() < 2:
        raise BadValueError(
            f"there are no moves to analyse: at size {world.size} and sensor_range "
            f"{world.sensor_range}, nearly every fish senses the food from the start"
        )
    analysis = Analysis(
        policy=name,
        env=subject.env,
        settings=world.as_keywords(),
        seed=seed,
        episodes=episodes,
        information=jackknife(bits_in_moves, after_moving(true)),
        information_before=jackknife(bits_in_moves, true),
        null=jackknife(bits_in_moves, after_moving(shuffled)),
        search_time=Estimate.of(np.concatenate(n_moves) / world.n_focal),
        truncated=n_truncated / (episodes * world.n_focal),
        torus=torus_of(world),
        counts=true,
    )
    if analysis.undersampled:
        warnings.warn(
            f"{analysis.n_moves:,} moves are too few to remove the bias at size {world.size} "
            f"(the shuffled null is {analysis.null} bit); ask for more episodes",
            UndersampledWarning,
            stacklevel=2,
        )
    return analysis


def _tally(subject: Subject, seed: int, worlds: range) -> _Tally:
    shape, n_cells = subject.world.shape, subject.world.shape[0] * subject.world.shape[1]
    counts = np.zeros((2, N_GROUPS * N_MOVES * n_cells), np.int64)
    # Shuffling whole foods among the paths, not single moves, keeps the correlations along a path
    # that set the size of the bias.
    dealt = streams_for(FITTING, seed, worlds.start, len(worlds)) % np.uint64(n_cells)
    shuffled_food = np.array(np.unravel_index(dealt.astype(np.int64), shape))
    follower = Follower(subject)
    for chosen in follower.choices(seed, worlds):
        start = ((worlds.start + chosen.worlds) % N_GROUPS * N_MOVES + chosen.moves) * n_cells
        for table, food in zip(counts, (chosen.food, shuffled_food[:, chosen.worlds]), strict=True):
            np.add.at(table, start + offset_cells(chosen.positions, food, shape), 1)
    search_times, found = follower.searches
    by_group = counts.reshape(2, N_GROUPS, N_MOVES, *shape)
    return _Tally(by_group, search_times.sum(axis=1), int((~found).sum()))
