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
from fishworld.evaluation.plan import Plan
from fishworld.evaluation.rollout import Rollout
from fishworld.grid.actions import silence_of
from fishworld.grid.torus import NO_MOVE
from fishworld.protocols import Mask, PolicyLike, Tracks

_FEW_SLOTS = 64
_BYTES_BETWEEN_CHECKS = 2**26


class _Path(NamedTuple):
    positions: NDArray[np.int16]
    """[step, fish, (row, column)]"""
    moves: NDArray[np.int8]
    """[step, fish]: the move that leads to the next position, or 4 for none."""
    active: Mask
    """[step, fish]: it takes this step. In a search, the sum over steps is its search time."""
    food: NDArray[np.int16]
    """[step, (row, column)]"""


class Trajectory(_Path):
    """One world, from its start to after its last step. The focal fish come first.

    It is a named tuple of `positions`, `moves`, `active` and `food`, and has two arrays more.
    """

    foods: NDArray[np.int16]
    """[step, food, (row, column)]: `food` is the first of these."""
    said: NDArray[np.uint8] | None = None
    """[step, fish, (word, value)]: what goes out with each move, in a world with words."""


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
    env, owners, instants = rollout.env, [], []
    for _ in rollout:
        slots, before = np.flatnonzero(env.running()), _places(env.tracks())
        positions, active, foods = (part.take(slots, 0) for part in before)
        rollout.step()
        after, said = env.tracks(), env.unwrapped.messages()
        moves = np.where(active, after.last_moves.take(slots, 0), NO_MOVE).astype(np.int8)
        instants.append([positions, moves, active, foods, *([] if said is None else [said[slots]])])
        n_bytes += sum(part.nbytes for part in instants[-1])
        if n_bytes > n_checked + _BYTES_BETWEEN_CHECKS:
            n_checked = n_bytes
            fits_in_memory(f"the trajectories of {len(worlds):,} worlds", 2 * n_bytes)
        ended = slots[~env.running()[slots]]
        positions, present, foods = (part[ended] for part in _places(after))
        last = [positions, np.full(present.shape, NO_MOVE, np.int8), np.zeros_like(present), foods]
        if said is not None:
            last.append(np.full_like(said[ended], (silence_of(plan.settings), 0)))
        instants.append(last)
        owners += [rollout.occupants[slots], rollout.occupants[ended]]
    owner = np.concatenate(owners)
    places = np.split(owner.argsort(kind="stable"), np.bincount(owner).cumsum()[:-1])
    parts = [np.concatenate(part) for part in zip(*instants, strict=True)]
    return [_trajectory(*(part[own] for part in parts)) for own in places]


def _places(tracks: Tracks) -> tuple[Any, Any, Any]:
    foods = tracks.food[:, None] if tracks.foods is None else tracks.foods
    return np.asarray(tracks.positions, np.int16), tracks.present, np.asarray(foods, np.int16)


def _trajectory(
    positions: Any, moves: Any, active: Any, foods: Any, said: Any = None
) -> Trajectory:
    trajectory = Trajectory(positions, moves, active, foods[:, 0])
    trajectory.foods, trajectory.said = foods, said
    return trajectory
