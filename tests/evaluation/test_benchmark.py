import csv
import dataclasses
import hashlib
import json
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import fishworld
from fishworld.cli import main
from fishworld.errors import UsageError
from fishworld.evaluation.scenarios import SCENARIOS

pytestmark = pytest.mark.usefixtures("own_registry")

CROWD = "crowd-infotaxis-v0"
SEARCH_SCENARIOS = [name for name, each in SCENARIOS.items() if each.env == "Fishworld-v0"]
ADDED_IN_0_4 = {f"heldout-{name}-v0" for name in ("canal", "ocean", "throng", "stalls")}


def digest(names):
    scenarios = [SCENARIOS[name] for name in sorted(names)]
    data = json.dumps([[it.name, it.env, it.episodes, it.settings] for it in scenarios])
    return hashlib.sha256(data.encode()).hexdigest()[:16]


def test_released_scenarios_are_frozen():
    assert digest(SCENARIOS.keys() - ADDED_IN_0_4) == "c56b52871ff2ec1a"
    assert digest(ADDED_IN_0_4) == "a1016fafb24ae35e"


def test_one_network_fits_an_environments_ordinary_and_held_out_scenarios():
    spaces = {}
    for scenario in SCENARIOS.values():
        env = gymnasium.make(
            scenario.env, **scenario.settings_with({"n_focal": 1, "others": "random"})
        )
        own = env.observation_space.shape, env.action_space
        usual = spaces.setdefault(scenario.env, own)
        assert (own == usual) == (scenario.held_out != "other observations"), scenario.name
    assert {each.env for each in SCENARIOS.values() if each.held_out is True} == spaces.keys()


def test_a_released_scenario_means_the_script_beside_a_run_folder_of_that_name(
    tmp_path, monkeypatch
):
    expected = fishworld.benchmark("sweep", scenario=CROWD, episodes=4).rows
    monkeypatch.chdir(tmp_path)
    shutil.copytree(Path(fishworld.baselines.__file__).parent / "trained/learned-map", "infotaxis")
    assert fishworld.benchmark("sweep", scenario=CROWD, episodes=4).rows == expected


def test_a_users_environment_can_declare_its_scenarios():
    small = fishworld.Scenario("pond-small", "Pond-v0", episodes=6, reference="sweep", size=7)
    far = fishworld.Scenario("pond-far", "Pond-v0", episodes=4, held_out="far", size=11)
    game = dataclasses.replace(fishworld.game("Fishworld-v0"), scenarios=[small, far])
    fishworld.register("Pond-v0", game)
    outcome = fishworld.benchmark("sweep", env="Pond-v0", gains=False)
    assert outcome.suites == {"Pond-v0": ["pond-small"], "Pond-v0 held out, far": ["pond-far"]}
    assert outcome.reference_of("Pond-v0 held out, far") == "sweep"
    assert fishworld.evaluate("sweep", scenario="pond-far").settings["size"] == 11


def test_the_default_is_the_released_scenarios_and_the_planner_is_best_in_the_first_ones():
    assert list(fishworld.benchmark("sweep", episodes=2).scenarios) == SEARCH_SCENARIOS
    scenarios = [name for name in SEARCH_SCENARIOS if name not in ADDED_IN_0_4]
    policies = "planner", "social", "infotaxis"
    outcome = fishworld.benchmark(*policies, scenarios=scenarios, episodes=60, gains=False)
    for scenario in scenarios:
        for other in ("social", "infotaxis"):
            difference = outcome.difference("planner", other, scenario)
            assert difference.mean < difference.stderr * 2, (scenario, other)


def test_by_default_each_policy_plays_the_game_that_it_is_made_for():
    outcome = fishworld.benchmark("sweep", "scrounger", "random", scale=1e-4)
    envs = {name: set() for name in outcome.policies}
    for row in outcome.rows:
        envs[row["policy"]].add(row["env"])
    assert envs["sweep"] == {"Fishworld-v0"}
    assert "FishworldForage-v0" in envs["scrounger"] - envs["sweep"]
    assert {"Fishworld-v0", "FishworldForage-v0"} <= envs["random"]
    assert not outcome.misfits
    assert len({tuple(row) for row in outcome.rows}) == 1


def test_a_sweep_has_a_row_for_each_combination(tmp_path):
    vary = {"n_fish+n_focal": np.array([1, 6]), "size": [9, (9, 11)]}
    outcome = fishworld.benchmark("sweep", "social", vary=vary, episodes=20, out=tmp_path)
    assert len(outcome.rows) == 8
    last = outcome.rows[-1]
    literal = fishworld.evaluate("social", n_fish=6, n_focal=6, size=(9, 11), episodes=20)
    assert (last["policy"], last["n_fish+n_focal"], last["size"]) == ("social", 6, "9x11")
    assert (last["search_time"], last["search_time_stderr"]) == (literal.mean, literal.stderr)
    assert last["presence_gain"] + last["move_gain"] == pytest.approx(last["social_gain"])
    assert str(literal) in str(outcome).splitlines()[-1]
    with (tmp_path / "scores.csv").open() as file:
        assert list(csv.DictReader(file))[-1] == {name: str(last[name]) for name in last}
    assert json.loads((tmp_path / "benchmark.json").read_text("utf-8"))["scores"] == outcome.rows
    assert (tmp_path / "benchmark.png").stat().st_size > 1000


def test_a_users_own_scenario_serves_everywhere(tmp_path, monkeypatch, capsys):
    (tmp_path / "ponds.py").write_text(
        "import fishworld\n"
        "POND = fishworld.Scenario('pond', episodes=40, size=9, n_fish=4, others={'sweep': 3})\n",
        "utf-8",
    )
    monkeypatch.syspath_prepend(tmp_path)
    from ponds import POND

    literal = fishworld.evaluate("social", size=9, n_fish=4, others="sweep", episodes=40)
    assert (fishworld.evaluate("social", scenario=POND) - literal)[:2] == (0, 0)
    outcome = fishworld.benchmark("social", scenarios=[POND], vary={"n_fish": [2, 4]})
    assert outcome.scores["social", "pond, n_fish=4"].seen.mean == literal.mean
    for command in ("evaluate", "benchmark", "analyse"):
        assert main([command, "social", "--scenario", "ponds:POND"]) == 0
        assert str(literal) in capsys.readouterr().out


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"vary": {}}, "names no setting"),
        ({"vary": {"": [1]}}, "unknown setting ''"),
        ({"vary": {"n_fsh": [1]}}, "unknown setting 'n_fsh'.*n_fish"),
        ({"vary": {"n_fish": []}}, "'n_fish', but has none"),
        ({"vary": {"n_fish": 5}}, "list of values"),
        ({"vary": {"others": "social"}}, "list of values"),
        ({"vary": ["n_fish"]}, "maps settings"),
        ({"vary": {"n_fish": [3, 3]}}, "equal"),
        ({"vary": {"n_fish": [3]}, "n_fish": 4}, "more than once"),
        ({"vary": {"n_fish": [10, 0]}}, "n_fish=0: n_fish must be"),
        ({"vary": {"others": ["social", "nobody"]}}, "unknown policy 'nobody'"),
        ({"vary": {"n_fish": range(1, 10**12)}}, "has more"),
        ({"vary": {"n_fish": range(1, 200), "size": range(5, 200)}}, "38,805 cells"),
        ({"vary": {"n_fish": range(1, 12)}, "episodes": 10**8}, "1,100,000,000 episodes"),
        ({"vary": {"n_fish+n_focal": [9999]}, "episodes": 10**8}, "GiB"),
        ({"scenarios": []}, "at least one scenario"),
        ({"scenarios": [fishworld.Scenario("alone-v0", n_fish=5)]}, "Fishworld's own"),
        ({"scenarios": [fishworld.Scenario("a"), fishworld.Scenario("a")]}, "two scenarios"),
        ({"scenario": "alone-v0", "env": "Signalling-v0"}, "its own environment"),
        ({"scale": 0}, "scale"),
    ],
)
def test_bad_input_is_refused_before_any_work(keywords, cause, tmp_path):
    with pytest.raises(UsageError, match=cause):
        fishworld.benchmark("sweep", out=tmp_path / "new", **keywords)
    assert not (tmp_path / "new").exists()


def test_failures_are_reported_and_finished_results_kept(tmp_path):
    def east_at_range_two(rows):
        return np.ones(len(rows), int) + 0 * rows[:, 154]

    class NeverStarts(fishworld.Policy):
        def start(self, settings, n_rows, seed):
            raise KeyError("weights")

    name, generator = "=HYPERLINK(1) $x^$", (move for move in [1])
    outcome = fishworld.benchmark(
        NeverStarts(),
        {"uncopyable": lambda observation: next(generator), name: east_at_range_two},
        "learned-crowd",
        "oracle",
        scenarios=["heldout-myopic-v0", "alone-v0"],
        episodes=20,
        out=tmp_path,
    )
    assert "IndexError" in outcome.failures[name, "heldout-myopic-v0"]
    assert "KeyError: 'weights'" in outcome.failures["NeverStarts", "alone-v0"]
    assert "cannot copy" in outcome.misfits["uncopyable", "alone-v0"]
    assert "plays only in" in outcome.misfits["oracle", "alone-v0"]
    assert ("learned-crowd", "heldout-myopic-v0") in outcome.misfits
    assert "NeverStarts in heldout-myopic-v0 and 1 more" in str(outcome)
    assert str(outcome.scores[name, "alone-v0"].search_time).startswith("≥")
    with (tmp_path / "scores.csv").open() as file:
        row = next(csv.DictReader(file))
    assert (row["policy"], row["search_time_is"]) == (f"'{name}", "lower bound")
    saved = json.loads((tmp_path / "benchmark.json").read_text("utf-8"))
    assert [len(saved[part]) for part in ("scores", "differences", "failures")] == [2, 1, 3]
    with pytest.raises(FileExistsError):
        fishworld.benchmark("sweep", out=tmp_path)


def test_a_reader_of_format_1_finds_all_its_keys(capsys):
    command = ["benchmark", "sweep", "social", "--scenarios", CROWD, "--episodes", "9", "--json"]
    assert main(command) == 0
    saved = json.loads(capsys.readouterr().out)
    assert (saved["format"], saved["version"]) == ("fishworld-benchmark", 4)
    endings = "", "_stderr", "_margin_95", "_is"
    figures = [a + b for a in ("search_time", "hidden_search_time", "social_gain") for b in endings]
    keys = {"policy", "scenario", "episodes", "truncated", "hidden_truncated", *figures}
    assert keys < saved["scores"][0].keys()
    keys = {"policy", "minus", "scenario", *(f"difference{ending}" for ending in endings)}
    assert keys == saved["differences"][0].keys()


def test_the_command_reads_varied_values_as_their_flags(capsys):
    line = "benchmark social --episodes 5 --n-fish 4 --json --vary size=9,9x11 observe-prob=0.5"
    assert main([*line.split(), "--vary", "others=sweep;random=1,sweep=2"]) == 0
    last = json.loads(capsys.readouterr().out)["scores"][-1]
    world = {"n_fish": 4, "size": (9, 11), "observe_prob": 0.5, "others": {"random": 1, "sweep": 2}}
    assert last["search_time"] == fishworld.evaluate("social", episodes=5, **world).mean
    assert (last["scenario"], last["others"]) == ("Fishworld-v0, n_fish=4", "random=1,sweep=2")
    assert main(["benchmark", "social", "--vary", "n_fish"]) == 1
    assert "n_fish=1,10,95" in capsys.readouterr().err


def test_a_setting_keeps_its_column_in_a_sweep():
    @dataclasses.dataclass(frozen=True)
    class Measured(fishworld.game("Fishworld-v0").settings):
        metric: int = fishworld.setting(1, "a number", (1, 9))

    game = dataclasses.replace(fishworld.game("Fishworld-v0"), settings=Measured)
    fishworld.register("Measured-v0", game)
    outcome = fishworld.benchmark("sweep", env="Measured-v0", vary={"metric": [2, 3]}, episodes=2)
    rows = [(row["metric"], row["metric_"]) for row in outcome.rows]
    assert rows == [(2, "search_time"), (3, "search_time")]
