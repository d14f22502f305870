import dataclasses
import json

import numpy as np
import pytest

import fishworld
from fishworld import baselines
from fishworld.errors import PolicyError
from fishworld.evaluation.plan import Plan
from fishworld.evaluation.results import with_error
from fishworld.evaluation.rollout import play


def times(policy, **options):
    return fishworld.evaluate(policy, **options).search_times


@pytest.mark.parametrize("policy", ["social", "learned-belief"])
def test_a_world_depends_on_its_seed_and_number_alone(policy):
    options = {"n_fish": 95, "n_focal": 20, "seed": 3}
    many = times(policy, episodes=280, workers=1, **options)
    np.testing.assert_array_equal(times(policy, episodes=280, workers=3, **options), many)
    np.testing.assert_array_equal(times(policy, episodes=7, **options), many[:7])


@pytest.mark.parametrize("n_slots", [1, 7, 256])
def test_no_batch_size_favours_short_episodes(n_slots):
    played, _ = play(
        dataclasses.replace(Plan.of("infotaxis"), n_slots=n_slots, scripted=None), range(200)
    )
    np.testing.assert_array_equal(played, times("infotaxis", episodes=200))


def test_different_seeds_share_no_worlds():
    worlds = [times("sweep", n_focal=10, episodes=300, seed=seed) for seed in (0, 1)]
    assert len(np.unique(np.concatenate(worlds), axis=0)) == 600


def test_two_policies_meet_the_same_worlds():
    free_starts = [times(name, episodes=2000) == 0 for name in ("random", "learned-school")]
    assert free_starts[0].sum() > 40
    np.testing.assert_array_equal(*free_starts)


def test_the_error_is_over_worlds_not_fish():
    result = fishworld.evaluate("planner", n_fish=20, n_focal=20, episodes=50)
    world_means = result.search_times.mean(axis=1)
    assert result.mean == pytest.approx(world_means.mean())
    assert result.stderr == pytest.approx(world_means.std(ddof=1) / 50**0.5)


def test_a_policy_that_never_finds_the_food_gets_a_lower_bound():
    result = fishworld.evaluate(lambda rows: np.ones(len(rows), int), episodes=2000, max_steps=50)
    assert result.truncated == pytest.approx(0.8, abs=0.03)
    assert str(result).startswith("≥ ")
    assert json.loads(json.dumps(result.as_json()))["truncated"] == result.truncated


class Mower:
    """`sweep` for one fish, with a memory, as a user would write it."""

    def __call__(self, observation):
        self.moves = 0 if observation[-1] else self.moves + 1
        return 2 if self.moves % 25 >= 20 else 1


def test_a_function_of_one_observation_gets_a_copy_for_each_fish():
    options = {"n_focal": 3, "episodes": 20}
    np.testing.assert_array_equal(times(Mower(), **options), times("sweep", **options))


def test_a_users_function_can_be_the_other_fish():
    options = {"n_fish": 40, "episodes": 30}
    np.testing.assert_array_equal(
        times("social", others=baselines.make("planner", n_fish=40), **options),
        times("social", others="planner", **options),
    )


def test_a_failing_policy_is_reported_with_its_world():
    first_free_start = np.flatnonzero(times("sweep", episodes=200) == 0)[0]

    def fails_beside_food(rows):
        if (rows[:, :25].any(axis=1) & (rows[:, -1] > 0)).any():
            raise KeyError("fin")
        return np.ones(len(rows), int)

    with pytest.raises(PolicyError, match=f"episode {first_free_start}: KeyError: 'fin'"):
        times(fails_beside_food, episodes=200, max_steps=5)
    with pytest.raises(PolicyError, match=r"episode 0 must be .* not 7"):
        times(lambda rows: np.full(len(rows), 7), episodes=5)


def test_a_baseline_object_plays_as_its_name_or_is_refused():
    world = {"size": 30, "n_decoys": 9, "episodes": 50}
    np.testing.assert_array_equal(
        times(baselines.make("planner"), **world), times("planner", **world)
    )
    with pytest.raises(ValueError, match="made for size"):
        times(baselines.make("infotaxis", size=25), size=30)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"episodes": 0}, "episodes"),
        ({"seed": -1}, "seed"),
        ({"workers": 0}, "workers"),
        ({"env": "Pond-v0"}, "Pond"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        times("random", **options)


def test_errors_are_shown_to_two_digits():
    assert with_error(76.4321, 0.2149) == "76.43 ± 0.21"
    assert with_error(415.69, 12.3) == "416 ± 12"
    assert with_error(3.0, float("nan")) == "3 ± ?"
