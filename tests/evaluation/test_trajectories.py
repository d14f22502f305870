"""Trajectories, groups, and the collective measures."""

import json

import numpy as np
import pytest

import fishworld
from fishworld.cli import main

STEPS = np.array([(-1, 0), (0, 1), (1, 0), (0, -1), (0, 0)])
POND = {"size": (9, 11), "sensor_range": 1, "n_fish": 6}
FORAGE = {"env": "FishworldForage-v0", "size": 11, "max_steps": 60, "portions": 20}


class Drifter:
    def __init__(self):
        self.rng = np.random.default_rng()

    def __call__(self, rows):
        return self.rng.integers(4, size=len(rows[:, 0]))


@pytest.mark.parametrize("policy", ["social", "random", Drifter()])
def test_trajectories_reproduce_the_search_times(policy):
    world = POND | {"n_focal": 2, "max_steps": 30, "episodes": 1100, "seed": 4}
    result, paths = (
        fishworld.evaluate(policy, **world),
        list(fishworld.trajectories(policy, **world)),
    )
    assert result.truncated > 0
    np.testing.assert_array_equal([p.active.sum(axis=0)[:2] for p in paths], result.search_times)
    for (positions, moves, active, food), times in zip(
        paths[:100], result.search_times, strict=False
    ):
        assert positions.shape == (max(times.max(), 1) + 1, 6, 2)
        np.testing.assert_array_equal((positions + STEPS[moves])[:-1] % (9, 11), positions[1:])
        senses = ((food[:, None] - positions + 1) % (9, 11) < 3).all(axis=-1)
        np.testing.assert_array_equal(active[:-1], ~senses[:-1])
        np.testing.assert_array_equal(active, moves < 4)


def test_foragers_stay_active_while_they_stay_and_the_patch_moves():
    path = next(fishworld.trajectories("producer", **FORAGE))
    assert path.active[:-1].all()
    assert (path.moves[:-1] == 4).any()
    assert len(np.unique(path.food, axis=0)) > 1


def test_groups_score_each_part_of_the_mix():
    mix = {"random": 2, "sweep": 0, fishworld.policy("lookahead"): 3}
    world = POND | {"others": mix, "episodes": 400}
    result = fishworld.evaluate("social", groups=True, **world)
    assert list(result.groups) == ["focal", "random", "lookahead"]
    np.testing.assert_array_equal(result.scores, fishworld.evaluate("social", **world).scores)
    times = [p.active.sum(axis=0) for p in fishworld.trajectories("social", groups=True, **world)]
    np.testing.assert_array_equal(np.hstack([g.scores for g in result.groups.values()]), times)
    # These fish ignore others, so each scores what it would in the same place among any co-players.
    for name, places in (("random", slice(1, 3)), ("lookahead", slice(3, 6))):
        alike = fishworld.evaluate(name, n_focal=6, episodes=400, **POND).scores[:, places]
        np.testing.assert_array_equal(result.groups[name].scores, alike)
    assert (result.groups["random"] - result).mean == pytest.approx(
        result.groups["random"].mean - result.mean
    )
    assert fishworld.evaluate("social", **world).groups == {}


def test_the_command_prints_the_groups(capsys):
    line = ["evaluate", "scrounger", "--groups", "--episodes", "20", "--max-steps", "50"]
    groups = fishworld.evaluate("scrounger", groups=True, episodes=20, max_steps=50).groups
    assert main(line) == 0
    assert str(groups["producer"] - groups["focal"]) in capsys.readouterr().out
    assert main([*line, "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)["groups"]["producer"]
    assert (printed["mean"], printed["n_agents"]) == (groups["producer"].mean, 9)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"seed": 1}, "seed is 0 in one and 1"),
        ({"episodes": 6}, "episodes"),
        ({"size": 11}, "size"),
        ({"n_fish": 3}, "n_fish"),
        ({"env": "FishworldForage-v0"}, "the game"),
    ],
)
def test_results_from_different_worlds_are_not_subtracted(changes, cause):
    first, second = (fishworld.evaluate("random", **{"episodes": 5} | c) for c in ({}, changes))
    with pytest.raises(ValueError, match=f"different episodes \\({cause}"):
        first - second


def test_a_difference_says_which_way_truncation_bounds_it():
    cut, whole = (fishworld.evaluate("sweep", episodes=30, max_steps=n) for n in (20, None))
    assert [(cut - whole).relation, (whole - cut).relation] == ["≥", "≤"]
    assert str(cut - whole).startswith("≥ ")


def literal_measures(paths, n_focal):
    cosines, distances, counts = [], [], []
    for positions, moves, active, _ in paths:
        for step, fish in np.argwhere(active[:, :n_focal]):
            others = [other for other in np.flatnonzero(active[step]) if other != fish]
            gaps = abs(positions[step, others] - positions[step, fish])
            gaps = np.minimum(gaps, (9, 11) - gaps)
            near = [other for other, gap in zip(others, gaps, strict=True) if gap.max() <= 1]
            cosines += [STEPS[moves[step, fish]] @ STEPS[moves[step, other]] for other in near]
            distances += [gaps.sum(axis=1).min()] if others else []
            counts.append(len(near))
    return [np.mean(each) for each in (cosines, distances, counts)]


def test_the_collective_measures_are_their_definitions():
    world = POND | {"n_focal": 2, "others": "social", "episodes": 300}
    measures = fishworld.analyse("social", **world).collective.values()
    literal = literal_measures(fishworld.trajectories("social", **world), 2)
    for measure, value in zip(measures, literal, strict=True):
        # The jackknife's correction of a ratio is far smaller than its error.
        assert abs(measure.observed.mean - value) < measure.observed.stderr / 10


@pytest.mark.parametrize(
    ("policy", "world"),
    [
        ("random", POND | {"others": "random", "episodes": 6000}),
        ("random", POND | {"n_focal": 6, "episodes": 1500}),
        ("sweep", POND | {"others": "sweep", "episodes": 6000}),
    ],
)
def test_fish_that_ignore_each_other_score_the_independent_values(policy, world):
    for name, (observed, independent, excess) in fishworld.analyse(
        policy, **world
    ).collective.items():
        assert abs(excess.mean) <= 3 * excess.stderr < 0.05 * max(observed.mean, 1), name
        assert excess.mean == pytest.approx(observed.mean - independent.mean)


def test_foragers_share_their_past_patches_and_so_have_no_excess():
    analysis = fishworld.analyse("producer", episodes=100, **FORAGE)
    assert analysis.local_density.observed.mean > 0
    assert analysis.local_density[1:] == (None, None)
    assert analysis.as_json()["alignment"]["excess"] is None
    assert "excess" not in str(analysis.rows())


def test_the_independent_density_is_exact_at_the_start():
    # Each searcher is on any of the 16 cells round the food's square, and each other fish on any
    # of 25. Evenly spread fish would give 4 x 9 / 25, or 4 x 16 / 25 x 9 / 25 without finders.
    cells = np.argwhere(np.ones((5, 5)))
    unsensed = cells[(cells > 2).any(axis=1)]
    pairs = ((unsensed[:, None] - unsensed + 1) % 5 < 3).all(axis=-1).sum()
    world = {"size": 5, "sensor_range": 1, "n_fish": 5, "max_steps": 1, "episodes": 20_000}
    density = fishworld.analyse("random", **world).local_density.independent
    assert abs(density.mean - 4 * pairs / (16 * 25)) < 3 * density.stderr < 0.03


def test_the_error_of_an_excess_matches_its_spread_over_seeds():
    world = POND | {"n_focal": 6, "episodes": 200}
    runs = [fishworld.analyse("lookahead", seed=seed, **world).collective for seed in range(24)]
    for name in runs[0]:
        means, errors, _ = np.array([tuple(run[name].excess) for run in runs]).T
        assert 0.5 < means.std(ddof=1) / errors.mean() < 1.4, name


def test_fish_that_follow_each_other_are_aligned_and_dense():
    def follower(rows):
        seen = rows[:, 9:45].reshape(-1, 4, 9).sum(axis=2) + rows[:, -5:-1] * 0.5
        return (seen + np.random.random(seen.shape) * 0.6).argmax(axis=1)  # noqa: NPY002

    analysis = fishworld.analyse(follower, n_focal=6, max_steps=40, episodes=400, **POND)
    for measure, sign in zip(analysis.collective.values(), (1, -1, 1), strict=True):
        assert sign * measure.excess.mean > 4 * measure.excess.stderr
    gap = analysis.information - analysis.information_before
    assert 0 < gap.stderr < analysis.information.stderr + analysis.information_before.stderr
    assert fishworld.analyse("sweep", episodes=500, **POND | {"n_fish": 1}).alignment is None


def test_foraging_is_analysed_with_its_stays_and_its_return():
    analysis = fishworld.analyse("producer", episodes=1000, **FORAGE)
    assert analysis.n_moves == 1000 * 60
    # A producer stays just when it senses the patch, so that much it knew, at least.
    stays = analysis.counts[:, 4].sum() / analysis.n_moves
    assert analysis.information_before.mean > -np.log2([stays, 1 - stays]) @ [stays, 1 - stays]
    assert analysis.score.mean == fishworld.evaluate("producer", episodes=1000, **FORAGE).mean
    assert analysis.search_time is None
    assert "search" not in str(analysis.rows())
    assert [key for key in analysis.as_json() if "search" in key] == ["speech_while_searching"]
    assert analysis.likelihood().shape == (4, 11, 11)
