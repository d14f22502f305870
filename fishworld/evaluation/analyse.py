"""`fishworld.analyse`: counting a policy's moves against where the food was (4.13)."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from fishworld import registry
from fishworld.baselines.allocation import torus_of
from fishworld.checks import fits_in_memory, whole_number
from fishworld.errors import BadValueError
from fishworld.evaluation.analysis import Analysis, Counts, after_moving, bits_in_moves
from fishworld.evaluation.execution import TASKS_PER_WORKER, Workers, usable_cores
from fishworld.evaluation.jackknife import jackknife
from fishworld.evaluation.moves import moves_of, offset_cells
from fishworld.evaluation.plan import MAX_EPISODES, Plan
from fishworld.evaluation.results import Estimate
from fishworld.evaluation.rollout import Rollout
from fishworld.grid.torus import N_MOVES
from fishworld.kernels.streams import FITTING, streams_for
from fishworld.policies.resolve import described
from fishworld.protocols import PolicyLike

N_GROUPS = 32
"""World k is counted in group k % N_GROUPS, and the jackknife leaves out a group at a time."""


class UndersampledWarning(UserWarning):
    """An estimate of information may still be biased."""


class _Tally(NamedTuple):
    counts: Counts
    """[true or shuffled food, group, move, row, column]"""
    scores: Any
    """[world]"""
    n_truncated: int


def analyse(
    policy: PolicyLike,
    *,
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = False,
    **world: Any,
) -> Any:
    """Measure how much the moves of `policy` tell about the food, as an `Analysis`.

    The arguments are those of `evaluate`, and so are the worlds that are played.
    """
    pool, plan = Workers(workers, ray), Plan.of(policy, **world)
    whole_number("episodes", plan.episodes, N_GROUPS, MAX_EPISODES)
    own = plan.settings.game.analysis
    return (registry.load(own) if own else _analyse_moves)(plan, pool, progress)


def _analyse_moves(plan: Plan, pool: Workers, progress: bool) -> Analysis:
    world, episodes = plan.settings, plan.episodes
    Rollout(plan, range(1)).env.tracks()  # Refuses a game that has none.
    shape = (2, N_GROUPS, N_MOVES, *world.shape)
    n_copies = 3 + min(TASKS_PER_WORKER * (pool.count or usable_cores()), len(plan.chunks()))
    what = f"the counts of {episodes:,} worlds of size {world.size}"
    fits_in_memory(what, 8 * n_copies * int(np.prod(shape)) + 24 * episodes)

    counts, scores, n_truncated = np.zeros(shape, np.int64), [], 0
    for tally in plan.map(_tally, pool, "analysing", progress):
        counts += tally.counts
        scores.append(tally.scores)
        n_truncated += tally.n_truncated
    true, shuffled = counts
    if true.any(axis=(1, 2, 3)).sum() < 2:
        raise BadValueError(
            f"there are no moves to analyse: at size {world.size} and sensor_range "
            f"{world.sensor_range}, nearly every fish senses the food from the start"
        )
    analysis = Analysis(
        policy=plan.name,
        env=world.env,
        settings=described(world),
        seed=plan.seed,
        episodes=episodes,
        information=jackknife(bits_in_moves, after_moving(true)),
        information_before=jackknife(bits_in_moves, true),
        null=jackknife(bits_in_moves, after_moving(shuffled)),
        search_time=Estimate.of(np.concatenate(scores)),
        truncated=n_truncated / (episodes * world.n_focal),
        torus=torus_of(world),
        counts=true,
    )
    if analysis.undersampled:
        warnings.warn(
            f"{analysis.n_moves:,} moves are too few to remove the bias at size {world.size} "
            f"(the shuffled null is {analysis.null} bit); ask for more episodes",
            UndersampledWarning,
            stacklevel=3,
        )
    return analysis


def _tally(plan: Plan, worlds: range) -> _Tally:
    shape, n_cells = plan.settings.shape, int(np.prod(plan.settings.shape))
    counts = np.zeros((2, N_GROUPS * N_MOVES * n_cells), np.int64)
    # Shuffling whole foods among the paths, not single moves, keeps the correlations along a path
    # that set the size of the bias.
    dealt = streams_for(FITTING, plan.seed, worlds.start, len(worlds)) % np.uint64(n_cells)
    shuffled_food = np.array(np.unravel_index(dealt.astype(np.int64), shape))
    rollout = Rollout(plan, worlds)
    for made in moves_of(rollout):
        start = ((worlds.start + made.worlds) % N_GROUPS * N_MOVES + made.moves) * n_cells
        to_shuffled = shuffled_food[:, made.worlds] - made.positions
        for table, offsets in zip(counts, (made.offsets, to_shuffled), strict=True):
            np.add.at(table, start + offset_cells(offsets, shape), 1)
    scores, cut_short = rollout.scores
    by_group = counts.reshape(2, N_GROUPS, N_MOVES, *shape)
    return _Tally(by_group, scores.mean(axis=1), int(cut_short.sum()))
