"""What the examples leave out: SuperSuit on either side of our wrappers, and skrl on every id."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import fishworld
from fishworld.wrappers import BeliefMap, Features, GridObservation, UnseenMap

pytestmark = pytest.mark.heavy


def episodes(env):
    generator, steps = np.random.default_rng(0), []
    for seed in range(3):
        steps.append(env.reset(seed=seed)[0])
        while env.agents:
            moves = generator.integers(4, size=len(env.agents))
            steps.append(env.step(dict(zip(env.agents, moves, strict=True)))[0])
    return steps


@pytest.mark.parametrize("wrapper", [GridObservation, UnseenMap, BeliefMap, Features])
def test_supersuit_may_pad_and_cast_on_either_side(wrapper):
    import supersuit

    def padded(env):
        return supersuit.dtype_v0(supersuit.black_death_v3(env), np.float32)

    settings = {"size": 9, "n_fish": 5, "max_steps": 12}
    inside = episodes(wrapper(padded(fishworld.parallel_env(**settings))))
    outside = episodes(padded(wrapper(fishworld.parallel_env(**settings))))
    assert not all(seen.any() for step in inside for seen in step.values())
    assert data_equivalence(inside, outside, exact=True)


@pytest.mark.parametrize("make", [fishworld.env, fishworld.parallel_env])
@pytest.mark.parametrize("name", ["frame_skip_v0", "frame_stack_v1"])
def test_what_would_spoil_a_map_is_refused(make, name):
    import supersuit

    def play():
        env = UnseenMap(getattr(supersuit, name)(make(), 2))
        env.reset(seed=0)
        for _ in range(20):
            env.step(0 if make is fishworld.env else dict.fromkeys(env.agents, 0))

    with pytest.raises(ValueError, match="outside this one"):
        play()


@pytest.mark.parametrize("env_id", fishworld.ids())
def test_skrl_recognises_every_environment(env_id):
    from skrl.envs.wrappers.torch import wrap_env

    for env in (gym.make(env_id), gym.make_vec(env_id, 2)):
        assert type(wrap_env(env, verbose=False)).__name__ == "GymnasiumWrapper"
    school = wrap_env(fishworld.parallel_env(env_id), verbose=False)
    assert type(school).__name__ == "PettingZooWrapper"
