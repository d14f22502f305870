"""Each agent of a mixture draws one member for each episode."""

import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fishworld
from fishworld import Batch, Mixture
from fishworld.cli import main
from fishworld.evaluation.plan import Plan
from fishworld.evaluation.rollout import Rollout, play

FORAGE = {"env": "FishworldForage-v0", "max_steps": 60}


class Always(fishworld.Policy):
    def __init__(self, action):
        self.action = action

    def start(self, settings, n_rows, seed):
        return lambda batch: np.full(n_rows, self.action)


@pytest.mark.parametrize("has_streams", [True, False])
def test_members_are_drawn_in_proportion_and_kept_for_the_episode(has_streams):
    inner = Mixture({Always(1): 1, Always(2): 3})
    n_rows, mixture = 20_000, Mixture({Always(0): 2, inner: 8, Always(3): 0})
    actor, everyone = mixture.start(None, n_rows, 0), np.ones(n_rows, bool)

    def act(first, episode):
        streams = np.arange(n_rows, dtype=np.uint64) + np.uint64(episode * n_rows)
        return actor(
            Batch(np.zeros((n_rows, 1)), first, everyone, streams if has_streams else None)
        )

    drawn = act(everyone, 0)
    assert np.bincount(drawn) / n_rows == pytest.approx([0.2, 0.2, 0.6], abs=0.012)
    again = act(np.arange(n_rows) % 2 == 0, 1)
    assert_array_equal(again[1::2], drawn[1::2])
    assert (again[::2] == drawn[::2]).mean() == pytest.approx(0.44, abs=0.02)


def test_each_episode_is_that_of_one_member_whatever_the_batches():
    def scores(policy, episodes=40):
        return fishworld.evaluate(policy, episodes=episodes, workers=1, **FORAGE).scores[:40, 0]

    members = "producer", "learned-forager"
    first, second = map(scores, members)
    mixed = scores(Mixture(dict.fromkeys(members, 1)))
    assert ((mixed == first) | (mixed == second)).all()
    assert (mixed != first).any()
    assert (mixed != second).any()
    assert_array_equal(scores(Mixture(dict.fromkeys(members, 1)), 300), mixed)


def test_a_mixture_is_typed_as_its_name_and_plays_where_its_members_do(capsys):
    mixture = Mixture({"producer": 0.4, "scrounger": 0.6})
    assert mixture.name == "producer=40%,scrounger=60%"
    line = f"evaluate {mixture.name} --others {mixture.name} --portions 100"
    assert main([*line.split(), "--max-steps", "60", "--episodes", "20", "--json"]) == 0
    expected = fishworld.evaluate(mixture, others=mixture, episodes=20, **FORAGE)
    assert json.loads(capsys.readouterr().out)["mean"] == expected.mean


@pytest.mark.parametrize(
    ("shares", "reason"),
    [
        ({"producer": -0.1, "sly": 1}, "share of producer"),
        ({"sly": float("nan")}, "share of sly"),
        ({"producer": 0}, "all zero"),
        ({}, "all zero"),
        (["producer"], "dictionary"),
    ],
)
def test_bad_shares_are_refused(shares, reason):
    with pytest.raises((ValueError, TypeError), match=reason):
        Mixture(shares)


def test_every_slot_draws_each_member_alike():
    mixture = Mixture({Always(0): 1, Always(1): 3})
    world = {"n_fish": 4, "n_focal": 2, "others": mixture, "size": 99, "max_steps": 1}
    paths = fishworld.trajectories(mixture, episodes=2000, workers=1, **world)
    moves = np.array([path.moves[0] for path in paths if path.active[0].all()])
    assert moves.mean(axis=0) == pytest.approx([0.75] * 4, abs=0.04)  # Four standard errors.
    assert np.abs(np.corrcoef(moves.T) - np.eye(4)).max() < 0.09


def test_a_mixture_of_scripts_scores_alike_in_the_kernels_and_outside():
    mixture = Mixture({"sweep": 1, "infotaxis": 2})
    plan = Plan.of(mixture, episodes=30, n_focal=3)
    assert_array_equal(play(plan, range(30)).values, Rollout(plan, range(30)).finish().values)
