"""Tianshou's multi-agent DQN, with a network for each fish of a school."""

import numpy as np
import torch
from tianshou.algorithm import DQN, MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.utils.net.common import Net
from tianshou.utils.torch_utils import policy_within_training_step

import fishworld

N_FISH, N_WORLDS, N_EPISODES = 3, 2, 30

search_times = []


class NotingSearchTimes(PettingZooEnv):
    def step(self, action):
        observation, rewards, terminated, truncated, info = super().step(action)
        if terminated or truncated:
            search_times.append([self.env.infos[fish]["search_time"] for fish in self.agents])
        return observation, rewards, terminated, truncated, info


def make_env():
    # Tianshou ends an episode at the first flag of any agent, so finders must wait for the rest.
    return NotingSearchTimes(fishworld.env(size=9, n_fish=N_FISH, max_steps=20, wait_for_all=True))


def learner(env):
    network = Net(state_shape=env.observation_space.shape, action_shape=4, hidden_sizes=[64])
    policy = DiscreteQLearningPolicy(model=network, action_space=env.action_space, eps_training=0.5)
    # A step is one fish's turn, and rewards come once all have chosen, so look a whole cycle ahead.
    return DQN(policy=policy, optim=AdamOptimizerFactory(), n_step_return_horizon=N_FISH)


torch.manual_seed(0)
env = make_env()
algorithm = MultiAgentOffPolicyAlgorithm(algorithms=[learner(env) for _ in env.agents], env=env)
envs, buffer = DummyVectorEnv([make_env] * N_WORLDS), VectorReplayBuffer(10_000, N_WORLDS)
collector = Collector(algorithm, envs, buffer, exploration_noise=True)
envs.seed(0)
with policy_within_training_step(algorithm.policy):
    collected = collector.collect(n_episode=N_EPISODES, reset_before_collect=True)
    algorithm.update(buffer, sample_size=256)

assert np.array_equal(-collected.returns, search_times)
assert np.ptp(search_times, axis=1).any(), "no two fish finished at different times"
print(f"{collected.returns.size} returns were minus the search times")
