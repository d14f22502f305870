"""Reinforcement-learning environments for research on social information.

Importing this package registers every environment with Gymnasium and PettingZoo.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import gymnasium
import pettingzoo

from fishworld.checks import import_extra
from fishworld.envs.signalling.settings import GAMES
from fishworld.grid.settings import WORLDS

if TYPE_CHECKING:
    from fishworld.envs.parallel import env as env
    from fishworld.envs.parallel import parallel_env as parallel_env
    from fishworld.envs.signalling import signalling_env as signalling_env
    from fishworld.envs.signalling import signalling_parallel_env as signalling_parallel_env
    from fishworld.envs.simulator import Simulator as Simulator
    from fishworld.evaluation.analyse import analyse as analyse
    from fishworld.evaluation.benchmarking.run import benchmark as benchmark
    from fishworld.evaluation.evaluate import evaluate as evaluate
    from fishworld.training.runs import resume as resume
    from fishworld.training.runs import train as train

__version__ = "0.1.0"

_SUBPACKAGES = ("baselines", "information", "wrappers")
_HOMES = {
    "Simulator": "envs.simulator",
    "analyse": "evaluation.analyse",
    "benchmark": "evaluation.benchmarking.run",
    "env": "envs.parallel",
    "evaluate": "evaluation.evaluate",
    "parallel_env": "envs.parallel",
    "record": "evaluation.record",
    "resume": "training.runs",
    "signalling_env": "envs.signalling",
    "signalling_parallel_env": "envs.signalling",
    "train": "training.runs",
}


def __getattr__(name: str) -> Any:
    # Public names load on first use, so that importing the package costs no Numba start-up.
    if name in _SUBPACKAGES:
        return import_module(f"fishworld.{name}")
    if name in _HOMES:
        home = f"fishworld.{_HOMES[name]}"
        needs_torch = home.startswith("fishworld.training")
        return getattr(import_extra(home, "train") if needs_torch else import_module(home), name)
    raise AttributeError(f"module 'fishworld' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*globals(), *_SUBPACKAGES, *_HOMES]


def _register(
    env_id: str, kwargs: dict[str, Any], *, single: str, vector: str, aec: str, parallel: str
) -> None:
    gymnasium.register(
        env_id,
        entry_point=f"fishworld.envs.{single}",
        vector_entry_point=f"fishworld.envs.{vector}",
        kwargs=kwargs,
        # The environments make these checks themselves, and the wrappers cost as much as a step.
        order_enforce=False,
        disable_env_checker=True,
    )
    for form, entry_point in (("aec", aec), ("parallel", parallel)):
        pettingzoo.register(form, env_id, f"fishworld.envs.{entry_point}", kwargs=kwargs)


for _id, _settings in WORLDS.items():
    _register(
        _id,
        _settings,
        single="single:FishworldEnv",
        vector="vector:FishworldVectorEnv",
        aec="parallel:env",
        parallel="parallel:parallel_env",
    )
for _id in GAMES:
    _register(
        _id,
        {"game": _id},
        single="signalling:SignallingEnv",
        vector="signalling:SignallingVectorEnv",
        aec="signalling:signalling_env",
        parallel="signalling:signalling_parallel_env",
    )
