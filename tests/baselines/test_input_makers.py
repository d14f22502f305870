"""The names of a learner's inputs, and what a tracker is told about its co-players."""

import numpy as np
import pytest

import fishworld
from fishworld.baselines.learned.adapted import adapted
from fishworld.baselines.learned.map_kernels import BIT
from fishworld.baselines.learned.run_folder import RunFolder
from fishworld.registry import settings_for

N_FISH = 41


def maker(env, inputs, n_rows=1, weights=None, **settings):
    return adapted(settings_for(env, **settings), inputs, n_rows, weights, None)


@pytest.mark.parametrize(
    ("env", "inputs", "settings"),
    [
        ("Fishworld-v0", "raw", {}),
        ("Fishworld-v0", "unseen", {}),
        ("Fishworld-v0", "tracker+raw", {}),
        ("FishworldKinds-v0", "map+raw", {"tags": True}),
        ("FishworldForageTalk-v0", "map", {}),
        ("FishworldTrust-v0", "map+decoding", {}),
    ],
)
def test_every_input_has_one_name(env, inputs, settings):
    features = maker(env, inputs, **settings)
    numbers = np.arange(features.length)
    named = np.concatenate([numbers[group] for group in features.feature_layout.values()])
    np.testing.assert_array_equal(named, numbers)


def test_each_tracker_acts_as_a_focal_fish_with_its_own_share_would():
    weights = RunFolder.open("learned-generalist").read_tensors("fish")
    rows, n_alike = np.arange(N_FISH), np.resize([1, 11, N_FISH], N_FISH)

    def tracker(n_focal):
        return maker("Fishworld-v0", "tracker", N_FISH, weights, n_fish=N_FISH, n_focal=n_focal)

    mixed, focal = tracker(11), {n_focal: tracker(n_focal) for n_focal in (1, 11, N_FISH)}
    mixed.tell_own_shares(rows, (n_alike - 1) / (N_FISH - 1))
    retold = tracker(1)
    retold.set_usual_own_share(1.0)
    simulator = fishworld.Simulator(1, n_fish=N_FISH, n_focal=N_FISH)
    observations, rng = simulator.reset(seed=0), np.random.default_rng(0)
    for _ in range(6):
        shown = mixed(observations[0], rows)[0]
        expected = {n_focal: each(observations[0], rows)[0] for n_focal, each in focal.items()}
        for n_focal, inputs in expected.items():
            np.testing.assert_array_equal(shown[n_alike == n_focal], inputs[n_alike == n_focal])
        np.testing.assert_array_equal(retold(observations[0], rows)[0], expected[N_FISH])
        observations = simulator.step(rng.integers(4, size=(1, N_FISH)))[0]

    ring = mixed.feature_layout["map_ring"]
    assert not np.allclose(expected[1][:, ring], expected[N_FISH][:, ring])
    told = shown[:3, mixed.feature_layout["own_share"]].ravel()
    assert told.tolist() == [0, 0.25, 1]


@pytest.mark.parametrize("inputs", ["map", "map+decoding"])
def test_believing_weights_raise_the_claimed_block_alone(inputs):
    features = maker("FishworldTrust-v0", inputs)
    weights = np.ones_like(features.rates)
    features.set_weights(features.believing(weights, 3))
    down, right = features.shape.offsets()
    in_block = np.maximum(abs(down), abs(right)) <= 2
    tables = features.maps.tables.reshape(-1, features.shape.length)
    assert (tables[-9:] == 3 * BIT * in_block).all()
    assert tables[:-9].all()
    assert weights.all()
