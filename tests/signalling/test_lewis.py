"""The Lewis game, and cross-play."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fishworld
from fishworld.errors import BadTypeError, BadValueError, DoesNotFitError
from tests.signalling.lewis import LEWIS, hearer, speaker

CODES = [[0, 1, 2, 3, 4], [0, 1, 3, 4, 2], [1, 2, 3, 4, 0], [4, 1, 2, 3, 0]]
PAIRS = [(speaker(code), hearer(np.argsort(code))) for code in CODES]


def test_it_passes_the_checks_of_any_game():
    fishworld.check_game(LEWIS)


def test_a_bob_who_decodes_by_maximum_entropy_learns_nothing():
    assert not fishworld.evaluate(speaker(), env=LEWIS, episodes=50).returns.any()


def test_a_return_is_the_share_of_words_in_common_less_a_blind_guess():
    played = fishworld.cross_play(PAIRS, env=LEWIS, episodes=4000, workers=1)
    exact = np.array([[np.equal(hers, his).mean() - 0.2 for his in CODES] for hers in CODES])
    assert_allclose(played.means, exact, atol=0.03)
    assert played.together.mean == pytest.approx(0.8, abs=3 * played.together.stderr)
    assert played.together.stderr == pytest.approx(0.4 / np.sqrt(4000), rel=0.05)

    def crossed(pairs):
        return np.mean([played.means[both] for both in itertools.permutations(pairs, 2)])

    rests = [crossed(rest) for rest in itertools.combinations(range(4), 3)]
    assert played.crossed.mean == pytest.approx(crossed(range(4)))
    assert played.crossed.stderr == pytest.approx(np.sqrt(3 * np.var(rests)), rel=0.02)
    alone = fishworld.evaluate(PAIRS[1][0], partner=PAIRS[2][1], env=LEWIS, episodes=4000)
    assert (played.results[1][2].returns == alone.returns).all()


def test_too_few_pairs_have_no_error():
    two = fishworld.cross_play([("greedy", "trusting"), ("silent", "deaf")], episodes=20)
    assert two.means[0, 0] > 0 == two.crossed.mean
    assert np.isnan(two.crossed.stderr)
    assert fishworld.cross_play(PAIRS[:1], env=LEWIS, episodes=20).crossed is None


@pytest.mark.parametrize(
    ("pairs", "keywords", "error", "cause"),
    [
        ("runs/pair", {}, BadTypeError, "a list of"),
        ([], {}, BadValueError, "1 to 100 pairs"),
        ([("greedy",)], {}, BadValueError, "alice, bob"),
        (PAIRS, {}, BadValueError, "id of a signalling game"),
        (["infotaxis"], {}, BadValueError, "id of a signalling game"),
        (PAIRS, {"env": LEWIS, "partner": "deaf"}, BadValueError, "sets partner itself"),
        ([("trusting", "deaf")], {}, DoesNotFitError, "plays bob"),
        (["learned-alice"], {}, DoesNotFitError, "no bob"),
    ],
)
def test_bad_pairs_are_refused(pairs, keywords, error, cause):
    with pytest.raises(error, match=cause):
        fishworld.cross_play(pairs, **keywords)
