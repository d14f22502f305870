"""Wrappers for every interface, and the Stable-Baselines3 `VecEnv`."""

from typing import Any

from fishworld.checks import import_extra
from fishworld.wrappers.flat_actions import FlatActions
from fishworld.wrappers.observations import (
    BeliefMap,
    Features,
    GridObservation,
    TalkBelief,
    UnseenMap,
)
from fishworld.wrappers.views import as_grid

__all__ = [
    "BeliefMap",
    "Features",
    "FlatActions",
    "GridObservation",
    "TalkBelief",
    "UnseenMap",
    "as_grid",
]


def __getattr__(name: str) -> Any:
    # These two load torch.
    if name in ("SB3VecEnv", "make_vec_env"):
        return getattr(import_extra("fishworld.wrappers.sb3", "train"), name)
    raise AttributeError(f"module 'fishworld.wrappers' has no attribute {name!r}")
