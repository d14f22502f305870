"""The default recipe's speed against stock PPO's, and how soon it learns.

`python -m benchmarks` times `trainers`. `python -m benchmarks.training` prints the learning table.
"""

import tempfile
import time
from collections.abc import Callable
from functools import partial

import torch

import fishworld
from fishworld.cli.output import print_table
from fishworld.registry import DEFAULT_ID, settings_for
from fishworld.training.assignment import job_for
from fishworld.training.fast_ppo import quicker_precision
from fishworld.training.learner import Learner
from fishworld.training.settings import TrainingSettings

_WARMING_STEPS = 300_000
"""Untrained fish wander for long, which makes their episodes unlike those of a whole run."""
_BUDGETS = 1_800_000, 4_500_000
_EPISODES = 50_000


def trainers() -> dict[str, Callable[[], int]]:
    """Each learns from one batch, without validation, and returns its number of frames."""
    torch.set_num_threads(1)
    torch.distributions.Distribution.set_default_validate_args(False)  # As `train` does.
    chosen = {"stock PPO": TrainingSettings("stock-ppo")}
    for precision in dict.fromkeys(["float32", quicker_precision("cpu")]):
        chosen[f"default, {precision}"] = TrainingSettings(precision=precision)
    batches: dict[str, Callable[[], int]] = {}
    for name, training in chosen.items():
        learner = job_for(settings_for(DEFAULT_ID), training).learners(0)["fish"]
        batches[name], n_steps = partial(_batch, learner), 0
        while n_steps < _WARMING_STEPS:
            n_steps += _batch(learner)
    return batches


def _batch(learner: Learner) -> int:
    return learner.learn_batch(progress=0.0)[0]


def _run(steps: int, seed: int, episodes: int) -> tuple[str, ...]:
    with tempfile.TemporaryDirectory() as out:
        start = time.process_time()
        fishworld.train(out, steps=steps, seed=seed)
        seconds = time.process_time() - start
        result = fishworld.evaluate(out, episodes=episodes, workers=1)
    return f"{steps:,}", str(seed), f"{seconds:.1f}", str(result)


if __name__ == "__main__":
    _run(1, 0, 1)  # Loads or compiles the kernels.
    print_table(
        f"Whole runs, with validation. {_EPISODES:,} worlds: mean ± standard error",
        ["steps", "seed", "CPU seconds", "search time"],
        [_run(steps, seed, _EPISODES) for steps in _BUDGETS for seed in range(3)],
    )
