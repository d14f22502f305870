"""The signalling games, in which Alice knows more about a situation than Bob, but only he can act.

In a conversation, Alice sends a few messages. Each gives the mean, under her belief, of a function
of the situation, which is called its topic. Bob updates his prior to the nearest belief that fits
the messages (the maximum-entropy update), and then acts. Equation numbers are those of the paper on
entropic communication.

Start with `rules.py`, which has the order of play. It uses `dealing.py`, `messages.py` and
`listener.py`, all on the arrays of `state.py`. `batch.py` wraps those kernels for Python, and
`env.py` and `turn_based.py` are the environments. This file has their entry points.
"""

from typing import Any

from gymnasium import Env
from gymnasium.vector import VectorEnv

from fishworld.envs import parallel
from fishworld.envs.signalling.layout import observation_layout as observation_layout
from fishworld.envs.single import FishworldEnv
from fishworld.envs.vector import FishworldVectorEnv


# skrl recognises an environment by its direct bases, so Gymnasium's are named again.
class SignallingEnv(FishworldEnv, Env[Any, Any]):
    """One signalling game for Gymnasium. The agent plays `role`, and `partner` the other."""

    def __init__(
        self, game: str = "Signalling-v0", render_mode: str | None = None, **settings: Any
    ) -> None:
        super().__init__(render_mode, env=game, **settings)


class SignallingVectorEnv(FishworldVectorEnv, VectorEnv[Any, Any, Any]):
    """Many instances of a signalling game, as a Gymnasium vector environment."""

    def __init__(self, num_envs: int = 1, game: str = "Signalling-v0", **settings: Any) -> None:
        super().__init__(num_envs, env=game, **settings)


def signalling_env(game: str = "Signalling-v0", **settings: Any) -> Any:
    """A turn-based (AEC) PettingZoo environment, in which Alice and Bob are both agents."""
    return parallel.env(game, **settings)


def signalling_parallel_env(game: str = "Signalling-v0", **settings: Any) -> Any:
    """A parallel PettingZoo environment. Both players act at every step, but only one counts."""
    return parallel.parallel_env(game, **settings)
