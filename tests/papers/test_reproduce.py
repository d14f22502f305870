"""The figures, on small samples."""

import csv
import json
import pickle

import numpy as np
import pytest

import fishworld
from fishworld.cli import main
from fishworld.evaluation.results import Estimate
from fishworld.grid.settings import WorldSettings
from fishworld.papers import crowding, fig4, fig5, fig7, scrounging, topics
from fishworld.papers import reproduce as reproducing
from fishworld.papers.comparison import against, difference, positive
from fishworld.papers.experiment import Sampling
from fishworld.papers.reproduce import FIGURES, reproduce

pytestmark = pytest.mark.filterwarnings("ignore:.*too few to remove the bias")


def read(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("figures")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(crowding, "_POPULATIONS", (95, 200))
        patch.setattr(fig5, "_RANGES", (2, 4))
        patch.setattr(fig7, "_POPULATIONS", (1, 10, 95, 200))
        patch.setattr(topics, "_POPULATIONS", (10, 95))
        assert main(["reproduce", "--out", str(folder), "--scale", "0.05"]) == 0
    return folder


def test_every_figure_has_plots_data_and_comparisons(out):
    for name in FIGURES:
        assert (out / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert (out / f"{name}.pdf").read_bytes().startswith(b"%PDF")
        assert read(out / f"{name}.csv")
    assert {row["figure"] for row in read(out / "comparison.csv")} == set(FIGURES)
    assert json.loads((out / "manifest.json").read_text("utf-8"))["format"] == 1


def test_the_crowd_beats_the_bound_and_then_falls_behind(out):
    times = {int(row["n_fish"]): float(row["search_time"]) for row in read(out / "fig7.csv")}
    assert times[95] < 52 < 58.08 < times[200] < times[1]


def test_the_map_of_the_food_is_a_distribution_that_leans_north(out):
    shares = {
        (int(row["north"]), int(row["east"])): float(row["probability"])
        for row in read(out / "fig6.csv")
    }
    assert sum(shares.values()) == pytest.approx(1)
    assert shares[-3, 0] == shares[1, 2] == 0
    assert shares[2, 0] > shares[-5, 0] > 0


def test_only_the_misprinted_equation_disagrees(out):
    rows = [row for row in read(out / "comparison.csv") if row["figure"].startswith("entropic")]
    (wrong,) = [row for row in rows if row["agrees"] == "False"]
    assert "Eq. 15" in wrong["quantity"]
    assert float(wrong["ours"]) == pytest.approx(0.25**2 + 1 - np.tanh(1) ** 2, abs=1e-6)


def test_crowds_slow_down_unless_their_random_moves_are_replaced(out):
    rows = {(row["variant"], int(row["n_fish"])): row for row in read(out / "crowding.csv")}

    def rise(variant, column):
        return float(rows[variant, 200][column]) - float(rows[variant, 95][column])

    assert rise(crowding.SOCIAL, "random_share") > 0.2
    assert rise(crowding.NEVER_WRONG, "search_time") > 8
    assert float(rows[crowding.NEVER_WRONG, 200]["wrong_share"]) == 0
    assert rise(crowding.NEVER_AIMLESS, "search_time") < 0


def test_scrounging_is_better_only_while_it_is_rare(out):
    rows = read(out / "scrounging.csv")
    assert float(rows[1]["scrounger"]) > 2 * float(rows[0]["producer"])
    assert float(rows[9]["scrounger"]) < float(rows[8]["producer"]) / 2
    parts = 3 * float(rows[3]["scrounger"]) + 7 * float(rows[3]["producer"])
    assert float(rows[3]["team"]) == pytest.approx(parts / 10)
    assert rows[0]["scrounger"] == rows[10]["producer"] == ""


def test_scroungers_are_counted_until_one_more_would_lose():
    # Producing earns 10. Each of n scroungers gets 28 - 4 n, which is 12 at four and 8 at five.
    def exactly(values):
        return {n: Estimate.of([value, value], worlds={}) for n, value in enumerate(values)}

    choices = {"producer": exactly([10] * 10), "scrounger": exactly(range(24, -16, -4))}
    teams = exactly((n * (28 - 4 * n) + (10 - n) * 10) / 10 for n in range(11))
    rows = scrounging.compare({"game": scrounging.Findings(choices, teams, 2, [])})
    assert [row.ours for row in rows] == pytest.approx([2, 2, 1.2])


def test_our_own_figures_claim_no_value_from_a_paper(out):
    rows = [
        row for row in read(out / "comparison.csv") if row["figure"] in ("scrounging", "topics")
    ]
    assert {row["paper"].split(";")[0] for row in rows} == {"none"}
    times = {row["fish"]: row for row in read(out / "topics.csv") if row["n_fish"] == "95"}
    saved = float(times["mute"]["search_time"]) - float(times["talker"]["search_time"])
    assert float(times["talker"]["saved"]) == pytest.approx(saved)
    assert saved > 0


def test_looking_into_a_fishs_mind_does_not_change_its_search():
    point = crowding.measure(crowding.SOCIAL, 20, episodes=10, seed=1)
    result = fishworld.evaluate("social", n_fish=20, n_focal=20, episodes=10, seed=1)
    assert point.search_time.mean == pytest.approx(result.mean)


def test_confidently_wrong_means_outside_the_likeliest_cells():
    beliefs = np.array([[0.995, 0.005, 0], [0.995, 0.005, 0], [0.9, 0.1, 0], [0.5, 0.5, 0]])
    wrong = crowding.confidently_wrong(beliefs, np.array([0, 1, 1, 2]))
    assert wrong.tolist() == [False, True, False, True]


def test_the_exact_random_walk():
    # On a ring of 5 that half the moves go along, the food k cells off takes 2 k (5 - k) moves.
    assert fig4.random_walk_time(WorldSettings((1, 5), 0)) == pytest.approx(8)
    assert fig4.random_walk_time(WorldSettings()) == pytest.approx(415.69, abs=0.005)


def test_the_rule_of_agreement():
    assert against("", 10, Estimate(10.9, 0.3, 9), printed_stderr=0.4).agrees
    assert not against("", 10, Estimate(11.1, 0.3, 9), printed_stderr=0.4).agrees
    assert against("", 100, 104.0, about=True).agrees
    assert not against("", 100, 104.0).agrees
    assert not against("", 100, 106.0, about=True).agrees
    assert not positive("", Estimate(1, 0.6, 9), "").agrees


def test_an_upper_bound_proves_no_claim():
    exact, cut_short = Estimate(10, 0.1, 9), Estimate(5, 0.1, 9, relation="≥")
    assert difference(exact, cut_short).relation == "≤"
    assert not positive("", difference(exact, cut_short), "").agrees
    assert positive("", difference(cut_short, Estimate(1, 0.1, 9)), "").agrees


def test_workers_change_nothing(out, tmp_path):
    reproduce(tmp_path, "fig4", scale=0.05, workers=1)
    assert read(tmp_path / "fig4.csv") == read(out / "fig4.csv")
    assert not (tmp_path / "fig7.csv").exists()


def test_tasks_can_be_sent_to_a_cluster():
    for experiment in FIGURES.values():
        tasks = experiment.tasks(Sampling(seed=0, scale=1))
        assert pickle.loads(pickle.dumps(tasks)).keys() == tasks.keys()


def test_bad_input_is_refused_before_computing(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(reproducing, "_run", lambda *arguments: pytest.fail("it computed"))
    mine = tmp_path / "comparison.csv"
    mine.write_text("mine", "utf-8")
    for arguments, cause in [
        (["fig3", "--out", str(tmp_path / "new")], "'fig3'"),
        (["--out", str(tmp_path / "new"), "--scale", "0"], "scale"),
        (["--out", str(mine)], "cannot write"),
        (["--out", str(mine / "below")], "cannot write"),
        (["--out", str(tmp_path)], "already exists"),
    ]:
        assert main(["reproduce", *arguments]) == 1
        assert cause in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [mine]
    assert mine.read_text("utf-8") == "mine"
