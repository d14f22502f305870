"""Reinforcement-learning environments for research on social information.

Importing this package registers every environment with Gymnasium and PettingZoo.
"""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from fishworld.checks import import_extra
from fishworld.grid.settings import GridSettings as GridSettings
from fishworld.protocols import RETURN as RETURN
from fishworld.protocols import SEARCH_TIME as SEARCH_TIME
from fishworld.protocols import Batch as Batch
from fishworld.protocols import BatchedEnv as BatchedEnv
from fishworld.protocols import Game as Game
from fishworld.protocols import Player as Player
from fishworld.protocols import Policy as Policy
from fishworld.protocols import Recipe as Recipe
from fishworld.protocols import Renderer as Renderer
from fishworld.protocols import Tracks as Tracks
from fishworld.registry import game as game
from fishworld.registry import ids as ids
from fishworld.registry import register as register
from fishworld.scenario import Scenario as Scenario
from fishworld.settings import Settings as Settings
from fishworld.settings import setting as setting

if TYPE_CHECKING:
    from fishworld.envs.numpy_env import NumpyEnv as NumpyEnv
    from fishworld.envs.parallel import env as env
    from fishworld.envs.parallel import parallel_env as parallel_env
    from fishworld.envs.signalling import signalling_env as signalling_env
    from fishworld.envs.signalling import signalling_parallel_env as signalling_parallel_env
    from fishworld.envs.simulator import Simulator as Simulator
    from fishworld.evaluation.analyse import analyse as analyse
    from fishworld.evaluation.benchmarking.run import benchmark as benchmark
    from fishworld.evaluation.conformance import check_game as check_game
    from fishworld.evaluation.evaluate import evaluate as evaluate
    from fishworld.evaluation.record import record as record
    from fishworld.evaluation.seeds import Seeds as Seeds
    from fishworld.evaluation.signalling.cross_play import cross_play as cross_play
    from fishworld.evaluation.tables import Table as Table
    from fishworld.evaluation.trajectories import trajectories as trajectories
    from fishworld.evaluation.watch import watch as watch
    from fishworld.policies.mixture import Mixture as Mixture
    from fishworld.policies.resolve import policy as policy
    from fishworld.populations.table import load_payoffs as load_payoffs
    from fishworld.populations.table import payoffs as payoffs
    from fishworld.training.curve import plot_curves as plot_curves
    from fishworld.training.exploitability import exploitability as exploitability
    from fishworld.training.runs import resume as resume
    from fishworld.training.runs import train as train

__version__ = "0.4.0"

# The subpackages and names below load on first use, so that importing Fishworld stays quick.
_SUBPACKAGES = (
    "baselines",
    "drawing",
    "information",
    "jax",
    "scripting",
    "training",
    "worlds",
    "wrappers",
)
_EXTRAS = {"jax": "jax", "training": "train"}
"""The subpackages that need more than the base install, each with the extra that brings it."""
_HOMES = {
    "Mixture": "policies.mixture",
    "NumpyEnv": "envs.numpy_env",
    "Seeds": "evaluation.seeds",
    "Simulator": "envs.simulator",
    "Table": "evaluation.tables",
    "analyse": "evaluation.analyse",
    "benchmark": "evaluation.benchmarking.run",
    "check_game": "evaluation.conformance",
    "cross_play": "evaluation.signalling.cross_play",
    "env": "envs.parallel",
    "evaluate": "evaluation.evaluate",
    "exploitability": "training.exploitability",
    "load_payoffs": "populations.table",
    "parallel_env": "envs.parallel",
    "payoffs": "populations.table",
    "plot_curves": "training.curve",
    "policy": "policies.resolve",
    "record": "evaluation.record",
    "resume": "training.runs",
    "signalling_env": "envs.signalling",
    "signalling_parallel_env": "envs.signalling",
    "train": "training.runs",
    "trajectories": "evaluation.trajectories",
    "watch": "evaluation.watch",
}
"""The module that defines each name."""


def _load(module: str) -> ModuleType:
    """Import one of our modules, and say which extra to install if it lacks a dependency."""
    subpackage = module.partition(".")[0]
    if subpackage in _EXTRAS:
        return import_extra(f"fishworld.{module}", _EXTRAS[subpackage])
    return import_module(f"fishworld.{module}")


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return _load(name)
    if name in _HOMES:
        return getattr(_load(_HOMES[name]), name)
    raise AttributeError(f"module 'fishworld' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*globals(), *_SUBPACKAGES, *_HOMES]
