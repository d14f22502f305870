"""The values that training uses for each setting that the user leaves open."""

import dataclasses
from typing import Any

from fishworld.grid.settings import WorldSettings
from fishworld.training.settings import TrainingSettings

# Stable-Baselines3's defaults spend 90% of the time in updates. These use large minibatches.
_FISH: dict[str, Any] = {
    "steps": 5_000_000,
    "minutes": 2.9,
    "n_envs": 512,
    "minibatch": 2048,
    "epochs": 1,
    "hidden": 64,
    "learning_rate": 2e-3,
    "gamma": 0.97,
    "gae_lambda": 0.9,
    "entropy": 0.003,
}
_GAME = _FISH | {
    "steps": 6_000_000,
    "minutes": 4.9,
    "hidden": 128,
    "gamma": 1.0,
    "epochs": 2,
    "minibatch": 1024,
}
_BY_ALGORITHM: dict[str, dict[str, Any]] = {
    "ppo": {},
    "a2c": {"n_envs": 256},
    "dqn": {"steps": 2_000_000, "n_envs": 256, "minibatch": 512, "learning_rate": 1e-3},
    "recurrent-ppo": {"steps": 1_000_000, "n_envs": 256, "minibatch": 1024},
}

_N_CHECKPOINTS = 20
_LONGEST_SEGMENT = 5_000_000


def completed(training: TrainingSettings, settings: object) -> TrainingSettings:
    """`training` with the recipe's values in place of None, except for an unused budget."""
    given = {name: value for name, value in vars(training).items() if value is not None}
    is_fish = isinstance(settings, WorldSettings)
    recipe = (_FISH if is_fish else _GAME) | _BY_ALGORITHM[training.algorithm]
    if "steps" in given or "minutes" in given:
        recipe |= {"steps": None, "minutes": None}
    values = recipe | given
    usual_pace = (_FISH | _BY_ALGORITHM[training.algorithm])["steps"]  # About a minute's steps.
    segment = (values["steps"] or values["minutes"] * usual_pace) // _N_CHECKPOINTS
    if isinstance(settings, WorldSettings):
        # Episodes begin afresh at a checkpoint, so leave time for several whole searches.
        rows, columns = settings.shape
        segment = max(
            segment, 4 * values["n_envs"] * rows * columns // (2 * settings.sensor_range + 1)
        )
    values.setdefault("checkpoint_steps", max(min(int(segment), _LONGEST_SEGMENT), 1))
    return dataclasses.replace(training, **values)
