import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from pettingzoo.test import api_test, parallel_api_test

import fishworld
from fishworld.baselines.allocation import infotaxis_likelihood
from fishworld.grid.torus import Torus
from fishworld.wrappers import BeliefMap, GridObservation, UnseenMap, as_grid
from tests import literal

WRAPPERS = [GridObservation, UnseenMap, BeliefMap]
SHAPE = (12, 15)
CENTRE = (6, 7)


def centred(grid, cell):
    return np.roll(grid, np.subtract(CENTRE, cell), (0, 1))


@pytest.mark.parametrize("wrapper", [UnseenMap, BeliefMap])
def test_maps_equal_bayes_rule_written_out(wrapper):
    likelihood = infotaxis_likelihood(Torus(*SHAPE, 2))
    env = wrapper(gym.make("Fishworld-v0", size=SHAPE, n_fish=20))
    rng, n_compared = np.random.default_rng(0), 0
    for seed in range(8):
        observation, _ = env.reset(seed=seed)
        belief, cell = np.ones(SHAPE), (0, 0)
        while not observation[:25].any():
            sensed = literal.square(cell, SHAPE, 2)
            for number, neighbour in enumerate(sensed):
                belief[neighbour] = 0
                for move in range(4 * (wrapper is BeliefMap)):
                    table = np.roll(likelihood[move], np.subtract(neighbour, CENTRE), (0, 1))
                    belief *= table ** observation[25 * (1 + move) + number]
            belief /= belief.max()
            assert env.observation_space.contains(observation)
            np.testing.assert_allclose(
                observation[155:].reshape(SHAPE), centred(belief, cell), atol=1e-4
            )
            move = rng.integers(4)
            observation, cell = env.step(move)[0], literal.moved(cell, move, SHAPE)
            n_compared += 1
    assert n_compared > 100


def test_the_grid_holds_the_planes():
    env = gym.make("FishworldCrowd-v0")
    flat, grid = env.reset(seed=0)[0], GridObservation(env).reset(seed=0)[0]
    assert grid.shape == (6, 5, 5)
    np.testing.assert_array_equal(grid.ravel(), flat[:150])
    with pytest.raises(ValueError, match="entries"):
        as_grid(np.zeros(154))


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("mode", AutoresetMode)
def test_a_wrapped_vector_equals_a_vector_of_wrapped(wrapper, mode):
    """So one fish finishing clears its own memory and no other."""
    settings = {"size": 11, "max_steps": 12}
    native = wrapper(gym.make_vec("Fishworld-v0", 4, autoreset_mode=mode, **settings))
    sync = gym.make_vec("Fishworld-v0", 4, "sync", {"autoreset_mode": mode}, [wrapper], **settings)
    assert data_equivalence(native.reset(seed=0), sync.reset(seed=0), exact=True)
    for actions in np.random.default_rng(0).integers(0, 4, (50, 4)):
        step = native.step(actions)
        assert data_equivalence(step, sync.step(actions), exact=True)
        ended = step[2] | step[3]
        if mode is AutoresetMode.DISABLED and ended.any():
            resets = [env.reset(options={"reset_mask": ended}) for env in (native, sync)]
            assert data_equivalence(*resets, exact=True)


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_parallel_and_aec_wrappers_agree_and_pass_the_checks(wrapper):
    parallel, aec = wrapper(fishworld.parallel_env(size=11)), wrapper(fishworld.env(size=11))
    seen = {agent: [view] for agent, view in parallel.reset(seed=1)[0].items()}
    moves = np.random.default_rng(0).integers(0, 4, 500)
    for move in moves:
        if parallel.agents:
            for agent, view in parallel.step(dict.fromkeys(parallel.agents, move))[0].items():
                seen[agent].append(view)
    aec.reset(seed=1)
    turns = {agent: iter(moves) for agent in aec.agents}
    for agent in aec.agent_iter():
        view, _, terminated, truncated, _ = aec.last()
        np.testing.assert_array_equal(view, seen[agent].pop(0))
        aec.step(None if terminated or truncated else next(turns[agent]))
    assert not any(seen.values())
    parallel_api_test(parallel, 50)
    api_test(aec, 50)


def test_wrapping_twice_or_something_else_is_refused():
    for env in (UnseenMap(gym.make("Fishworld-v0")), gym.make("CartPole-v1")):
        with pytest.raises(ValueError, match="Fishworld's own observations"):
            BeliefMap(env)
