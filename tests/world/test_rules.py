import gymnasium as gym
import numpy as np
import pytest

import fishworld
from fishworld.wrappers import as_grid
from tests import literal

NORTH, EAST, SOUTH, WEST = range(4)


def scene(food, positions, **settings):
    env = fishworld.parallel_env(n_fish=len(positions), **settings)
    observations, _ = env.reset(seed=0, options={"food": food, "positions": positions})
    return env, observations


@pytest.mark.parametrize(
    ("shape", "sensor_range", "n_fish"),
    [
        *[((6, 3), 0, 5), ((11, 13), 5, 4), ((9, 14), 2, 15)],  # Neighbours are found fish by fish,
        *[((5, 200), 1, 150), ((9, 8), 0, 40), ((13, 9), 4, 70)],  # by bands,
        ((5, 200), 1, 270),  # cell by cell,
        *[((7, 11), 2, 40), ((25, 25), 2, 60), ((9, 40), 1, 30), ((7, 185), 3, 40)],  # or counted.
    ],
)
def test_random_episodes_follow_the_literal_rules(shape, sensor_range, n_fish):
    rng = np.random.default_rng(1)
    for _ in range(3):
        food, *positions = rng.integers(0, shape, (n_fish + 1, 2)).tolist()
        env, observations = scene(
            food, positions, size=shape, sensor_range=sensor_range, max_steps=12
        )
        world = literal.World(shape, sensor_range, food, positions)
        for step in range(1, 14):
            for agent, observation in observations.items():
                np.testing.assert_array_equal(observation, world.observation(int(agent[5:])))
            if not env.agents:
                break
            moves = {int(agent[5:]): int(rng.integers(4)) for agent in env.agents}
            early = {fish: world.found(fish) for fish in moves}
            world.step(moves)
            observations, *results = env.step({f"fish_{n}": move for n, move in moves.items()})
            for fish in moves:
                found = world.found(fish)
                assert [result[f"fish_{fish}"] for result in results] == [
                    0 if early[fish] else -1,
                    found,
                    step == 12 and not found,
                    {"search_time": 0 if early[fish] else step},
                ]
        assert not env.agents


@pytest.mark.parametrize(
    ("move", "row", "column"), [(NORTH, 1, 2), (EAST, 2, 3), (SOUTH, 3, 2), (WEST, 2, 1)]
)
def test_a_neighbour_sees_each_move_where_it_was_drawn(move, row, column):
    env, _ = scene((20, 20), [(5, 4), (5, 5)])
    observations, *_ = env.step({"fish_0": EAST, "fish_1": move})
    expected = np.zeros((6, 5, 5))
    expected[1 + move, row, column] = 1
    np.testing.assert_array_equal(as_grid(observations["fish_0"]), expected)
    assert observations["fish_1"][-5:].tolist() == np.eye(5)[move].tolist()


def views_after_one_step(food, positions, moves, **settings):
    env, _ = scene(food, positions, **settings)
    return np.array(list(env.step(dict(zip(env.agents, moves, strict=True)))[0].values()))


def test_permuting_the_fish_permutes_their_views():
    rng = np.random.default_rng(2)
    positions, moves, order = (
        rng.integers(0, 9, (40, 2)),
        rng.integers(0, 4, 40),
        rng.permutation(40),
    )
    views = views_after_one_step((0, 0), positions, moves, size=9)
    permuted = views_after_one_step((0, 0), positions[order], moves[order], size=9)
    np.testing.assert_array_equal(permuted, views[order])


def test_shifting_an_oblong_scene_changes_no_view():
    rng, shape = np.random.default_rng(3), np.array([7, 11])
    cells, moves = rng.integers(0, shape, (9, 2)), rng.integers(0, 4, 8)
    views = views_after_one_step(cells[0], cells[1:], moves, size=(7, 11))
    for shift in np.ndindex(7, 11):
        food, *positions = (cells + shift) % shape
        shifted = views_after_one_step(food, positions, moves, size=(7, 11))
        np.testing.assert_array_equal(shifted, views)


def test_a_finder_is_in_no_view_from_its_finishing_step_on():
    env, observations = scene((10, 10), [(10, 6), (10, 7)])
    assert as_grid(observations["fish_0"]).sum() == 1
    observations, _, terminated, _, _ = env.step({"fish_0": EAST, "fish_1": EAST})
    assert terminated == {"fish_0": False, "fish_1": True}
    assert not as_grid(observations["fish_0"]).any()
    assert not as_grid(env.step({"fish_0": NORTH})[0]["fish_0"]).any()


@pytest.mark.parametrize("n_fish", [255, 256, 257, 300])
def test_counts_saturate_on_one_cell_and_leave_no_trace(n_fish):
    env, observations = scene((20, 20), [(3, 3)] * n_fish)
    assert as_grid(observations["fish_7"])[5, 2, 2] == min(n_fish - 1, 255)
    observations, *_ = env.step({agent: int(agent[5:]) % 4 for agent in env.agents})
    assert as_grid(observations["fish_7"]).sum() == n_fish - 1


@pytest.mark.parametrize("others", fishworld.game("Fishworld-v0").scripted)
def test_where_everyone_sees_the_food_the_first_step_ends_for_free(others):
    env = gym.make("Fishworld-v0", size=5, others=others)
    observation, info = env.reset(seed=0)
    assert as_grid(observation).sum(axis=(1, 2)).tolist() == [1, 0, 0, 0, 0, 0]
    assert info == {"search_time": 0}
    assert env.step(EAST)[1:] == (0.0, True, False, {"search_time": 0})


def test_food_found_on_the_last_allowed_step_terminates():
    env, _ = scene((10, 10), [(10, 7), (0, 0)], max_steps=1)
    _, _, terminated, truncated, _ = env.step({"fish_0": EAST, "fish_1": EAST})
    assert terminated == {"fish_0": True, "fish_1": False}
    assert truncated == {"fish_0": False, "fish_1": True}


@pytest.mark.parametrize(
    ("settings", "length"),
    [({}, 4 * 49), ({"max_steps": 9}, 9), ({"max_episode_steps": 300}, 300)],
)
def test_each_name_of_the_step_limit_sets_it(settings, length):
    env = gym.make("FishworldSolo-v0", size=7, **settings)
    env.reset(seed=0, options={"food": (3, 3), "positions": [(0, 0)]})
    endings = [env.step(EAST)[2:4] for _ in range(length)]
    assert endings == [(False, False)] * (length - 1) + [(False, True)]


def test_starts_are_uniform_and_those_beside_the_food_are_kept():
    observations = fishworld.Simulator(50_000, n_fish=1).reset(seed=0)
    share_by_cell = observations[:, 0, :25].mean(axis=0)
    assert share_by_cell.sum() == pytest.approx(0.04, abs=0.003)
    assert share_by_cell == pytest.approx(np.full(25, 1 / 625), abs=0.0007)
