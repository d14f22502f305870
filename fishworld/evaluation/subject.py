"""Any fish policy, made ready to be asked about many worlds at once."""

import contextlib
import copy
import dataclasses
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from fishworld.baselines.fish import make_fish, world_for
from fishworld.baselines.observer import FishPolicy, Streams
from fishworld.baselines.scripted import codes_for
from fishworld.baselines.signalling import plays_signalling
from fishworld.envs.background import new_engine
from fishworld.envs.search.checks import checked_move
from fishworld.envs.search.state import bytes_for_world
from fishworld.errors import BadValueError
from fishworld.grid.observation import Observation, observation_length
from fishworld.grid.settings import PolicyLike, WorldSettings

_BATCH_ROWS = 512
_LEAST_SLOTS = 16
_BATCH_BYTES = 2**27


@dataclasses.dataclass(frozen=True)
class Subject:
    """A batched policy, with the world that it plays in."""

    policy: Callable[..., Any]
    env: str
    world: WorldSettings
    n_slots: int
    """How many worlds it is asked about at once."""

    @classmethod
    def of(
        cls,
        policy: PolicyLike,
        episodes: int,
        env: str | None = None,
        deterministic: bool = False,
        **settings: Any,
    ) -> "Subject":
        """From what `evaluate` takes: a name, a run folder or a function, and world settings."""
        if env is None and plays_signalling(policy, None):
            raise BadValueError(f"{describe(policy)} plays a signalling game, and is no fish")
        env, world = world_for(policy, env, settings)
        new_engine(world, 1)  # A fault in the other fish is not the policy's.
        if not callable(policy):
            policy = make_fish(policy, world, 0, deterministic)
        if isinstance(policy, FishPolicy):
            policy.check_fits(world)
        policy, n_slots = _as_batched(policy, world, _batch_size(world, episodes))
        return cls(policy, env, world, n_slots)

    @property
    def is_thread_safe(self) -> bool:
        return isinstance(self.policy, FishPolicy) and not callable(self.world.others)


def describe(policy: PolicyLike) -> str:
    if callable(policy):
        return str(getattr(policy, "name", getattr(policy, "__name__", type(policy).__name__)))
    return os.fspath(policy)


def most_bytes_for(world: WorldSettings) -> int:
    """What one world takes if every fish holds a belief."""
    return bytes_for_world(world, codes_for(["social"]).repeat(world.n_fish))


def _batch_size(world: WorldSettings, episodes: int) -> int:
    affordable = _BATCH_BYTES // most_bytes_for(world)
    return max(min(episodes, max(_BATCH_ROWS // world.n_focal, _LEAST_SLOTS), affordable), 1)


def _as_batched(
    policy: Callable[..., Any], world: WorldSettings, n_slots: int
) -> tuple[Callable[..., Any], int]:
    """A user's policy and its slots. One that cannot take a batch gets a world at a time."""
    if getattr(policy, "takes_streams", False):
        return policy, n_slots
    lone = np.zeros((n_slots * world.n_focal, observation_length(world.sensor_range)), np.uint8)
    lone[:, -1] = 1
    with contextlib.suppress(Exception):
        if np.shape(policy(lone.copy())) == (len(lone),):
            return policy, n_slots
    with contextlib.suppress(Exception):
        if np.ndim(policy(lone[0])) == 0:
            return _OneAtATime(policy, world.n_focal), 1
    return policy, n_slots  # It fails either way, and playing reports how.


class _OneAtATime:
    """Batches a policy that takes one observation, giving each fish of a world its own copy."""

    takes_streams = True  # So that the rows of finished fish come blank.

    def __init__(self, policy: Callable[..., Any], n_rows: int) -> None:
        self._copies = [policy, *(copy.deepcopy(policy) for _ in range(n_rows - 1))]

    def __call__(self, observations: Observation, streams: Streams) -> list[int]:
        return [
            checked_move(policy(observation)) if np.count_nonzero(observation) else 0
            for policy, observation in zip(self._copies, observations, strict=True)
        ]
