"""Gymnasium's `AsyncVectorEnv` and Stable-Baselines3's `SubprocVecEnv`, by every start method.

`gym.make_vec` and `fishworld.wrappers.make_vec_env` step a whole batch at once, and are faster.
"""

import multiprocessing

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import SubprocVecEnv

# With the module's name in front, a new process imports Fishworld for itself.
ID, SETTINGS = "fishworld:Fishworld-v0", {"size": 11}
N_ENVS, SEED = 2, 7
SAME_STEP = gym.vector.AutoresetMode.SAME_STEP  # As Stable-Baselines3 resets.
# Every copy gets the same moves, so only their random streams can tell them apart.
MOVES = np.random.default_rng(0).integers(4, size=(300, 1)).repeat(N_ENVS, axis=1)


def make_env():
    return gym.make(ID, **SETTINGS)


def play(envs):
    """[copy, step]: each observation, followed by its reward."""
    return np.stack([np.column_stack(envs.step(moves)[:2]) for moves in MOVES], axis=1)


def check(name, envs, reset_with_seed, expected):
    envs.reset()
    first, second = play(envs)
    assert not np.array_equal(first, second), "unseeded copies share a random stream"
    reset_with_seed(envs)
    assert np.array_equal(play(envs), expected), "seeded copies differ from the native vector"
    envs.close()
    print(f"{name}: unseeded copies differ, and seeded ones equal the native vector")


def main():
    native = gym.make_vec(ID, N_ENVS, autoreset_mode=SAME_STEP, **SETTINGS)
    native.reset(seed=SEED)
    expected = play(native)
    for method in multiprocessing.get_all_start_methods():
        envs = gym.vector.AsyncVectorEnv(
            [make_env] * N_ENVS, context=method, autoreset_mode=SAME_STEP
        )
        check(f"AsyncVectorEnv, {method}", envs, lambda envs: envs.reset(seed=SEED), expected)
        envs = SubprocVecEnv([make_env] * N_ENVS, start_method=method)
        check(f"SubprocVecEnv, {method}", envs, seed_and_reset, expected)


def seed_and_reset(envs):
    envs.seed(SEED)
    envs.reset()


if __name__ == "__main__":
    main()
