"""PufferLib's `snake` on our grid, with our view. These run in a Python that has PufferLib."""

import sys
import warnings
from typing import Any

import numpy as np

from benchmarks.timing import Burst

_LEAST_STEPS, _LEAST_MOVES = 100, 20_000
_LEARNERS = 1024


def _worlds(n_worlds: int, n_snakes: int) -> Any:
    from pufferlib.ocean.snake.snake import Snake

    return Snake(
        num_envs=n_worlds,
        width=25,
        height=25,
        num_snakes=n_snakes,
        num_food=1,
        vision=2,
        max_snake_length=32,
        leave_corpse_on_death=False,
    )


def steps(n_worlds: int, n_snakes: int) -> Burst:
    """Random moves. A snake that dies is reborn in the same step, so every one is counted."""
    env, n_agents = _worlds(n_worlds, n_snakes), n_worlds * n_snakes
    env.reset(0)
    shape = max(_LEAST_STEPS, _LEAST_MOVES // n_agents), n_agents
    moves = list(np.random.default_rng(0).integers(4, size=shape, dtype=env.actions.dtype))

    def run() -> int:
        step = env.step
        for actions in moves:
            step(actions)
        return len(moves) * n_agents

    return Burst(run)


def training() -> Burst:
    """Its default network and batches, with Adam, which is cheaper than its default of Muon."""
    import torch
    from pufferlib import models, pufferl

    torch.set_num_threads(1)
    warnings.simplefilter("ignore", UserWarning)  # That there is no GPU.
    del sys.argv[1:]  # It reads its settings from there.
    config = pufferl.load_config("default")["train"]
    config |= {"env": "snake", "device": "cpu", "optimizer": "adam", "total_timesteps": 10**9}
    env = _worlds(_LEARNERS, 1)
    trainer = pufferl.PuffeRL(config, env, models.Default(env))

    def run() -> int:
        before = trainer.global_step
        trainer.evaluate()
        trainer.train()
        return trainer.global_step - before

    return Burst(run)
