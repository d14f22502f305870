import copy
import pickle
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import (
    FlattenObservation,
    FrameStackObservation,
    MaxAndSkipObservation,
    TransformObservation,
)
from pettingzoo.test import api_test, parallel_api_test
from pettingzoo.utils.wrappers import MultiEpisodeEnv, MultiEpisodeParallelEnv

import fishworld
from fishworld.baselines.search.likelihood import infotaxis_likelihood
from fishworld.errors import BadActionError
from fishworld.grid.torus import Torus
from fishworld.wrappers import BeliefMap, Features, GridObservation, TalkBelief, UnseenMap, as_grid
from tests import literal
from tests.ids import GAMES

WRAPPERS = [GridObservation, UnseenMap, BeliefMap, Features, partial(Features, inputs="unseen")]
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


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_copy_in_mid_episode_goes_on_alone(wrapper):
    env = wrapper(gym.make("Fishworld-v0"))
    env.reset(seed=0)
    env.step(1)
    twins = [env, copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    first, *others = ([twin.step(move) for move in (1, 2, 2)] for twin in twins)
    assert data_equivalence(others, [first, first], exact=True)


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("autoreset", [False, True])
def test_a_wrapped_simulator_equals_wrapped_parallel_environments(wrapper, autoreset):
    settings = {"size": 10, "n_fish": 5, "max_steps": 15}
    worlds = wrapper(fishworld.Simulator(3, autoreset=autoreset, copy=False, **settings))
    envs = [wrapper(fishworld.parallel_env(**settings)) for _ in range(3)]
    assert worlds.observation_space == envs[0].observation_space("fish_0")
    ours, theirs = worlds.reset(seed=4), [env.reset(seed=4 + k)[0] for k, env in enumerate(envs)]
    names, zeros = envs[0].possible_agents, np.zeros(worlds.observation_space.shape)
    for actions in np.random.default_rng(0).integers(0, 4, (40, 3, 5)):
        over = ~worlds.searching.any(axis=1)
        if not autoreset:
            ours = worlds.reset(mask=over)
            theirs = [env.reset()[0] if over[k] else theirs[k] for k, env in enumerate(envs)]
        np.testing.assert_array_equal(
            ours, [[seen.get(name, zeros) for name in names] for seen in theirs]
        )
        ours = worlds.step(actions).observations
        theirs = [
            (env.step(dict(zip(names, moves, strict=True))) if env.agents else env.reset())[0]
            for env, moves in zip(envs, actions, strict=True)
        ]


def test_features_and_moves_are_relative_to_the_heading():
    """A fish that has gone east sees a neighbour to its south on its right, then turns to it."""
    env = Features(fishworld.parallel_env(n_fish=2), inputs="raw")
    env.reset(seed=0, options={"food": (20, 20), "positions": [(5, 5), (8, 6)]})
    seen = env.step({"fish_0": 1, "fish_1": 0})[0]["fish_0"]  # At first, all face north.
    heading_left, ahead, right = 3, 0, 2
    assert np.argwhere(seen[:125].reshape(5, 5, 5)).tolist() == [
        [heading_left, 2 - ahead, 2 + right]
    ]
    cells = []
    for turn in (1, 0, 3, 2):
        env.step({"fish_0": turn, "fish_1": 0})
        cells.append(env.state()[4:6].tolist())
    assert cells == [[6, 6], [7, 6], [7, 7], [7, 6]]


@pytest.mark.parametrize(
    ("space", "chosen", "played"),
    [
        (gym.spaces.Discrete(5), [0, 3, 4], [1, 0, 4]),
        (gym.spaces.MultiDiscrete([4, 26]), [[0, 2], [3, 25], [2, 0]], [[1, 2], [0, 25], [3, 0]]),
    ],
)
def test_features_turn_only_the_move_of_an_action(space, chosen, played):
    world = OwnWorld(5, np.uint8)
    world.action_space = space
    view, gone_east = Features(world).new_view(3), np.zeros((3, 160), np.uint8)
    rows, gone_east[:, 151] = np.arange(3), 1
    for _ in range(2):
        view(gone_east, rows)
    assert view.action_space == space
    assert view.actions(chosen, rows).tolist() == played


@pytest.mark.parametrize("action", [4, -1, 7, 1.5, True, None, [1]])
def test_features_make_no_bad_action_good(action):
    single, school = Features(gym.make("Fishworld-v0")), Features(fishworld.parallel_env(n_fish=2))
    worlds = Features(fishworld.Simulator(1, n_fish=1))
    for env, actions in (
        (single, action),
        (school, {"fish_0": 0, "fish_1": action}),
        (worlds, [[action]]),
    ):
        env.reset(seed=0)
        with pytest.raises(BadActionError):
            env.step(actions)


def test_a_longer_observation_adds_the_turned_food_and_a_stayer_keeps_its_inputs():
    view, seen = Features(OwnWorld(5, np.uint8), "unseen").new_view(1), np.zeros((3, 160), np.uint8)
    seen[0, 154] = seen[1, 151] = seen[2, 155] = 1  # It begins, goes east, then stays.
    seen[:, 14] = 7  # Two cells to the east.
    _, moved, stayed = (view(step[None], np.arange(1))[0] for step in seen)
    assert np.argwhere(moved[-34:-9].reshape(5, 5) == 7).tolist() == [[0, 2]]  # Straight ahead.
    assert (moved[-4:].argmax(), stayed[-4:].argmax()) == (1, 0)
    assert stayed[:-34].any()


@pytest.mark.parametrize("inputs", ["sonar", "beliefs", 7])
def test_features_refuse_inputs_that_they_cannot_make(inputs):
    with pytest.raises(ValueError, match="inputs must be one of 'belief', 'unseen', 'raw'"):
        Features(gym.make("Fishworld-v0"), inputs)


def test_a_policy_behind_features_plays_as_it_does_in_the_wrapped_world():
    def turn(features):
        return (features[..., 226:] > 1).sum(axis=-1) % 3 % 2

    settings = {"size": 11, "n_fish": 3, "max_steps": 20}
    result = fishworld.evaluate(
        fishworld.policy(turn, wrapper=Features, batched=True),
        episodes=2000,
        n_focal=3,
        workers=1,
        **settings,
    )
    worlds = Features(fishworld.Simulator(2000, **settings))
    features = worlds.reset(seed=0)
    while worlds.searching.any():
        features, *_, search_times = worlds.step(turn(features))
    assert abs(search_times.mean() - result.mean) < 4 * 2**0.5 * result.stderr


class Hasty(gym.Wrapper):
    def reset(self, **options):
        self.env.reset(**options)
        return self.env.step(0)[::4]


class Twice(gym.vector.VectorWrapper):
    def step(self, actions):
        self.env.step(actions)
        return self.env.step(actions)


@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.wrappers.TimeLimit(MaxAndSkipObservation(gym.make("Fishworld-v0")), 9),
        lambda: Hasty(gym.make("Fishworld-v0")),
        lambda: Twice(gym.make_vec("Fishworld-v0", 2)),
        lambda: gym.vector.SyncVectorEnv([lambda: MaxAndSkipObservation(gym.make("Fishworld-v0"))]),
    ],
)
def test_a_map_refuses_an_inner_wrapper_that_skips_observations(make):
    env = UnseenMap(make())
    with pytest.raises(ValueError, match="skips some"):
        env.reset(seed=0), env.step(env.action_space.sample())


def test_a_wrappers_name_is_no_reason_to_refuse_it():
    env = UnseenMap(type("SkipIntro", (gym.Wrapper,), {})(gym.make("Fishworld-v0")))
    env.reset(seed=0)
    assert (env.step(1)[0][155:] == 0).sum() == 30


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_the_spec_makes_the_wrapper_again(wrapper):
    env = wrapper(gym.make("Fishworld-v0", size=9))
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
        if wrapper in (UnseenMap, BeliefMap):
            np.testing.assert_array_equal(more[:, : length + 55], observations)
            more = np.delete(more, range(length, length + 55), axis=1)
        elif wrapper is not GridObservation:
            np.testing.assert_array_equal(more[:, -59:-4], observations[:, length:])
            more = more[:, : seen.shape[1]]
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


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("env_id", [each for each in fishworld.ids() if each not in GAMES])
def test_every_fish_world_keeps_to_the_wrappers_space(wrapper, env_id):
    env = wrapper(gym.make(env_id, size=10, n_fish=4, max_steps=15))
    env.action_space.seed(0)
    seen = [env.reset(seed=0)[0]]
    for _ in range(60):
        observation, _, terminated, truncated, _ = env.step(env.action_space.sample())
        seen += [observation, env.reset()[0]] if terminated or truncated else [observation]
    assert all(map(env.observation_space.contains, seen))
    assert any(observation.any() for observation in seen)


@pytest.mark.parametrize(("size", "sensor_range"), [(3, 1), ((5, 7), 2), (SHAPE, 2), (30, 2)])
def test_any_observation_gives_a_talk_belief_in_its_space(size, sensor_range):
    world = gym.make("FishworldTalk-v0", size=size, sensor_range=sensor_range)
    view, rng = TalkBelief(world).new_view(8), np.random.default_rng(0)
    for _ in range(30):
        observations = arbitrary(rng, (6, *world.observation_space.shape))
        seen = view(observations, rng.permutation(8)[:6])
        assert all(map(view.space.contains, seen))
        assert seen.any(axis=1).tolist() == observations.any(axis=1).tolist()


def test_a_talk_belief_is_the_same_in_a_single_and_a_vector_environment():
    single = TalkBelief(gym.make("FishworldTalk-v0", size=30))
    vector = TalkBelief(gym.make_vec("FishworldTalk-v0", 1, size=30))
    np.testing.assert_array_equal([single.reset(seed=0)[0]], vector.reset(seed=0)[0])
    for action in np.random.default_rng(0).integers(0, [4, 26], (10, 2)):
        np.testing.assert_array_equal([single.step(action)[0]], vector.step(action[None])[0])
