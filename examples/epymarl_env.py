"""Schools in the Gymnasium form that EPyMARL's `gymma` takes: tuples, with a place for each fish.

With this folder on `PYTHONPATH`, EPyMARL's `env_args.key` is `epymarl_env:TalkingSchool-v0`, and
its `env_args.time_limit` is the setting `max_steps`. Register other ids in the same way.
"""

import gymnasium as gym
from gymnasium.spaces import Tuple

import fishworld
from fishworld.wrappers import Features, FlatActions


class School(gym.Env):
    def __init__(self, env, **settings):
        # A finished fish keeps its place, with zeros, until the last has finished too.
        world = fishworld.parallel_env(env, dtype="float32", wait_for_all=True, **settings)
        self.world = FlatActions(Features(world))
        self.fish = world.possible_agents
        self.n_agents = len(self.fish)
        self.observation_space = Tuple(map(self.world.observation_space, self.fish))
        self.action_space = Tuple(map(self.world.action_space, self.fish))

    def in_order(self, by_fish):
        return tuple(by_fish[fish] for fish in self.fish)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.in_order(self.world.reset(seed=seed, options=options)[0]), {}

    def step(self, actions):
        observations, rewards, terminated, truncated, infos = self.world.step(
            dict(zip(self.fish, actions, strict=True))
        )
        ended, cut = all(terminated.values()), any(truncated.values())
        # EPyMARL logs the last step's numbers, and tells a timeout from an ending by this key.
        info = {"episode_limit": cut}
        for name in infos[self.fish[0]]:
            info[name] = sum(each[name] for each in infos.values()) / self.n_agents
        return self.in_order(observations), self.in_order(rewards), ended, cut, info


gym.register(
    "TalkingSchool-v0",
    School,
    kwargs={"env": "FishworldTalk-v0", "size": 11, "n_fish": 3, "max_steps": 50},
    disable_env_checker=True,  # It expects a single reward.
)

if __name__ == "__main__":
    # The calls that `gymma` makes, with random actions.
    env = gym.wrappers.TimeLimit(gym.make("TalkingSchool-v0"), max_episode_steps=50)
    assert env.unwrapped.n_agents == 3
    assert [space.n for space in env.action_space] == [4 * 26] * 3
    env.reset(seed=0)
    env.action_space.seed(0)
    for episode in range(10):
        observations, _ = env.reset()
        total, ended, cut = 0, False, False
        while not (ended or cut):
            assert env.observation_space.contains(observations)
            actions = [int(action) for action in env.action_space.sample()]
            observations, rewards, ended, cut, info = env.step(actions)
            total += sum(rewards)
        print(f"episode {episode}: {info}")
        assert total / 3 == -info["search_time"]
        assert info["episode_limit"] != ended
