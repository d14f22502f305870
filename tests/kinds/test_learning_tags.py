"""The learned map's second set of tables, and trained fish with and without tags."""

import numpy as np
import pytest

import fishworld
from fishworld.baselines.learned.inputs import features_for
from fishworld.baselines.learned.map_kernels import BIT
from fishworld.registry import settings_for

KINDS, ONE = "FishworldKinds-v0", np.array([0])
STEPS = np.array([(-1, 0), (0, 1), (1, 0), (0, -1), (0, 0)])


def sightings(rng, n_steps):
    """Observations of a fish that passes a neighbour of each kind, with each alone and both."""
    places, own = np.array([(-1, -2), (1, 2)]), 4
    for step in range(n_steps):
        moves = rng.integers(4, size=2) if step else [4, 4]
        places += STEPS[moves] - STEPS[own]
        views = np.zeros((2, 180), np.uint8)
        for kind in np.flatnonzero((abs(places) <= 2).all(axis=1)):
            cell = (places[kind] + 2) @ (5, 1)
            views[kind, [25 * (1 + moves[kind]) + cell, 155 + cell]] = 1, 1 + kind
        views[:, 150 + own] = 1
        yield *views, views.max(axis=0), abs(places[0] - places[1]).sum()
        own = rng.integers(4)


@pytest.mark.parametrize("inputs", ["map", "tracker"])
def test_each_kind_adds_what_it_would_alone_to_a_map_with_its_own_weights(inputs):
    rng, n_checked = np.random.default_rng(0), 0
    tagged = features_for(settings_for(KINDS), inputs, 1)
    plain = [features_for(settings_for(KINDS, tags=False), inputs, 1) for _ in range(3)]
    weights = rng.normal(0, 0.05, (2, len(plain[0].rates))).astype(np.float32)
    tagged.set_weights(weights.ravel())
    for features, own in zip(plain, weights[[0, 1, 1]], strict=True):
        features.set_weights(own)
    for _ in range(30):
        for alike, unlike, both, distance in sightings(rng, 6):
            if distance <= 2:  # They could be taken for one another.
                break
            nobody = np.where(np.arange(180) // 5 == 30, both, 0)
            for features, view in zip([tagged, *plain], (both, alike, unlike, nobody), strict=True):
                features(view[None], ONE)
            first, second, idle = (each.maps.logits[0].astype(int) for each in plain)
            possible = first > -100 * BIT
            assert np.ptp((tagged.maps.logits[0] - (first + second - idle))[possible]) == 0
            n_checked += (second != idle).any()
    assert n_checked > 60


@pytest.mark.parametrize("name", ["learned-map", "learned-crowd"])
def test_a_shipped_searcher_plays_as_if_there_were_no_tags(name):
    world = {"episodes": 20, "workers": 1}
    expected = fishworld.evaluate(name, env="FishworldCrowd-v0", n_decoys=47, **world)
    result = fishworld.evaluate(name, env=KINDS, similarity=0, **world)
    np.testing.assert_array_equal(result.samples, expected.samples)


@pytest.mark.parametrize(("inputs", "n_more"), [("map", 0), ("tracker+raw", 25), ("raw", 25)])
def test_inputs_that_show_neighbours_cells_show_their_tags_too(inputs, n_more):
    tagged, plain = (features_for(settings_for(KINDS, tags=on), inputs, 1) for on in (True, False))
    assert tagged.length - plain.length == n_more


@pytest.mark.heavy
def test_a_learner_gains_from_tags_and_cannot_play_without_them(tmp_path):
    results = {}
    for tags in (False, True):
        out = tmp_path / str(tags)
        fishworld.train(out, env=KINDS, similarity=0, tags=tags, steps=1_500_000, workers=1)
        results[tags] = fishworld.evaluate(out, episodes=2000, workers=1)
    assert results[False].mean - results[True].mean > 4
    with pytest.raises(ValueError, match="it reads tags"):
        fishworld.evaluate(out, tags=False)
    unaware = fishworld.evaluate(tmp_path / "False", tags=True, episodes=2000, workers=1)
    np.testing.assert_array_equal(unaware.samples, results[False].samples)
