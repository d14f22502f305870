"""What a word tells about a part of the observation, against exact values and a literal loop."""

import json

import numpy as np
import pytest

import fishworld
from fishworld.errors import BadValueError
from fishworld.evaluation.jackknife import N_GROUPS
from fishworld.evaluation.word_information import WordTable, estimates_from

pytestmark = pytest.mark.filterwarnings("ignore::fishworld.errors.UndersampledWarning")
TRUST = {"env": "FishworldTrust-v0", "episodes": 32, "workers": 1, "max_steps": 120}


def entropy(share):
    return -share * np.log2(share) - (1 - share) * np.log2(1 - share)


def estimated(words, parts):
    """Consecutive steps belong to one group, as those of an episode do. Word 1 is silence."""
    groups = np.arange(len(words)) * N_GROUPS // len(words)
    table = WordTable.of(groups, words.astype(np.int64), parts.astype(np.uint8))
    return estimates_from(WordTable.merged([table]), silence=1)


def test_a_noisy_alarm_has_its_exact_information_and_an_honest_error():
    exact = entropy(0.25 * 0.9 + 0.75 * 0.1) - entropy(0.1)
    estimates = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        shown = rng.random(4000) < 0.25
        calls = shown ^ (rng.random(4000) < 0.1)
        parts = rng.integers(1, 4, (4000, 2)) * shown[:, None]
        estimates.append(estimated(~calls, parts))
    means = np.array([each.information.mean for each in estimates])
    assert means.mean() == pytest.approx(exact, abs=0.007)
    errors = [each.information.stderr for each in estimates]
    assert np.mean(errors) == pytest.approx(means.std(), rel=0.3)
    assert {each.information.relation for each in estimates} == {"="}
    assert estimates[0].speaks_when_shown.mean == pytest.approx(0.9, abs=0.03)
    assert estimates[0].speaks_otherwise.mean == pytest.approx(0.1, abs=0.03)


@pytest.mark.parametrize("n_repeats", [1, 50], ids=["independent steps", "a fish that stays"])
@pytest.mark.parametrize("n_bytes", [1, 8])
def test_babble_tells_nothing_however_small_the_sample(n_repeats, n_bytes):
    bits = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        words = rng.integers(26, size=320).repeat(n_repeats)
        parts = rng.integers(30, size=(320, n_bytes)).repeat(n_repeats, axis=0)
        bits.append(estimated(words, parts).information.mean)
    assert np.mean(bits) < 0.005  # The raw counts give over a bit.


def test_a_code_for_exact_values_is_found_and_is_a_bound_until_all_are_seen():
    def of_a_sample(n_steps):
        parts = np.random.default_rng(0).integers(1, 17, (n_steps, 2))
        return estimated(parts.sum(axis=1) % 4, parts)

    small, large = of_a_sample(200), of_a_sample(40_000)
    assert small.information.relation == "≥"
    assert 0.3 < small.information.mean < 2
    assert large.information.relation == "="
    assert large.information.mean == pytest.approx(2, abs=0.005)
    assert large.presence_information.mean == pytest.approx(0, abs=0.001)


def test_a_word_is_held_against_what_its_speaker_saw_as_it_chose():
    def policy(observation):
        return [4, 3] if observation[:25].any() else [int(observation[-1]) % 2 + 1, 25]

    world = {**TRUST, "n_focal": 2, "size": 7}
    seen, spoke = [], []
    for path in fishworld.trajectories(policy, **world):
        gaps = abs(path.positions[:-1, :2] - path.food[:-1, None])
        seen += (np.minimum(gaps, 7 - gaps).max(axis=2) <= 2).ravel().tolist()
        spoke += (path.said[:-1, :2, 0] == 3).ravel().tolist()
    seen, spoke = np.array(seen), np.array(spoke)
    literal = entropy(spoke.mean()) - seen.mean() * entropy(spoke[seen].mean())

    analysis = fishworld.analyse(policy, words_about="food", **world)
    food = analysis.words_about["food"]
    assert food.presence_information.mean == pytest.approx(literal, abs=0.005)
    assert food.speaks_when_shown.mean == pytest.approx(spoke[seen].mean(), abs=0.002)
    assert food.speaks_otherwise.mean == 0
    stored = json.loads(json.dumps(analysis.as_json()))
    assert stored["words_about"]["food"]["information"]["mean"] == food.information.mean
    assert "I(word; food)" in repr(analysis)
    assert "I(word; food)" in analysis._repr_html_()


def test_an_unknown_part_or_an_environment_without_words_is_refused():
    with pytest.raises(BadValueError, match="claims"):
        fishworld.analyse("caller", words_about=["shark"], **TRUST)
    with pytest.raises(BadValueError, match="with words"):
        fishworld.analyse("greedy", words_about="food")
