"""Positive signalling and listening, on pairs whose values are known exactly."""

import json

import numpy as np
import pytest
from scipy.stats import entropy

import fishworld
from fishworld.cli import main
from fishworld.envs.signalling.layout import observation_layout
from fishworld.errors import BadActionError, PolicyError
from tests.signalling.games import DECIDE, INFORM
from tests.signalling.lewis import LEWIS, Player, hearer, speaker

ALL = np.log2(5)


def bits(*probabilities):
    return entropy(probabilities, base=2)


def through_noise(noise):
    return ALL - bits(1 - 0.8 * noise, *[noise / 5] * 4)


def analysed(alice, bob, env=LEWIS, episodes=256, **settings):
    return fishworld.analyse(alice, partner=bob, env=env, episodes=episodes, workers=1, **settings)


def assert_near(estimate, exact):
    assert abs(estimate.mean - exact) <= 3.5 * estimate.stderr + 1e-9
    assert estimate.stderr < 0.02


PAIRS = {
    "a shared code": (speaker(), hearer(), ALL, ALL),
    "codes that differ": (speaker([1, 2, 3, 4, 0]), hearer(), ALL, ALL),
    "silence is a word": (speaker([5, 1, 2, 3, 4]), hearer(), ALL, ALL),
    "she pools": (speaker([0, 0, 1, 1, 1]), hearer(), bits(2, 3), bits(2, 3)),
    "he pools": (speaker(), hearer([0, 0, 0, 0, 1]), ALL, bits(4, 1)),
    "she babbles": (speaker(noise=1), hearer(), 0, ALL),
    "he guesses": (speaker(), hearer(noise=1), ALL, 0),
    "he is deaf": (speaker(), "deaf", ALL, 0),
    "she is silent": ("silent", hearer(), 0, 0),
    "both err": (speaker(noise=0.3), hearer(noise=0.6), through_noise(0.3), through_noise(0.6)),
}


@pytest.mark.parametrize(("alice", "bob", "signalling", "listening"), PAIRS.values(), ids=PAIRS)
def test_known_pairs(alice, bob, signalling, listening):
    analysis = analysed(alice, bob)
    assert_near(analysis.knowledge, ALL)
    assert_near(analysis.signalling, signalling)
    assert_near(analysis.listening, listening)
    assert "≥" not in str(analysis)
    assert not analysis.undersampled


def test_the_bias_is_removed():
    analysis = analysed(speaker(noise=1), hearer(noise=1))
    uncorrected = 4 * 4 / (2 * 256 * np.log(2))  # Miller and Madow's bias.
    for estimate in (analysis.signalling, analysis.listening):
        assert_near(estimate, 0)
        assert estimate.stderr < uncorrected / 8


def test_an_unsure_alice_tells_no_more_than_she_knows():
    analysis = analysed(speaker(), hearer(), beliefs=0.5 * np.eye(5) + 0.1)
    assert_near(analysis.knowledge, through_noise(0.5))
    assert_near(analysis.signalling, through_noise(0.5))
    assert_near(analysis.listening, ALL)


def test_what_both_can_see_is_neither_signalled_nor_heard():
    """Her word, the situation and his action all follow the prior, so they correlate."""
    priors = [[1, 1, 0, 0, 0]] * 2 + [[0, 0, 1, 1, 0]] * 2
    cases = {"priors": priors, "beliefs": np.eye(5)[:4]}
    bob = Player(lambda parts, _: parts["prior"].argmax(axis=1))
    analysis = analysed(speaker([0, 0, 1, 1, 1]), bob, **cases)
    assert_near(analysis.knowledge, 1)
    assert (analysis.signalling.mean, analysis.listening.mean) == (0, 0)
    assert_near(analysed(speaker(), bob, **cases).signalling, 1)


def test_trust_that_both_follow_is_not_listening():
    def by_trust(parts, _):
        return (parts["trust"][:, 0] * 1000).astype(int) % 5

    game = {"conversations": 3, "topics": np.eye(5), "beliefs": 0.5 * np.eye(5) + 0.1}
    assert analysed(Player(by_trust), Player(by_trust), **game).listening.mean == 0


class Echo:
    """A Bob who answers the conversation before this one or, with no `lag`, only after one."""

    def __init__(self, lag):
        self.heard, self.lag = [], lag

    def __call__(self, observation):
        self.heard.append(int(observation[10:15].argmax()))
        return self.heard[-1 - self.lag] if len(self.heard) > 1 else 0


def test_players_with_memory_and_generators_of_their_own():
    assert observation_layout(fishworld.registry.settings_for(LEWIS), "bob")["heard"].start == 10
    rng = np.random.default_rng(0)
    game = {"conversations": 2, "episodes": 32}
    late = analysed(lambda seen: int(rng.integers(5)), Echo(lag=1), **game)
    assert_near(late.signalling, 0)
    assert late.listening.mean == 0
    listening = analysed("random", Echo(lag=0), **game).listening
    assert abs(listening.mean - bits(2, 1, 1, 1, 1) / 2) < 3 * listening.stderr < 0.7


def test_the_controls_of_the_channel():
    muted, scrambled = (analysed(speaker(), hearer(), channel=c) for c in ("muted", "scrambled"))
    assert (muted.signalling.mean, muted.listening.mean) == (0, 0)
    assert_near(scrambled.signalling, 0)
    assert_near(scrambled.listening, ALL)


def test_values_count_as_well_as_topics():
    """She always picks the same topic, whose honest value names the situation."""
    analysis = analysed("truthful", "trusting", topics=[range(5)], show_decoding=True)
    assert_near(analysis.signalling, ALL)


def test_continuous_messages_give_lower_bounds():
    analysis = analysed("truthful", "trusting", env=DECIDE)
    assert analysis.signalling_is_bound
    assert analysis.listening_is_bound
    assert 0 < analysis.signalling.mean < analysis.knowledge.mean
    assert 2 < analysis.listening.mean < np.log2(6)
    assert str(analysis).count("≥") == 2
    deaf = analysed("truthful", "deaf", env=INFORM)
    assert (deaf.listening.mean, deaf.listening_is_bound) == (0, False)


def test_either_player_may_be_the_policy_and_workers_change_nothing():
    hers = analysed("greedy", "trusting", env=DECIDE, episodes=64)
    his = fishworld.analyse("trusting", env=DECIDE, episodes=64, workers=2)
    assert his.signalling == hers.signalling
    assert his.listening.mean == pytest.approx(hers.listening.mean, abs=0.02)
    assert his.mean_return.mean == fishworld.evaluate("trusting", env=DECIDE, episodes=64).mean


def test_a_bad_action_is_refused():
    with pytest.raises((BadActionError, PolicyError), match="from 0 to 4"):
        analysed(speaker(), hearer([0, 1, 2, 3, 7]))


def test_the_command(capsys):
    command = ["analyse", "random", "--env", LEWIS, "--episodes", "64"]
    main(command)
    assert "positive listening" in capsys.readouterr().out
    main([*command, "--json"])
    printed = json.loads(capsys.readouterr().out)
    assert printed["listening"]["mean"] == 0
    assert printed["knowledge"]["mean"] == pytest.approx(ALL, abs=0.01)
