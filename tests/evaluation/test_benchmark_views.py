"""A benchmark's rows and tables: they agree with its episodes, and a bound stays a bound in all."""

import io
import json
import sys
import threading

import numpy as np
import pytest
from scipy import stats

import fishworld
from fishworld.cli import main
from fishworld.evaluation.progress import progress_bar

SEARCH = "Fishworld-v0"
SMALL = fishworld.Scenario("small", size=9, n_fish=4, episodes=40)
LARGE = fishworld.Scenario("large", size=15, n_fish=4, episodes=60)


class SometimesStuck(fishworld.Policy):
    """It sweeps, but in one episode of twenty it only ever swims north."""

    def start(self, settings, n_rows, seed):
        sweep = fishworld.policy("sweep").start(settings, n_rows, seed)
        rng, stuck = np.random.default_rng(seed), np.zeros(n_rows, bool)

        def act(batch):
            stuck[batch.first] = rng.random(batch.first.sum()) < 0.05
            return np.where(stuck, 0, sweep(batch))

        return act


def north(observation):
    return 0


def test_all_five_kinds_of_rows_follow_from_the_episodes():
    method = fishworld.Seeds({"a": "planner", "b": "social", "c": "sweep"})
    outcome = fishworld.benchmark({"method": method}, "planner", scenarios=[SMALL, LARGE])
    table = outcome.episode_scores()

    def mean(policy, scenario, condition="seen", **more):
        wanted = {"policy": policy, "scenario": scenario, "condition": condition, **more}
        chosen = np.all([table[name] == value for name, value in wanted.items()], axis=0)
        return table["score"][chosen].mean()

    def typical(policy, condition="seen"):
        return stats.gmean([mean(policy, each, condition) for each in ("small", "large")])

    assert len(table["score"]) == (40 + 60) * (4 * 3 + 1)  # Runs x conditions, and the reference.
    for row in outcome.rows:
        cell = row["policy"], row["scenario"]
        assert row["search_time"] == pytest.approx(mean(*cell))
        assert row["social_gain"] == pytest.approx(mean(*cell, "hidden") - mean(*cell))
    assert len(outcome.seed_rows) == 6
    for row in outcome.seed_rows:
        expected = mean("method", row["scenario"], training_seed=row["training_seed"])
        assert row["search_time"] == pytest.approx(expected)
    differences = [mean("planner", each) - mean("method", each) for each in ("small", "large")]
    assert [row["difference"] for row in outcome.difference_rows] == pytest.approx(differences)
    overall = {row["policy"]: row["overall"] for row in outcome.overall_rows}
    reference = typical("infotaxis", "reference")
    assert overall == pytest.approx({name: reference / typical(name) for name in outcome.policies})
    [lead] = outcome.lead_rows
    assert lead["lead"] == pytest.approx(typical(lead["over"]) / typical(lead["policy"]))


def test_a_lead_that_is_an_upper_bound_gives_no_confidence(tmp_path):
    pond = fishworld.Scenario("pond", size=15, n_fish=1, episodes=300, reference="sweep")
    policies = {"stuck": SometimesStuck(), "random": "random"}
    outcome = fishworld.benchmark(policies, scenario=pond, gains=False, max_steps=400)
    assert outcome.overall["stuck"][SEARCH].relation == "≤"
    assert outcome.chance_of_beating("stuck", "random", SEARCH).relation == "≈"
    assert outcome.lead_rows[0]["chance_of_beating_is"] == "both truncated"
    assert outcome.ranking_table(SEARCH).rows[0][-1] == "unknown"

    policies = {"stuck": SometimesStuck(), "sweep": "sweep"}
    outcome = fishworld.benchmark(policies, scenario=pond, gains=False, out=tmp_path)
    assert outcome.chance_of_beating("stuck", "sweep", SEARCH).relation == "≤"
    assert outcome.ranking_table(SEARCH).rows[0][-1].startswith("≥ ")
    [lead] = json.loads((tmp_path / "benchmark.json").read_text("utf-8"))["leads"]
    assert lead["lead_is"] == lead["chance_of_beating_is"] == "lower bound"


def test_a_page_names_no_sole_leader_whose_searches_were_cut_short(tmp_path):
    page = tmp_path / "board.md"
    line = "benchmark sweep random --scenario alone-v0 --episodes 200 --max-steps 80 --no-gains"
    assert main([*line.split(), "--leaderboard", str(page)]) == 0
    assert "| sweep, tied with random |" in page.read_text("utf-8")


def test_a_truncated_reference_makes_every_score_but_its_own_a_bound():
    pond = fishworld.Scenario("pond", size=15, max_steps=60, episodes=50, reference="random")
    outcome = fishworld.benchmark("sweep", "random", scenario=pond)
    assert outcome.overall["sweep"][SEARCH].relation == "≥"
    assert str(outcome.overall["random"][SEARCH]) == "1.00 ± 0.00"
    assert str(outcome.scores["random", "pond"].social_gain) == "0.00 ± 0.00"


def test_searches_that_were_cut_short_alike_are_not_known_to_be_equal():
    outcome = fishworld.benchmark({"a": north, "b": north}, scenario=SMALL, max_steps=20)
    [score, _] = outcome.scores.values()
    assert score.social_gain.relation == outcome.lead("a", "b", SEARCH).relation == "≈"


def test_names_stay_text_in_html_and_latex_and_pandas_gets_numbers():
    name = "<b>a_b</b>"
    policies = {name: "sweep", "<i>": "oracle"}
    outcome = fishworld.benchmark(policies, scenario=SMALL, gains=False)
    page = outcome._repr_html_()
    assert "&lt;b&gt;a_b" in page
    assert "&lt;i&gt; in small" in page
    assert "<b>" not in page
    assert r"\textless{}b\textgreater{}a\_b" in outcome.to_latex()
    pytest.importorskip("pandas")
    frame, seen = outcome.to_pandas(), outcome.scores[name, "small"].seen
    assert frame.loc["small", "search time"] == seen.mean
    assert frame.loc["small", "search time stderr"] == seen.stderr


def test_the_progress_bar_is_one_line_of_text_and_starts_no_thread(monkeypatch):
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    n_threads = threading.active_count()
    with progress_bar("[mine] {0}", 4, shown=True) as show:
        show(4)
        assert threading.active_count() == n_threads
    text = sys.stderr.getvalue()
    assert text.count("\n") == 1
    assert text.split("\r")[-1].startswith("[mine] {0}: 100%|")
    assert "\x1b" not in text
