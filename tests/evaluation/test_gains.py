"""Each control is held against the real world that it stands for."""

import numpy as np
import pytest
from scipy import stats

import fishworld
from fishworld import worlds

TALK, FORAGE_TALK = "FishworldTalk-v0", "FishworldForageTalk-v0"


def score_of(policy, **world):
    outcome = fishworld.benchmark(policy, **world)
    assert not outcome.failures | outcome.misfits
    [score] = outcome.scores.values()
    return score


def assert_paired(figure, first, second):
    first, second = first.samples, second.samples
    assert figure.mean == pytest.approx(np.mean(first) - np.mean(second))
    low, high = stats.ttest_rel(first, second).confidence_interval()
    low = -np.inf if figure.may_be_too_high else low
    high = np.inf if figure.may_be_too_low else high
    assert figure.interval_95 == pytest.approx((low, high))


@pytest.mark.parametrize(("policy", "n_focal"), [("planner", 3), ("learned-team", 1)])
def test_the_split_is_at_one_focal_fish_among_random_ones(policy, n_focal):
    world = {"n_fish": 40, "n_decoys": 5, "observe_prob": 0.8, "episodes": 40, "seed": 2}
    hidden, seen = (
        fishworld.evaluate(policy, neighbours=each, n_focal=n_focal, **world)
        for each in ("hidden", "moves")
    )
    random = fishworld.evaluate(policy, others="random", **world)
    score = score_of(policy, n_focal=n_focal, **world)
    assert_paired(score.presence_gain, hidden, random)
    assert_paired(score.move_gain, random, seen)
    assert_paired(score.social_gain, hidden, seen)
    assert score.message_gain is score.speech_gain is None


def test_the_moves_of_random_fish_are_worth_nothing():
    score = score_of("learned-team", scenario="crowd-random-v0", episodes=20)
    assert str(score.move_gain) == "0.00 ± 0.00"


def test_a_move_gain_is_an_upper_bound_where_random_fish_mislead():
    class Startled(fishworld.Policy):
        """It sweeps, but goes north whenever it sees a neighbour that has gone south."""

        def start(self, settings, n_rows, seed):
            sweep = fishworld.policy("sweep").start(settings, n_rows, seed)
            return lambda batch: sweep(batch) * ~batch.observations[:, 75:100].any(axis=1)

    world = {"size": 15, "n_fish": 20, "episodes": 150}
    misled, helped = score_of(Startled(), **world), score_of("planner", **world)
    assert misled.presence_gain.mean < 0 < helped.presence_gain.mean
    assert (misled.move_gain.relation, helped.move_gain.relation) == ("≤", "=")


@pytest.mark.parametrize("policy", ["random", "infotaxis", "lookahead", "sweep", "planner"])
def test_leaving_out_unseen_fish_changes_no_search(policy):
    world = {"scenario": "heldout-murky-v0", "size": 15, "episodes": 10}
    score = score_of(policy, **world)
    for result, neighbours in ((score.seen, "moves"), (score.hidden, "hidden")):
        literal = fishworld.evaluate(policy, neighbours=neighbours, **world)
        np.testing.assert_array_equal(result.scores, literal.scores)
    assert score.seen.settings["n_fish"] == 50


def test_unseen_rivals_still_eat_and_there_is_no_split():
    world = {"env": "FishworldForage-v0", "n_fish": 30, "max_steps": 120, "episodes": 40}
    score = score_of("sly", **world)
    hidden = fishworld.evaluate("sly", neighbours="hidden", **world)  # Producers ignore neighbours.
    assert_paired(score.social_gain, score.seen, hidden)
    assert score.search_time is score.presence_gain is score.move_gain is None
    among_the_sly = score_of("sly", others="sly", **world).hidden
    all_blind = fishworld.evaluate("sly", others="sly", neighbours="hidden", **world)
    assert (among_the_sly.scores != all_blind.scores).any()


def test_a_fish_that_neither_listens_nor_speaks_gains_nothing_from_talk():
    score = score_of("scrounger", env=FORAGE_TALK, size=15, max_steps=60, episodes=6)
    assert score.seen.mean > 0
    assert [each[:2] for each in score.gains.values()] == [(0, 0)] * 4


def test_a_silenced_talker_is_mute():
    world = {"env": TALK, "size": 15, "n_fish": 6, "n_focal": 4, "episodes": 30}
    score = score_of("talker", **world)
    assert_paired(score.speech_gain, fishworld.evaluate("mute", **world), score.seen)
    for gain, hearing in ((score.message_gain, "nothing"), (score.content_gain, "babble")):
        assert_paired(gain, fishworld.evaluate("talker", hearing=hearing, **world), score.seen)
    assert score.move_gain is None


def test_a_signalling_channel_is_muted_and_scrambled():
    outcome = fishworld.benchmark("greedy", "trusting", episodes=40)
    score = outcome.scores["greedy", "Signalling-v0"]
    for gain, channel in ((score.message_gain, "muted"), (score.content_gain, "scrambled")):
        assert_paired(gain, score.seen, fishworld.evaluate("greedy", channel=channel, episodes=40))
    assert score.presence_gain is None
    assert outcome.pairs("Signalling-v0") == []  # An Alice and a Bob.


def hear_shouts(world, fish, view):
    worlds.search.observe(world, fish, view)
    for other in world.school:
        if other.number != fish.number and other.word == 0 and world.state.steps:
            view[155] = 1


class Shouter(fishworld.Policy):
    """It sweeps, but goes north while it hears a shout."""

    def __init__(self, hears=True, shouts=True):
        self.hears, self.shouts = hears, shouts

    def start(self, settings, n_rows, seed):
        sweep = fishworld.policy("sweep").start(settings, n_rows, seed)

        def act(batch):
            moves, seen = sweep(batch)[:, 0], batch.observations
            shouts = self.shouts & (seen[:, 151] > 0)
            return np.column_stack([moves * ~(self.hears & (seen[:, 155] > 0)), ~shouts])

        return act


@pytest.mark.heavy  # It compiles a world.
def test_a_users_world_with_words_has_the_gains_of_talk(own_registry):
    own = {"parts": [worlds.Entries("shout", heard=True)], "words": lambda _: {"a shout": 2}}
    game = worlds.variant(worlds.SEARCH, observe=hear_shouts, **own)
    fishworld.register("Shouts-v0", game)
    world = {"env": "Shouts-v0", "size": 15, "n_fish": 4, "n_focal": 3, "episodes": 30}
    score = score_of(Shouter(), **world)
    assert_paired(score.message_gain, fishworld.evaluate(Shouter(hears=False), **world), score.seen)
    assert_paired(score.speech_gain, fishworld.evaluate(Shouter(shouts=False), **world), score.seen)
    assert score.message_gain.mean < 0
    assert score.content_gain is score.move_gain is None
