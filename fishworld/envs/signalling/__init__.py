"""The signalling games for Gymnasium and PettingZoo."""

from fishworld.envs.signalling.multi_agent import (
    SignallingAECEnv,
    SignallingParallelEnv,
    signalling_env,
    signalling_parallel_env,
)
from fishworld.envs.signalling.single import SignallingEnv
from fishworld.envs.signalling.vector import SignallingVectorEnv

__all__ = [
    "SignallingAECEnv",
    "SignallingEnv",
    "SignallingParallelEnv",
    "SignallingVectorEnv",
    "signalling_env",
    "signalling_parallel_env",
]
