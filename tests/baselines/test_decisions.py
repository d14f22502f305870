import gymnasium as gym
import numpy as np
import pytest

import fishworld
from fishworld import baselines
from fishworld.baselines.search.likelihood import infotaxis_likelihood
from fishworld.envs.search.bounds import non_social_bound
from fishworld.grid.settings import WorldSettings
from fishworld.grid.torus import Torus
from fishworld.wrappers import BeliefMap, UnseenMap
from tests import literal
from tests.ids import SCRIPTED


@pytest.mark.parametrize(("name", "wrapper"), [("infotaxis", UnseenMap), ("social", BeliefMap)])
@pytest.mark.parametrize(("shape", "sensor_range"), [((13, 13), 2), ((8, 37), 1), ((7, 12), 2)])
def test_each_move_is_a_best_one_by_the_literal_equation_9(name, wrapper, shape, sensor_range):
    settings = {"size": shape, "sensor_range": sensor_range}
    env = wrapper(gym.make("Fishworld-v0", max_steps=60, **settings))
    policy, n_forced = baselines.make(name, seed=0, **settings), 0
    for seed in range(30):
        view, done = env.reset(seed=seed)[0], False
        while not done:
            observation, belief = np.split(view, [-shape[0] * shape[1]])
            move = policy(observation)
            if not fishworld.wrappers.as_grid(observation)[0].any():
                belief = belief.astype(float).reshape(shape) / belief.sum(dtype=float)
                best = literal.best_moves(
                    belief, (shape[0] // 2, shape[1] // 2), sensor_range, 1e-4
                )
                assert move in best
                n_forced += len(best) < 4
            view, _, terminated, truncated, _ = env.step(move)
            done = terminated or truncated
    assert n_forced > 20


@pytest.mark.parametrize("name", ["random", "infotaxis", "social", "lookahead", "planner"])
def test_ties_are_broken_evenly(name):
    lone = np.zeros((4000, 155), np.uint8)
    lone[:, -1] = 1
    assert np.bincount(baselines.make(name, seed=0)(lone)) == pytest.approx([1000] * 4, abs=110)


@pytest.mark.parametrize("name", SCRIPTED)
@pytest.mark.parametrize(
    "settings",
    [{}, {"size": (11, 40), "sensor_range": 1, "n_fish": 60, "observe_prob": 0.7, "n_decoys": 5}],
)
def test_a_baseline_outside_a_world_chooses_as_it_does_inside(name, settings):
    common = {"episodes": 40, "n_focal": 4, "others": "social", **settings}
    inside = fishworld.evaluate(name, **common)
    outside = fishworld.evaluate(baselines.make(name, **settings), **common)
    np.testing.assert_array_equal(outside.search_times, inside.search_times)


@pytest.mark.parametrize("name", SCRIPTED)
def test_moving_the_unseen_food_changes_no_choice(name):
    """The fish are inside the world, where the kernels could reach the food."""
    positions = [(0, 0), *np.random.default_rng(0).integers(0, 6, (11, 2)).tolist()]
    paths = []
    for food in [(30, 30), (25, 40), (40, 22)]:
        env = fishworld.parallel_env(size=60, n_fish=12, n_focal=1, others=name)
        env.reset(seed=0, options={"food": food, "positions": positions})
        paths.append([(env.step({"fish_0": 0}), env.state()[4:].tolist())[1] for _ in range(14)])
    assert paths[0] == paths[1] == paths[2]


def sweep_times(shape, sensor_range):
    settings = {"size": shape, "sensor_range": sensor_range, "n_fish": 1}
    env, policy = gym.make("Fishworld-v0", **settings), baselines.make("sweep", **settings)
    for food in np.ndindex(shape):
        observation, terminated = env.reset(options={"food": food, "positions": [(1, 2)]})[0], False
        while not terminated:
            observation, _, terminated, _, info = env.step(policy(observation))
        yield info["search_time"]


def test_sweep_meets_the_bound_exactly():
    assert sum(sweep_times((25, 25), 2)) == 5 * sum(range(1, 121)) == 58.08 * 625
    assert non_social_bound(WorldSettings()) == 58.08


@pytest.mark.parametrize(("shape", "sensor_range"), [((17, 23), 2), ((14, 9), 1), ((4, 6), 0)])
def test_sweep_is_near_the_bound_where_sides_do_not_divide(shape, sensor_range):
    bound = non_social_bound(WorldSettings(shape, sensor_range))
    assert bound <= np.mean(list(sweep_times(shape, sensor_range))) <= 1.06 * bound


def test_the_likelihood_is_zero_exactly_where_the_neighbour_had_already_looked():
    likelihood = infotaxis_likelihood(Torus(25, 25, 2))
    for move in range(4):
        origin = literal.moved((12, 12), (move + 2) % 4, (25, 25))
        zeros = {tuple(cell) for cell in np.argwhere(likelihood[move] == 0)}
        assert zeros == set(literal.square(origin, (25, 25), 2))
    totals = likelihood.sum(axis=0)
    assert totals[totals > 0] == pytest.approx(1)


def test_one_fish_beginning_again_clears_its_own_row_only():
    observations = np.zeros((2, 155), np.uint8)
    policy, moves = baselines.make("sweep"), []
    for step in range(22):
        observations[:, -5:] = np.eye(5)[[1 if step else 4, 1 if step % 10 else 4]]
        moves.append(policy(observations).tolist())
    assert moves[19:] == [[1, 1], [2, 1], [2, 1]]


@pytest.mark.parametrize(
    ("observation", "message"),
    [
        (np.zeros(59), "155 entries"),
        (np.full(155, 0.5), "normalised"),
        (np.full(155, -1), "0 to 255"),
    ],
)
def test_a_wrong_observation_is_refused(observation, message):
    with pytest.raises(ValueError, match=message):
        baselines.make("infotaxis")(observation)


@pytest.mark.parametrize("name", SCRIPTED)
@pytest.mark.parametrize(
    ("size", "sensor_range"), [((1, 9), 0), ((2, 2), 0), ((7, 1), 0), ((3, 70), 1), ((5, 6), 2)]
)
def test_scripted_fish_find_the_food_in_the_narrowest_worlds(name, size, sensor_range):
    world = {
        "size": size,
        "sensor_range": sensor_range,
        "n_fish": 12,
        "n_focal": 12,
        "max_steps": 10**5,
    }
    assert fishworld.evaluate(name, episodes=20, **world).truncated == 0
