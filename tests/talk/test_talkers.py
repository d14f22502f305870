import numpy as np
import pytest

import fishworld
from fishworld import baselines, information
from fishworld.baselines.observer import Maps
from fishworld.registry import settings_for
from tests import literal
from tests.baselines.test_scripts import arbitrary_observations
from tests.talk import plain

TALK = "FishworldTalk-v0"
TALKERS = ["talker", "mute", "babbler", "attentive"]


def search_times(name, n_fish, episodes, **settings):
    world = {"env": TALK, "n_fish": n_fish, "n_focal": n_fish} | settings
    return fishworld.evaluate(name, episodes=episodes, **world).samples


def errors_above(first, second):
    """For samples from the same worlds."""
    difference = first - second
    return difference.mean() / (difference.std(ddof=1) / len(difference) ** 0.5)


@pytest.mark.parametrize("name", [*TALKERS, "planner"])
@pytest.mark.parametrize(
    "settings",
    [{}, {"size": (11, 40), "n_fish": 40, "observe_prob": 0.7, "trust": 0.8, "lying": True}],
)
def test_a_fish_outside_a_world_chooses_as_it_does_inside(name, settings):
    common = {"env": TALK, "episodes": 12, "n_focal": 4, **settings}
    inside = fishworld.evaluate(name, **common)
    outside = fishworld.evaluate(baselines.make(name, env=TALK, **settings), **common)
    np.testing.assert_array_equal(outside.search_times, inside.search_times)


def test_chosen_topics_beat_random_ones_and_the_last_word_helps():
    talker, babbler, mute = (search_times(name, 95, 60) for name in ("talker", "babbler", "mute"))
    assert errors_above(babbler, talker) > 3
    assert errors_above(search_times("mute", 95, 60, last_word=False), mute) > 3
    assert talker.mean() == pytest.approx(18.9, abs=1.3)


def test_a_talker_whom_nobody_hears_is_the_planner():
    muted = search_times("talker", 10, 200, channel="muted", last_word=False)
    planner = search_times("planner", 10, 200, env="Fishworld-v0")
    assert np.mean(muted == planner) > 0.9


@pytest.mark.parametrize("name", ["talker", "attentive"])
def test_a_lone_fish_picks_the_topic_that_most_lowers_its_divergence(name):
    """Alone, its belief is flat on what it has not sensed, and the common map is that, fading."""
    shape, policy = (25, 25), baselines.make(name, env=TALK, seed=0, n_fish=1)
    observation, cell, move = np.zeros(205, np.uint8), (0, 0), literal.NONE
    belief = 1.0 - plain.block(cell, 12, shape, 2)
    common, n_forced = belief / belief.sum(), 0
    for _ in range(40):
        observation[150:155] = np.arange(5) == move
        move, topic = policy(observation)
        cell = literal.moved(cell, move, shape)
        outside = ~plain.block(cell, 12, shape, 2)
        belief, common = belief * outside, (0.9 * common * outside + 0.1 / 600) * outside
        belief, common = belief / belief.sum(), common / common.sum()
        steps = np.array([literal.moves_to_sense(cell, c, shape, 2) for c in np.ndindex(shape)])
        weights = np.exp(-steps / 4) if name == "attentive" else np.ones(625)
        before, falls = information.attention_entropy(belief.ravel(), common.ravel(), weights), {}
        for each in set(range(25)) - {12}:
            mask = plain.block(cell, each, shape, 2)
            share, known = max(belief[mask].sum(), 1e-9), common[mask].sum()
            told = common * np.where(mask, share / known, (1 - share) / (1 - known))
            falls[each] = before - information.attention_entropy(
                belief.ravel(), told.ravel(), weights
            )
        best = max(falls.values())
        assert falls.get(topic, 1e-4) > 0.98 * best
        n_forced += sum(fall > 0.98 * best for fall in falls.values()) == 1
    assert n_forced > 20


@pytest.mark.parametrize(
    ("size", "sensor_range"), [((25, 25), 2), ((5, 5), 2), ((1, 1), 0), ((2, 3), 0), ((9, 70), 1)]
)
def test_any_observation_gives_an_action_and_a_live_belief(size, sensor_range):
    world = {"size": size, "sensor_range": sensor_range, "lying": True}
    rng, rows, area = np.random.default_rng(0), np.arange(8), (2 * sensor_range + 1) ** 2
    settings = settings_for(TALK, **world)
    maps, policies = (
        Maps(settings, 8, "talk"),
        [baselines.make(n, env=TALK, **world) for n in TALKERS],
    )
    for _ in range(40):
        topics = rng.choice([0, 13, 26, 255, *range(1, 26)], (8, area)) * (
            rng.random((8, area)) < 0.3
        )
        values = rng.choice([0, 1, 51, 120, 254, 255], (8, area))
        seen = np.hstack([arbitrary_observations(rng, 8, sensor_range), topics, values]).astype(
            np.uint8
        )
        for policy in policies:
            actions = policy(seen)
            assert ((actions >= 0) & (actions < [4, 26, 1])).all()
        cells = maps.appended_to(seen, rows, update=True)[seen.any(axis=1), seen.shape[1] :]
        assert (cells >= 0).all()
        assert (cells.max(axis=1) == 1).all()
