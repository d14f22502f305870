"""NUMBA_DISABLE_JIT=1 plays the same episodes as the compiled kernels."""

import json
import os
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np

import fishworld

SMALL = {"size": 9, "sensor_range": 1}
GAMES = [
    ("Fishworld-v0", {"size": 300, "n_fish": 10}),  # Too wide for the records' small integers.
    ("Fishworld-v0", SMALL | {"n_fish": 30, "others": "social", "observe_prob": 0.5}),
    ("Signalling-v0", {}),
    ("SignallingReputation-v0", {}),
    ("SignallingDecide-v0", {"role": "bob"}),
]


def short_run():
    numbers = []
    for policy in ("random", "infotaxis", "social", "lookahead", "sweep", "planner"):
        world = SMALL | {"n_fish": 4, "others": policy, "max_steps": 30}
        numbers += list(fishworld.evaluate(policy, episodes=4, workers=1, **world).samples)
    for name, settings in GAMES:
        env = gymnasium.make(name, **settings)
        env.reset(seed=1)
        env.action_space.seed(0)
        for _ in range(6):
            observation, reward, terminated, truncated, _ = env.step(env.action_space.sample())
            numbers += [*observation, reward, terminated]
            if terminated or truncated:
                env.reset()
    return [float(number) for number in numbers]


def test_python_and_compiled_kernels_agree():
    compiled = short_run()
    variables = {"NUMBA_DISABLE_JIT": "1", "PYTHONPATH": str(Path(fishworld.__file__).parents[1])}
    command = [sys.executable, "-W", "error::RuntimeWarning", __file__]
    output = subprocess.check_output(command, env=os.environ | variables, timeout=300)
    np.testing.assert_allclose(json.loads(output), compiled, atol=1e-6)


if __name__ == "__main__":
    print(json.dumps(short_run()))
