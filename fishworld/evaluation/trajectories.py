"""`fishworld.trajectories`: every fish's path through the worlds that `evaluate` plays."""

import dataclasses
import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.checks import fits_in_memory, one_of
from fishworld.evaluation.execution import Workers
from fishworld.evaluation.moves import steps_of
from fishworld.evaluation.plan import Plan
from fishworld.evaluation.rollout import Rollout
from fishworld.grid.torus import NO_MOVE
from fishworld.protocols import Mask, PolicyLike

_FEW_SLOTS = 64
_BYTES_BETWEEN_CHECKS = 2**26


class Trajectory(NamedTuple):
    """One world, from its start to after its last step. The focal fish come first."""

    positions: NDArray[np.int16]
    """[step, fish, (row, column)]"""
    moves: NDArray[np.int8]
    """[step, fish]: the move that leads to the next position, or 4 for none."""
    active: Mask
    """[step, fish]: it takes this step. In a search, the sum over steps is its search time."""
    food: NDArray[np.int16]
    """[step, (row, column)]"""


def trajectories(
    policy: PolicyLike,
    *,
    groups: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = False,
    **world: Any,
) -> Iterator[Trajectory]:
    """Yield a `Trajectory` for each world that `evaluate` plays with these arguments, in order.

    A world ends when its focal fish have finished or, with `groups`, when all have.
    """
    pool, plan = Workers(workers, ray), Plan.of(policy, **world)
    task = partial(_follow, everyone=one_of("groups", groups, (False, True)))
    Rollout(plan, range(1)).env.tracks()  # Refuses a game that has none.
    players = (plan.policy, *plan.settings.policies())
    if plan.thread_safe and all(getattr(each, "uses_streams", True) for each in players):
        # Their chance does not depend on the batch, and small batches hold less memory.
        plan = dataclasses.replace(plan, n_slots=min(plan.n_slots, _FEW_SLOTS))
    return itertools.chain.from_iterable(plan.map(task, pool, "following", progress))


def _follow(plan: Plan, worlds: range, everyone: bool) -> list[Trajectory]:
    rollout, n_bytes, n_checked = Rollout(plan, worlds, everyone=everyone), 0, 0
    owners, instants = [], []
    for step in steps_of(rollout):
        is_last = ~rollout.env.running()[step.slots]
        positions, moves, present, food = (p[step.slots[is_last]] for p in rollout.env.tracks()[:4])
        owners += [step.worlds, step.worlds[is_last]]
        instants += [
            _compact(step.positions, step.moves, step.active, step.food),
            _compact(positions, np.full_like(moves, NO_MOVE), np.zeros_like(present), food),
        ]
        n_bytes += sum(part.nbytes for part in instants[-2])
        if n_bytes > n_checked + _BYTES_BETWEEN_CHECKS:
            n_checked = n_bytes
            fits_in_memory(f"the trajectories of {len(worlds):,} worlds", 2 * n_bytes)
    owner = np.concatenate(owners)
    places = np.split(owner.argsort(kind="stable"), np.bincount(owner).cumsum()[:-1])
    parts = [np.concatenate(part) for part in zip(*instants, strict=True)]
    return [Trajectory(*(part[own] for part in parts)) for own in places]


def _compact(positions: Any, moves: Any, active: Any, food: Any) -> Trajectory:
    return Trajectory(
        positions.astype(np.int16), moves.astype(np.int8), active, food.astype(np.int16)
    )
