"""skrl's stock PPO on a vector environment, and its IPPO on a school."""

import tempfile

import gymnasium as gym
import numpy as np
from pettingzoo.utils import BaseParallelWrapper
from skrl.envs.wrappers.torch import wrap_env
from skrl.utils.runner.torch import Runner

import fishworld
from fishworld.wrappers import UnseenMap

# skrl's networks take no bytes, so observations and states come as float32.
WORLD = {"size": 9, "n_fish": 3, "max_steps": 20, "dtype": "float32"}
NETWORK = [{"name": "net", "input": "OBSERVATIONS", "layers": [64], "activations": "tanh"}]


class Outermost(BaseParallelWrapper):
    """skrl reads PettingZoo's spaces from `unwrapped`, which would pass over any other wrapper."""

    unwrapped = property(lambda self: self)


def train(env, agent, read):
    """`read` gives each fish's reward, ending and search time from what skrl's trainer is given."""
    env = wrap_env(env, verbose=False)
    step, returns, search_times = env.step, 0, []

    def checked_step(actions):
        nonlocal returns
        result = step(actions)
        rewards, ended, times = map(np.ravel, read(*result[1:]))
        returns = returns + rewards
        assert (returns[ended] == -times[ended]).all()
        search_times.extend(times[ended])
        returns[ended] = 0
        return result

    env.step = checked_step
    with tempfile.TemporaryDirectory() as folder:
        experiment = {"directory": folder, "write_interval": 0, "checkpoint_interval": 0}
        configuration = {
            "seed": 0,
            "models": {
                "separate": True,
                "policy": {"class": "CategoricalMixin", "network": NETWORK, "output": "ACTIONS"},
                "value": {"class": "DeterministicMixin", "network": NETWORK, "output": "ONE"},
            },
            "memory": {"class": "RandomMemory", "memory_size": -1},
            "agent": {"rollouts": 64, "learning_epochs": 2, "experiment": experiment, **agent},
            "trainer": {
                "class": "SequentialTrainer",
                "timesteps": 256,
                "headless": True,
                "disable_progressbar": True,
            },
        }
        Runner(env, configuration).run()
    assert len(set(search_times)) > 5
    print(f"{agent['class']}: {len(search_times)} returns were minus the search times")


def read_vector(rewards, terminated, truncated, info):
    return rewards, terminated | truncated, info.get("final_info", info)["search_time"]


def read_school(rewards, terminated, truncated, infos):
    ended = [terminated[fish] | truncated[fish] for fish in rewards]
    return list(rewards.values()), ended, [infos[fish]["search_time"] for fish in rewards]


envs = gym.make_vec("Fishworld-v0", 8, autoreset_mode="SameStep", **WORLD)
train(envs, {"class": "PPO"}, read_vector)

# IPPO needs every fish at every step, so those that have finished wait for the rest.
school = Outermost(UnseenMap(fishworld.parallel_env(wait_for_all=True, **WORLD)))
parts = (
    "learning_rate_scheduler",
    "observation_preprocessor",
    "state_preprocessor",
    "value_preprocessor",
)
for_each_fish = {f"{part}_kwargs": {fish: {} for fish in school.possible_agents} for part in parts}
train(school, {"class": "IPPO", **for_each_fish}, read_school)
