"""PufferLib's `snake` on our grid, with our view. These run in a Python that has PufferLib."""

import sys
import warnings
from typing import Any

import numpy as np

from benchmarks.timing import Burst

_LEAST_STEPS = 100
_LEAST_MOVES = 20_000
_LEARNERS = 1024


def _make_snake(n_instances: int, n_snakes: int) -> Any:
    from pufferlib.ocean.snake.snake import Snake

    return Snake(
        num_envs=n_instances,
        width=25,
        height=25,
        num_snakes=n_snakes,
        num_food=1,
        vision=2,
        max_snake_length=32,
        leave_corpse_on_death=False,
    )


def steps(n_instances: int, n_snakes: int) -> Burst:
    """Random moves. A snake that dies is reborn in the same step, so every one is counted."""
    env = _make_snake(n_instances, n_snakes)
    env.reset(0)
    n_agents = n_instances * n_snakes
    n_steps = max(_LEAST_STEPS, _LEAST_MOVES // n_agents)
    rng = np.random.default_rng(0)
    moves = list(rng.integers(4, size=(n_steps, n_agents), dtype=env.actions.dtype))

    def run() -> int:
        step = env.step
        for actions in moves:
            step(actions)
        return len(moves) * n_agents

    return Burst(run)


def training(recurrent: bool) -> Burst:
    """One rollout and update of PufferLib's trainer on lone snakes. Counts frames.

    It has its default network of width 128, with or without its LSTM, and its default batches. We
    give it Adam, which is cheaper than its default of Muon.
    """
    import torch
    from pufferlib import models, pufferl

    torch.set_num_threads(1)
    warnings.simplefilter("ignore", UserWarning)  # That there is no GPU.
    del sys.argv[1:]  # It reads its settings from there.
    config = pufferl.load_config("default")["train"]
    config |= {"env": "snake", "device": "cpu", "optimizer": "adam", "total_timesteps": 10**9}
    config["use_rnn"] = recurrent
    env = _make_snake(_LEARNERS, 1)
    env.agents_per_batch = _LEARNERS  # The LSTM needs it, and only PufferLib's vectorisers set it.
    network = models.Default(env)
    if recurrent:
        network = models.LSTMWrapper(env, network)
    trainer = pufferl.PuffeRL(config, env, network)

    def run() -> int:
        before = trainer.global_step
        trainer.evaluate()
        trainer.train()
        return trainer.global_step - before

    return Burst(run)
