"""The instruments, on policies whose answers are known."""

import json
import pickle

import numpy as np
import pytest

import fishworld
from fishworld.baselines.learned.features import Features
from fishworld.baselines.learned.run_folder import RunFolder
from fishworld.baselines.search.likelihood import infotaxis_likelihood
from fishworld.cli import main
from fishworld.errors import PolicyError
from fishworld.evaluation.analyse import UndersampledWarning, _tally
from fishworld.evaluation.move_information import after_moving, bits_in_moves
from fishworld.evaluation.plan import Plan
from fishworld.grid.settings import WorldSettings

SMALL = {"size": (7, 9), "sensor_range": 1, "n_fish": 1}
SMALL_FLAGS = ["--size", "7x9", "--sensor-range", "1", "--n-fish", "1"]


def always_east(observations):
    return np.ones(len(observations), np.int64)


@pytest.fixture(scope="module")
def infotaxis():
    return fishworld.analyse("infotaxis", n_fish=1, episodes=5000)


def test_a_random_walk_has_no_information_before_its_move():
    analysis = fishworld.analyse("random", episodes=2000, **SMALL)
    before = analysis.information_before
    assert abs(before.mean) < 3 * before.stderr < 0.003
    assert bits_in_moves(analysis.counts.sum(axis=0)) > 3 * before.stderr  # The bias is real.
    # After it, the move tells where the fish has just been.
    assert analysis.information.mean > 10 * analysis.information.stderr


def test_one_blind_move_has_the_exact_information():
    # The food is on any of 54 unsensed cells, and each move makes a shifted copy of that set.
    unsensed = np.ones((4, 7, 9))
    unsensed[:, 2:5, 3:6] = 0
    bits = fishworld.analyse("random", episodes=20_000, max_steps=1, **SMALL).information
    assert abs(bits.mean - bits_in_moves(after_moving(unsensed))) < 3 * bits.stderr < 0.01


def test_offsets_are_those_of_the_food_from_the_fish():
    counts = fishworld.analyse(always_east, episodes=500, max_steps=20, **SMALL).counts.sum(axis=0)
    assert not counts[[0, 2, 3]].any()
    # In the fish's own rows, the food waits longest just east of the sensed square.
    in_lane = counts[1, 2:5].sum(axis=0)
    assert (np.diff(in_lane[[6, 7, 8, 0, 1, 2]]) < 0).all()
    assert not in_lane[3:6].any()
    assert after_moving(counts)[1, 2:5, 5].sum() == in_lane[6]


def test_infotaxis_has_the_independently_measured_information(infotaxis):
    assert infotaxis.information.mean == pytest.approx(0.054, abs=0.003)
    assert infotaxis.information_before.mean == pytest.approx(0.023, abs=0.003)
    assert abs(infotaxis.null.mean) < 3 * infotaxis.null.stderr < 0.001
    assert infotaxis.cell_information == pytest.approx(np.log2(625) - 624 / 625 * np.log2(624))


def test_the_error_matches_the_spread_over_seeds():
    runs = [fishworld.analyse("infotaxis", episodes=600, seed=k, **SMALL) for k in range(24)]
    means, errors, _ = np.array([tuple(run.information) for run in runs]).T
    assert 0.6 < means.std(ddof=1) / errors.mean() < 1.4


def test_progress_adds_up_to_the_distance_at_the_start(infotaxis):
    assert infotaxis.progress.mean * infotaxis.search_time.mean == pytest.approx(8.8, abs=0.2)


def test_no_policy_beats_the_trade_off(infotaxis):
    assert 0 < infotaxis.needed.bits < infotaxis.information_before.mean
    curve = infotaxis.trade_off(5)
    assert curve[0].bits == pytest.approx(0, abs=1e-12)
    assert curve[-1][:2] == pytest.approx((infotaxis.relevant.bits, 1))


def test_the_likelihood_is_the_one_that_social_fish_fit(infotaxis):
    fitted = infotaxis_likelihood(infotaxis.torus)
    measured = infotaxis.likelihood(symmetric=True)
    np.testing.assert_array_equal(measured == 0, fitted == 0)
    assert abs(measured - fitted).mean() < 0.01


def test_a_social_fish_reads_a_policy_better_with_its_own_table():
    table = fishworld.analyse("sweep", episodes=4000, size=11, sensor_range=1).likelihood()
    world = {"size": 11, "sensor_range": 1, "n_fish": 12, "others": "sweep", "episodes": 4000}
    usual = fishworld.evaluate("social", **world)
    informed = fishworld.evaluate("social", likelihood=table, **world)
    gain = usual.samples - informed.samples
    assert gain.mean() > 3 * gain.std() / np.sqrt(len(gain))


@pytest.mark.parametrize("policy", ["social", always_east, lambda observation: 1])
def test_the_worlds_are_those_of_evaluate(policy):
    world = SMALL | {"n_fish": 5, "n_focal": 3, "max_steps": 12, "episodes": 200, "seed": 3}
    analysis, result = fishworld.analyse(policy, **world), fishworld.evaluate(policy, **world)
    assert analysis.search_time[:2] == pytest.approx((result.mean, result.stderr))
    assert analysis.truncated == pytest.approx(result.truncated)
    assert analysis.truncated > 0


def test_a_run_folder_is_analysed_in_its_own_world(tmp_path):
    run = RunFolder(tmp_path, "Fishworld-v0", SMALL, {"inputs": "raw"}, {}, "")
    run.describe()
    weights = np.zeros((Features(WorldSettings(**SMALL), "raw", 1).length, 4), np.float32)
    run.write_tensors("fish", {"head.weight": weights, "head.bias": weights[0]})
    analysis = fishworld.analyse(tmp_path, episodes=500)
    assert analysis.torus == (7, 9, 1)
    assert analysis.search_time.mean == fishworld.evaluate(tmp_path, episodes=500).mean


def test_workers_change_nothing():
    one, two = (fishworld.analyse("infotaxis", episodes=17_000, workers=n, **SMALL) for n in (1, 2))
    np.testing.assert_array_equal(one.counts, two.counts)
    assert one.null == two.null


def test_a_score_that_is_a_bound_stays_one():
    cut = fishworld.analyse("infotaxis", episodes=2000, max_steps=3, **SMALL)
    assert cut.score.relation == cut.as_json()["search_time"]["relation"] == "≥"
    assert cut.to_pandas().loc["search time", "value relation"] == "≥"


def test_a_null_of_exactly_zero_is_not_flagged():
    assert not fishworld.analyse(always_east, episodes=500, max_steps=20, **SMALL).undersampled


def test_a_task_survives_pickling():
    subject = Plan.of("infotaxis", episodes=40, **SMALL)
    copied = pickle.loads(pickle.dumps(subject))
    np.testing.assert_array_equal(*(_tally(s, range(40)).counts for s in (subject, copied)))


def test_a_thin_sample_is_flagged():
    with pytest.warns(UndersampledWarning, match="more episodes"):
        assert fishworld.analyse("sweep", episodes=40, n_fish=1).undersampled


@pytest.mark.parametrize(
    ("policy", "keywords", "error", "cause"),
    [
        ("nobody", {}, ValueError, "unknown policy"),
        ("oracle", {"env": "Fishworld-v0"}, ValueError, "plays only in Signalling"),
        ("random", {"episodes": 3}, ValueError, "episodes"),
        ("random", {"size": 5, "episodes": 40}, ValueError, "no moves"),
        ("random", {"colour": 1}, TypeError, "unknown setting"),
        (lambda observations: 7 * always_east(observations), {}, PolicyError, "episode 0"),
        (lambda observations: 1 / 0, {}, PolicyError, "ZeroDivisionError"),
    ],
)
def test_bad_input_is_refused(policy, keywords, error, cause):
    with pytest.raises(error, match=cause):
        fishworld.analyse(policy, **keywords)


def test_the_command_prints_and_saves_what_python_returns(tmp_path, capsys):
    table = tmp_path / "table.npy"
    command = ["analyse", "sweep", "--episodes", "500", *SMALL_FLAGS]
    assert main([*command, "--json", "--save-likelihood", str(table)]) == 0
    analysis = fishworld.analyse("sweep", episodes=500, **SMALL)
    assert json.loads(capsys.readouterr().out)["information"]["mean"] == analysis.information.mean
    np.testing.assert_array_equal(np.load(table), analysis.likelihood())

    assert main(command) == 0
    assert str(analysis.information) in capsys.readouterr().out
    assert main([*command, "--save-likelihood", str(table)]) == 1
    assert "already exists" in capsys.readouterr().err
    np.testing.assert_array_equal(np.load(table), analysis.likelihood())
