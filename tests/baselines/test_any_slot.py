"""A tracker is told the share of co-players that follow its policy, whichever slot it is in."""

import shutil

import numpy as np
import pytest

import fishworld
from fishworld.baselines.learned.run_folder import RunFolder
from fishworld.evaluation.plan import Plan
from fishworld.evaluation.rollout import Rollout
from fishworld.protocols import Policy

TRACKER = "learned-generalist"


def everyones_scores(policy, **settings):
    plan = Plan.of(policy, "Fishworld-v0", 12, 0, n_fish=10, max_steps=150, **settings)
    return Rollout(plan, range(12), everyone=True).finish().values


@pytest.mark.parametrize("n_focal", [1, 6])
def test_a_school_of_trackers_plays_alike_whoever_is_focal(n_focal):
    np.testing.assert_array_equal(
        everyones_scores(TRACKER, n_focal=n_focal, others=TRACKER),
        everyones_scores(TRACKER, n_focal=10),
    )


def test_a_copy_of_a_run_is_the_same_policy(tmp_path):
    copy = shutil.copytree(RunFolder.open(TRACKER).path, tmp_path / "copy")
    np.testing.assert_array_equal(
        everyones_scores(str(copy), n_focal=3, others=TRACKER),
        everyones_scores(TRACKER, n_focal=10),
    )


class Spy(Policy):
    """Swims north, and keeps what each row is told as its episode begins."""

    def __init__(self, identity):
        self.identity, self.told = identity, {}

    def start(self, settings, n_rows, seed):
        def act(batch):
            for row in np.flatnonzero(batch.first & batch.active):
                self.told[batch.streams[row]] = batch.own_shares[row]
            return np.zeros(n_rows, np.int64)

        act.identities = lambda streams: np.full(len(streams), self.identity)
        return act


def test_a_member_of_a_mixture_is_told_how_many_really_drew_it():
    spy = Spy(1)
    mixture = fishworld.Mixture({spy: 0.4, Spy(2): 0.6})
    others = {mixture: 4, "infotaxis": 3}
    plan = Plan.of(mixture, "Fishworld-v0", 6, 0, n_focal=3, others=others, max_steps=1)
    n_alike = set()
    for episode in range(6):
        spy.told.clear()
        Rollout(plan, range(episode, episode + 1)).finish()
        assert list(spy.told.values()) == [(len(spy.told) - 1) / 9] * len(spy.told)
        n_alike.add(len(spy.told))
    assert len(n_alike) > 2
