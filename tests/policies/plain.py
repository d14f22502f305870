"""The definition of a policy's score: a plain Gymnasium loop over the worlds of `evaluate`."""

import gymnasium as gym
import numpy as np

import fishworld
from fishworld.kernels.streams import EVALUATION, streams_for


def plain_loop(new_policy, wrapper, episodes, env="Fishworld-v0", max_steps=None, **settings):
    """Each episode's actions in the world and its score. `new_policy` takes the wrapped env."""
    played, scores = [], []
    for stream in streams_for(EVALUATION, 0, 0, episodes):
        world = _Noted(gym.make(env, max_episode_steps=max_steps, **settings))
        _turn_to(world.unwrapped, stream)
        wrapped = wrapper(world) if wrapper else world
        policy, seen, over = new_policy(wrapped), wrapped.reset()[0], False
        while not over:
            seen, _, terminated, truncated, info = wrapped.step(policy(seen))
            over = terminated or truncated
        # A fish that begins in sight of the food has a search time of 0, and makes no move.
        played.append(world.actions[: info.get("search_time")])
        scores.append(info.get("search_time", world.total))
    return played, scores


def assert_as_in_a_plain_loop(policy, new_policy, wrapper, **world):
    played, scores = plain_loop(new_policy, wrapper, **world)
    np.testing.assert_allclose(fishworld.evaluate(policy, **world).scores[:, 0], scores, rtol=1e-5)
    if "env" not in world:
        moves = (path.moves[:, 0] for path in fishworld.trajectories(policy, **world))
        assert [each[each < 4].tolist() for each in moves] == played
    assert len(np.unique(np.concatenate(played))) > 1  # Or else any observation would have done.


def _turn_to(env, stream):
    """Let the next reset begin the evaluation's world, which no seed reaches."""
    everyone, streams = np.ones(1, bool), np.array([stream])
    env.reset(seed=0)
    env._env.seed(everyone, streams)
    env.reset()
    env.np_random = np.random.default_rng(int(env._env.policy_streams()[0, 0]))
    env._env.seed(everyone, streams)


class _Noted(gym.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.actions, self.total = [], 0.0

    def step(self, action):
        outcome = self.env.step(action)
        self.actions.append(np.asarray(action).tolist())
        self.total += outcome[1]
        return outcome
