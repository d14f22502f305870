import numpy as np
import pytest

import fishworld
from fishworld.wrappers import as_grid


def planes_after_a_step(**settings):
    simulator = fishworld.Simulator(200, n_fish=95, **settings)
    simulator.reset(seed=0)
    return as_grid(simulator.step(np.ones(simulator.shape, int)).observations).astype(int)


@pytest.fixture(scope="module")
def plain():
    return planes_after_a_step()


@pytest.mark.parametrize("neighbours", ["presence", "shuffled", "hidden"])
def test_no_control_changes_the_food(plain, neighbours):
    np.testing.assert_array_equal(
        planes_after_a_step(neighbours=neighbours)[:, :, 0], plain[:, :, 0]
    )


def test_presence_moves_every_neighbour_to_the_last_plane(plain):
    planes = planes_after_a_step(neighbours="presence")
    assert not planes[:, :, 1:5].any()
    np.testing.assert_array_equal(planes[:, :, 5], plain[:, :, 1:].sum(axis=2))


def test_shuffled_keeps_places_and_shows_uniform_moves(plain):
    planes = planes_after_a_step(neighbours="shuffled")
    np.testing.assert_array_equal(planes[:, :, 1:].sum(axis=2), plain[:, :, 1:].sum(axis=2))
    shares = planes[:, :, 1:].sum(axis=(0, 1, 3, 4)) / planes[:, :, 1:].sum()
    assert shares == pytest.approx([0.25] * 4 + [0], abs=0.015)


def test_hidden_shows_nobody():
    assert not planes_after_a_step(neighbours="hidden")[:, :, 1:].any()


def test_observe_prob_is_the_share_of_neighbours_noticed(plain):
    planes = planes_after_a_step(observe_prob=0.3)
    assert (planes <= plain).all()
    assert planes[:, :, 1:].sum() / plain[:, :, 1:].sum() == pytest.approx(0.3, abs=0.01)


def test_a_decoy_passes_the_food_and_vanishes_at_its_own():
    env = fishworld.parallel_env(n_fish=3, n_focal=1, others="sweep", n_decoys=1)
    layout = {"food": (10, 4), "decoy": (10, 9), "positions": [(20, 0), (10, 0), (10, 0)]}
    env.reset(seed=0, options=layout)
    found = []
    for _ in range(7):
        env.step({"fish_0": 1})
        found.append(env.state()[4:].reshape(3, 4)[1:, 3].tolist())
    assert found == [[0, 0]] + [[1, 0]] * 5 + [[1, 1]]


def test_a_focal_fish_does_not_sense_the_decoys_food():
    env = fishworld.parallel_env(n_fish=2, n_focal=1, n_decoys=1)
    layout = {"food": (10, 10), "decoy": (0, 1), "positions": [(0, 0), (20, 20)]}
    assert not as_grid(env.reset(seed=0, options=layout)[0]["fish_0"]).any()


def test_a_mix_gives_each_policy_its_count():
    env = fishworld.parallel_env(n_fish=8, size=200, others={"sweep": 3, "random": 4})
    env.reset(seed=0, options={"food": (100, 100), "positions": [(0, 0)] * 8})
    for _ in range(20):
        env.step({"fish_0": 0})
    columns = env.state()[4:].reshape(8, 4)[1:, 1]
    assert (columns == 20).tolist() == [True] * 3 + [False] * 4
