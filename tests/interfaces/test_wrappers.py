import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import FlattenObservation, FrameStackObservation, TransformObservation
from pettingzoo.test import api_test, parallel_api_test
from pettingzoo.utils.wrappers import MultiEpisodeEnv, MultiEpisodeParallelEnv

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
    np.testing.assert_array_equal(as_grid(np.append(flat, np.ones(55)), 2), grid)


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


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_an_empty_step_may_follow_the_end(wrapper):
    """SuperSuit's `black_death` makes one."""
    env = wrapper(fishworld.parallel_env(n_fish=2))
    env.max_cycles = 1
    env.reset(seed=0)
    env.step(dict.fromkeys(env.agents, 0))
    assert env.step({}) == ({}, {}, {}, {}, {})


def turns(env):
    env.reset(seed=0)
    for _ in env.agent_iter():
        yield {agent: env.observe(agent) for agent in env.agents}
        env.step(None if any(env.last()[2:4]) else 0)


def steps(env):
    yield env.reset(seed=0)[0]
    while env.agents:
        yield env.step(dict.fromkeys(env.agents, 0))[0]


@pytest.mark.parametrize(
    ("make", "repeated", "play"),
    [
        (fishworld.env, MultiEpisodeEnv, turns),
        (fishworld.parallel_env, MultiEpisodeParallelEnv, steps),
    ],
)
def test_an_inner_wrapper_may_begin_new_episodes(make, repeated, play):
    settings = {"size": 9, "n_fish": 12, "max_steps": 20}
    outside = list(play(UnseenMap(repeated(make(**settings), 4))))
    inside = list(play(repeated(UnseenMap(make(**settings)), 4)))
    assert len(outside) > 40
    assert data_equivalence(outside, inside, exact=True)


@pytest.mark.parametrize("make", [fishworld.env, fishworld.parallel_env])
def test_every_declared_space_is_the_wrappers(make):
    env = copy.deepcopy(GridObservation(make()))
    assert env.observation_space("fish_3") is env.observation_spaces["fish_3"]
    assert env.observation_space("fish_3").shape == (6, 5, 5)


def test_the_spec_makes_the_wrapper_again():
    env = BeliefMap(gym.make("Fishworld-v0", size=9))
    assert data_equivalence(gym.make(env.spec).reset(seed=0), env.reset(seed=0), exact=True)


class OwnWorld(gym.Env):
    """All that a wrapper needs to know of a world, whose observations may be longer than ours."""

    def __init__(self, n_more, dtype, **settings):
        ours = gym.make("Fishworld-v0", **settings).unwrapped
        self.settings, self.action_space = ours.settings, ours.action_space
        length = ours.observation_space.shape[0] + n_more
        self.observation_space = gym.spaces.Box(0, 255, (length,), dtype)


def arbitrary(rng, shape):
    """From rows of zeros to full ones, with any number of flags."""
    present = rng.random(shape) < rng.choice([0, 0.02, 0.2, 1], (shape[0], 1))
    return present * rng.integers(0, rng.choice([2, 256]), shape)


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize(("size", "sensor_range"), [(1, 0), (3, 1), ((5, 7), 2), (SHAPE, 2)])
def test_any_observation_in_the_space_gives_one_in_the_new_space(wrapper, size, sensor_range):
    settings, rng = {"size": size, "sensor_range": sensor_range}, np.random.default_rng(0)
    world = OwnWorld(0, np.uint8, **settings)
    plain = wrapper(world).new_view(8)
    longer = wrapper(OwnWorld(55, np.float32, **settings)).new_view(8)
    (length,) = world.observation_space.shape
    for _ in range(30):
        rows, observations = rng.permutation(8)[:6], arbitrary(rng, (6, length + 55))
        observations[~observations[:, :length].any(axis=1)] = 0
        seen = plain(observations[:, :length].astype(np.uint8, order="F"), rows)
        more = longer(observations.astype(np.float32), rows)
        assert all(map(plain.space.contains, seen))
        assert all(map(longer.space.contains, more))
        assert not seen[~observations.any(axis=1)].any()
        if wrapper is not GridObservation:
            np.testing.assert_array_equal(more[:, : length + 55], observations)
            more = np.delete(more, range(length, length + 55), axis=1)
        np.testing.assert_array_equal(more, seen)


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda seen: seen / 255, "whole numbers"),
        (lambda seen: seen - 1.0, "whole numbers"),
        (lambda seen: seen * np.nan, "whole numbers"),
        (lambda seen: seen[:-5], "155 entries"),
    ],
)
def test_observations_that_an_inner_wrapper_changed_are_refused(wrapper, change, cause):
    env = wrapper(TransformObservation(gym.make("Fishworld-v0"), change, None))
    with pytest.raises(ValueError, match=cause):
        env.reset(seed=0)


def stacked(env):
    return FlattenObservation(FrameStackObservation(env, 2))


@pytest.mark.parametrize(
    "make",
    [
        lambda: UnseenMap(gym.make("Fishworld-v0")),
        lambda: stacked(gym.make("Fishworld-v0")),
        lambda: gym.make_vec("Fishworld-v0", 2, "sync", wrappers=[stacked]),
        lambda: gym.make("CartPole-v1"),
        lambda: gym.make("Signalling-v0"),
    ],
)
def test_wrapping_twice_or_something_else_is_refused(make):
    with pytest.raises(ValueError, match="Fishworld's own observations"):
        BeliefMap(make())
