"""`layout` and `state_layout` name the parts of what an interface really gives."""

from dataclasses import dataclass

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fishworld
from fishworld.wrappers import BeliefMap, Features, GridObservation, UnseenMap

INTERFACES = {
    "single": lambda: gym.make("Fishworld-v0").unwrapped,
    "vector": lambda: gym.make_vec("Fishworld-v0", 2),
    "parallel": fishworld.parallel_env,
    "aec": fishworld.env,
    "simulator": lambda: fishworld.Simulator(2),
}


@pytest.mark.parametrize("interface", INTERFACES)
def test_a_wrappers_layout_is_that_of_its_own_observations(interface):
    make = INTERFACES[interface]
    raw = dict(make().layout)
    assert raw["food"] == slice(0, 25)
    assert UnseenMap(make()).layout == raw | {"unseen_map": slice(155, 155 + 625)}
    assert BeliefMap(make()).layout == raw | {"belief_map": slice(155, 155 + 625)}
    assert GridObservation(make()).layout == {}

    features = Features(make())
    [length] = Features(gym.make("Fishworld-v0")).observation_space.shape
    covered = np.concatenate([np.arange(length + 999)[part] for part in features.layout.values()])
    assert_array_equal(covered, np.arange(length))
    assert features.state_layout.keys() == make().state_layout.keys() >= {"food", "positions"}


@pytest.mark.parametrize("interface", ["parallel", "aec", "simulator"])
def test_the_state_layout_finds_what_was_placed(interface):
    env = INTERFACES[interface]()
    positions = [(row, 2 * row) for row in range(10)]
    env.reset(seed=0, options={"food": (20, 3), "positions": positions})
    state = np.atleast_2d(env.state())[0]
    assert state[env.state_layout["food"]].tolist() == [20, 3]
    assert_array_equal(state[env.state_layout["positions"]].reshape(10, 2), positions)


@dataclass(frozen=True)
class NoSettings(fishworld.Settings):
    pass


class Still(fishworld.NumpyEnv):
    def __init__(self, settings, n_envs):
        space = gym.spaces.Box(0, 9, (3,), np.uint8)
        super().__init__(settings, n_envs, space, gym.spaces.Discrete(2), n_agents=2, step_limit=3)

    def _reset(self, env, options):
        pass

    def _step(self, actions, active):
        return np.zeros(active.shape), ~active

    def _observe(self):
        return np.tile([4, 5, 6], (self.n_envs, 2, 1))


class WithParts(Still):
    def __init__(self, settings, n_envs):
        super().__init__(settings, n_envs)
        self.layout = {"hunger": slice(0, 1), "place": slice(1, 3)}


class WithOwnState(WithParts):
    def state(self):
        return np.zeros((self.n_envs, 1))


class WithOwnStateLayout(WithOwnState):
    def __init__(self, settings, n_envs):
        super().__init__(settings, n_envs)
        self.state_layout = {"clock": slice(0, 1)}


@pytest.mark.usefixtures("own_registry")
@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        (Still, {"observation": [[4, 5, 6]] * 2}),
        (WithParts, {"hunger": [[4]] * 2, "place": [[5, 6]] * 2}),
        (WithOwnState, {}),
        (WithOwnStateLayout, {"clock": [0]}),
    ],
)
def test_a_numpy_envs_state_layout_follows_its_state(kind, expected):
    fishworld.register("Still-v0", fishworld.Game(NoSettings, kind))
    env = fishworld.parallel_env("Still-v0")
    env.reset(seed=0)
    found = {name: env.state()[..., part].tolist() for name, part in env.state_layout.items()}
    assert found == expected
