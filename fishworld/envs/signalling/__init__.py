"""The signalling games: Alice tells moments of her belief, and Bob updates by maximum entropy."""

from typing import Any

from gymnasium import Env
from gymnasium.vector import VectorEnv

from fishworld.envs import parallel
from fishworld.envs.signalling.layout import observation_layout as observation_layout
from fishworld.envs.single import FishworldEnv
from fishworld.envs.vector import FishworldVectorEnv


# skrl recognises an environment by its direct bases, so Gymnasium's are named again.
class SignallingEnv(FishworldEnv, Env[Any, Any]):
    """The agent plays `role` against `partner`."""

    def __init__(
        self, game: str = "Signalling-v0", render_mode: str | None = None, **settings: Any
    ) -> None:
        super().__init__(render_mode, env=game, **settings)


class SignallingVectorEnv(FishworldVectorEnv, VectorEnv[Any, Any, Any]):
    def __init__(self, num_envs: int = 1, game: str = "Signalling-v0", **settings: Any) -> None:
        super().__init__(num_envs, env=game, **settings)


def signalling_env(game: str = "Signalling-v0", **settings: Any) -> Any:
    """A turn-based PettingZoo game, in which Alice and Bob are both agents."""
    return parallel.env(game, **settings)


def signalling_parallel_env(game: str = "Signalling-v0", **settings: Any) -> Any:
    """The same game in simultaneous ticks."""
    return parallel.parallel_env(game, **settings)
