"""`fishworld.trajectories`: every fish's path through the episodes that `evaluate` plays."""

import dataclasses
import itertools
from collections.abc import Iterator, Mapping
from functools import partial
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.checks import fits_in_memory, one_of
from fishworld.evaluation.execution import Workers
from fishworld.evaluation.moves import Integers
from fishworld.evaluation.plan import Plan
from fishworld.evaluation.rollout import Rollout
from fishworld.evaluation.tables import Table
from fishworld.grid.actions import silence_of
from fishworld.grid.torus import NO_MOVE
from fishworld.protocols import BatchedEnv, Mask, PolicyLike

_FEW_SLOTS = 64
_BYTES_BETWEEN_CHECKS = 2**26
_LANDMARK, _FIELD = "landmark:", "field:"

_Instant = dict[str, NDArray[Any]]
"""One instant of several episodes. Each array's first axis is the episodes."""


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
    """One episode, from its start to after its last step. The focal fish come first.

    It is a named tuple of `positions`, `moves`, `active` and `food`, with more as attributes.
    Index t of an array is the state before step t, or what the fish do at step t.
    """

    foods: NDArray[np.int16]
    """[step, food, (row, column)]: `food` is the first of these."""
    said: NDArray[np.uint8] | None = None
    """[step, fish, (word, value)]: what goes out with each move, where fish have words."""
    landmarks: Mapping[str, NDArray[np.int16]] = MappingProxyType({})
    """[step, (row, column)] of each landmark, by name."""
    fields: Mapping[str, NDArray[Any]] = MappingProxyType({})
    """Each declared field by name: [step, ...] for the instance, and [step, fish, ...] for fish.

    If the instance and its fish both have a field x, the two are "world.x" and "fish.x".
    """

    def __repr__(self) -> str:
        return repr(self._contents())

    def _repr_html_(self) -> str:
        return self._contents()._repr_html_()

    def _contents(self) -> Table:
        """A list of its arrays, which are too long to show."""
        arrays = {**self._asdict(), **vars(self)}
        for kind in ("landmarks", "fields"):
            arrays |= {f"{kind}[{name!r}]": array for name, array in arrays.pop(kind, {}).items()}
        rows = [(name, a.shape, a.dtype) for name, a in arrays.items() if a is not None]
        n_instants, n_fish = self.moves.shape
        title = f"Trajectory of {n_fish:,} fish over {n_instants - 1:,} steps"
        return Table(title, ["array", "shape", "type"], rows)

    def table(self) -> Table:
        """A row for each step of each fish, with its action, the places and the fields."""
        n_instants, n_fish = self.moves.shape
        columns: dict[str, NDArray[Any]] = {
            "step": np.arange(n_instants)[:, None],
            "fish": np.arange(n_fish),
            "row": self.positions[..., 0],
            "column": self.positions[..., 1],
            "move": self.moves,
            "active": self.active,
        }
        if self.said is not None:
            columns |= {"word": self.said[..., 0], "value": self.said[..., 1]}
        for name, place in {"food": self.food, **self.landmarks}.items():
            columns |= {f"{name} row": place[:, :1], f"{name} column": place[:, 1:]}
        for name, values in self.fields.items():
            if values.shape in ((n_instants,), (n_instants, n_fish)):  # Others fit in no column.
                heading = f"{name} field" if name in columns else name
                columns[heading] = values.reshape(n_instants, -1)
        cells = [np.broadcast_to(each, self.moves.shape).ravel() for each in columns.values()]
        rows = list(zip(*(column.tolist() for column in cells), strict=True))
        return Table(self._contents().title, list(columns), rows)

    def to_pandas(self) -> Any:
        """Its `table()` as a `pandas.DataFrame`, whose index is the step."""
        return self.table().to_pandas()


def trajectories(
    policy: PolicyLike,
    *,
    groups: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = False,
    **arguments: Any,
) -> Iterator[Trajectory]:
    """Yield a `Trajectory` for each episode that `evaluate` plays with these arguments, in order.

    An episode ends when its focal fish have finished or, with `groups`, when all fish have.
    """
    pool = Workers(workers, ray)
    plan = Plan.of(policy, **arguments)
    task = partial(_follow, everyone=one_of("groups", groups, (False, True)))
    Rollout(plan, range(1)).env.tracks()  # It raises in an environment that has no positions.
    policies = (plan.policy, *plan.settings.policies())
    if plan.thread_safe and all(getattr(each, "uses_streams", True) for each in policies):
        # Their random numbers do not depend on the batch, and small batches need less memory.
        plan = dataclasses.replace(plan, n_slots=min(plan.n_slots, _FEW_SLOTS))
    return itertools.chain.from_iterable(plan.map(task, pool, "following", progress))


def _follow(plan: Plan, episodes: range, everyone: bool) -> list[Trajectory]:
    """Play one chunk of episodes. This is what a worker does."""
    rollout = Rollout(plan, episodes, everyone=everyone)
    env = rollout.env
    instants: list[_Instant] = []
    n_bytes = n_bytes_checked = 0
    for _ in rollout:
        slots = np.flatnonzero(env.running())
        instant = _state_of(rollout, slots)
        rollout.step()
        instants.append(instant | _actions_of(env, slots, instant["active"]))

        ended = slots[~env.running()[slots]]
        if len(ended):
            instants.append(_last_instant(rollout, ended))

        n_bytes += sum(array.nbytes for array in instant.values())
        if n_bytes > n_bytes_checked + _BYTES_BETWEEN_CHECKS:
            n_bytes_checked = n_bytes
            fits_in_memory(f"the trajectories of {len(episodes):,} episodes", 3 * n_bytes)
    return _split_by_episode(instants)


def _state_of(rollout: Rollout, slots: Integers) -> _Instant:
    """A copy of the present state of the episodes in these slots."""
    env = rollout.env.unwrapped
    tracks = rollout.env.tracks()
    foods = tracks.food[:, None] if tracks.foods is None else tracks.foods
    arrays = {
        "episode": rollout.occupants,
        "positions": np.asarray(tracks.positions, np.int16),
        "active": tracks.present,
        "foods": np.asarray(foods, np.int16),
    }
    arrays |= {_LANDMARK + name: cells for name, cells in env.landmark_positions().items()}
    world_fields, fish_fields = env.world_fields(), env.fish_fields()
    shared_names = world_fields.keys() & fish_fields.keys()
    for owner, fields in (("world", world_fields), ("fish", fish_fields)):
        for name, values in fields.items():
            arrays[_FIELD + (f"{owner}.{name}" if name in shared_names else name)] = values
    return {name: array[slots] for name, array in arrays.items()}


def _actions_of(env: BatchedEnv, slots: Integers, active: Mask) -> _Instant:
    """What the fish in these slots did at the step that has just been made."""
    moves = np.where(active, env.tracks().last_moves[slots], NO_MOVE).astype(np.int8)
    said = env.unwrapped.messages()
    return {"moves": moves} if said is None else {"moves": moves, "said": said[slots]}


def _last_instant(rollout: Rollout, slots: Integers) -> _Instant:
    """The state after an episode's last step, when no fish moves or speaks."""
    instant = _state_of(rollout, slots)
    instant["active"][:] = False
    instant |= _actions_of(rollout.env, slots, instant["active"])
    if "said" in instant:
        instant["said"][:] = silence_of(rollout.plan.settings), 0
    return instant


def _split_by_episode(instants: list[_Instant]) -> list[Trajectory]:
    columns = {name: np.concatenate([each[name] for each in instants]) for name in instants[0]}
    episodes = columns.pop("episode")
    ends = np.bincount(episodes).cumsum()
    rows_of_episodes = np.split(episodes.argsort(kind="stable"), ends[:-1])
    return [
        _as_trajectory({name: column[rows] for name, column in columns.items()})
        for rows in rows_of_episodes
    ]


def _as_trajectory(arrays: Mapping[str, NDArray[Any]]) -> Trajectory:
    def with_prefix(prefix: str) -> dict[str, NDArray[Any]]:
        return {key.removeprefix(prefix): a for key, a in arrays.items() if key.startswith(prefix)}

    foods = arrays["foods"]
    trajectory = Trajectory(arrays["positions"], arrays["moves"], arrays["active"], foods[:, 0])
    trajectory.foods = foods
    trajectory.said = arrays.get("said")
    trajectory.landmarks = with_prefix(_LANDMARK)
    trajectory.fields = with_prefix(_FIELD)
    return trajectory
