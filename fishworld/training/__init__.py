"""The trainer behind `fishworld.train`, and the names with which to write your own network.

`ppo.py` is the learning algorithm, and `network.py` is the contract of the networks that it trains.
"""

from typing import TYPE_CHECKING, Any

from fishworld.checks import import_extra

if TYPE_CHECKING:
    from fishworld.training.layers import Linear, MinGRU
    from fishworld.training.network import Network, NetworkSpec, Output
    from fishworld.training.networks import MLP, Recurrent
    from fishworld.training.rollout import Experience

__all__ = ["MLP", "Experience", "Linear", "MinGRU", "Network", "NetworkSpec", "Output", "Recurrent"]

_HOMES = {
    "Experience": "rollout",
    "Linear": "layers",
    "MLP": "networks",
    "MinGRU": "layers",
    "Network": "network",
    "NetworkSpec": "network",
    "Output": "network",
    "Recurrent": "networks",
}


def __getattr__(name: str) -> Any:
    # These load on first use, so that a command can list its settings without loading torch.
    if name in _HOMES:
        return getattr(import_extra(f"{__name__}.{_HOMES[name]}", "train"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
