"""Names, run folders, imported policies and `baselines.make` objects."""

import json
import shutil
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fishworld
from fishworld.baselines import make
from fishworld.baselines.learned.run_folder import SHIPPED
from fishworld.cli import main


def times(policy, **options):
    return fishworld.evaluate(policy, episodes=30, **options).search_times


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    return tmp_path


def test_a_folder_named_like_a_baseline_is_never_taken_for_it(here):
    shutil.copytree(SHIPPED / "learned-crowd", "social")
    for call in (lambda: times("social"), lambda: gym.make("Fishworld-v0", others="social")):
        with pytest.raises(ValueError, match=r"both.*'\./social'"):
            call()
    expected = times("learned-crowd", n_fish=10)
    assert_array_equal(times(Path("social"), n_fish=10), expected)
    assert_array_equal(times("./social", n_fish=10), expected)
    assert_array_equal(
        *(times("planner", others=each) for each in (Path("social"), "learned-crowd"))
    )


def test_a_name_that_was_not_typed_is_never_ambiguous(here):
    def scores():
        how = {"scenarios": ["school-infotaxis-v0"], "episodes": 4}
        table = fishworld.benchmark("planner", **how)
        assert not table.failures
        assert not table.misfits
        again = gym.make(
            "Fishworld-v0", **gym.make("Fishworld-v0").unwrapped.settings.as_keywords()
        )
        return str(table), times("planner").tolist(), make("sweep", env=again).settings

    expected = scores()
    for name in ("infotaxis", "random", "social"):
        shutil.copytree(SHIPPED / "learned-crowd", name)
    assert scores() == expected


def test_a_run_keeps_its_settings_in_its_own_id_but_not_in_a_scenario(here):
    shutil.copytree(SHIPPED / "learned-crowd", "run")
    description = json.loads(Path("run/run.json").read_bytes())
    description["settings"]["size"] = 9
    Path("run/run.json").write_text(json.dumps(description), encoding="utf-8")
    home = description["env"]
    for env in (None, home, f"fishworld:{home}"):
        assert fishworld.evaluate("run", env=env, episodes=2).settings["size"] == 9
    plain = fishworld.Scenario("plain", f"fishworld:{home}")
    assert fishworld.evaluate("run", scenario=plain, episodes=2).settings["size"] == 25
    assert make("run", env=gym.make(home)).settings.size == 25


def test_an_imported_policy_works_in_a_mix_and_on_the_command_line(here, capsys):
    Path("eastwards.py").write_text("def act(observation):\n    return 1\n", "utf-8")
    expected = times("planner", others={(lambda seen: 1): 4, "social": 5})
    assert_array_equal(times("planner", others={"eastwards:act": 4, "social": 5}), expected)
    line = "evaluate planner --episodes 30 --others eastwards:act=4,social=5 --json"
    assert main(line.split()) == 0
    assert json.loads(capsys.readouterr().out)["search_times"] == expected.tolist()


@pytest.mark.parametrize("others", ["planted:act", "planted.zip"])
def test_a_run_folder_cannot_have_code_imported_or_unpickled(here, others):
    Path("planted.py").write_text("raise SystemExit", "utf-8")
    shutil.copytree(SHIPPED / "learned-crowd", "run")
    description = json.loads(Path("run/run.json").read_text("utf-8"))
    description["settings"]["others"] = others
    Path("run/run.json").write_text(json.dumps(description), "utf-8")
    with pytest.raises(ValueError, match="unknown policy"):
        times("run")


@pytest.mark.parametrize(
    ("source", "has_traceback"),
    [("def act(seen):\n    return seen.fin\n", True), ("def act(seen):\n    return 9\n", False)],
)
def test_a_traceback_is_shown_for_a_bug_only(here, capsys, source, has_traceback):
    name = f"buggy_{has_traceback}"
    Path(f"{name}.py").write_text(source, "utf-8")
    assert main(["evaluate", f"{name}:act", "--episodes", "3"]) == 1
    assert (f'{name}.py", line 2' in capsys.readouterr().err) == has_traceback


def test_a_bug_of_ours_or_in_an_import_is_not_swallowed(here, monkeypatch):
    Path("broken.py").write_text("int('fish')", "utf-8")
    with pytest.raises(ValueError, match="invalid literal"):
        main(["evaluate", "broken:act"])
    monkeypatch.setattr("fishworld.evaluation.evaluate.fits_in_memory", lambda *_: len(None))
    with pytest.raises(TypeError, match="NoneType"):
        main(["evaluate", "sweep"])


def episode(act, seed=0):
    env = fishworld.parallel_env()
    seen, times = env.reset(seed=seed)[0], {}
    while env.agents:
        seen, _, _, _, infos = env.step(act({agent: seen[agent] for agent in env.agents}))
        times |= infos
    return times


def test_a_baseline_takes_the_dictionary_of_observations():
    each, one = {f"fish_{n}": make("sweep") for n in range(10)}, make("sweep")
    for seed in range(2):
        apart = episode(lambda seen: {agent: each[agent](seen[agent]) for agent in seen}, seed)
        assert episode(one, seed) == apart


@pytest.mark.parametrize(
    "make_env",
    [
        lambda **world: gym.wrappers.RecordEpisodeStatistics(gym.make("Fishworld-v0", **world)),
        lambda **world: gym.make_vec("Fishworld-v0", 2, **world),
        lambda **world: gym.make_vec("Fishworld-v0", 2, vectorization_mode="sync", **world),
        lambda **world: fishworld.wrappers.make_vec_env(n_envs=2, **world),
        lambda **world: fishworld.wrappers.UnseenMap(fishworld.Simulator(2, **world)),
        fishworld.parallel_env,
        fishworld.env,
    ],
)
def test_a_baseline_is_made_for_an_environment_itself(make_env):
    world = {"size": (9, 14), "sensor_range": 1, "n_fish": 4}
    env, given = gym.make("Fishworld-v0", **world), make("planner", 0, **world)
    taken, seen = make("planner", 0, env=make_env(**world)), env.reset(seed=3)[0]
    for _ in range(5):
        action = taken(seen)
        assert action == given(seen)
        seen = env.step(action)[0]
    assert_array_equal(times(taken, **world), times("planner", **world))
    with pytest.raises(ValueError, match="made for size"):
        times(taken)


def test_a_baseline_takes_its_game_from_the_environment_and_refuses_a_strangers():
    bob = gym.make("SignallingDecide-v0", role="bob", n_situations=4)
    assert make("trusting", env=bob)(bob.reset(seed=0)[0]).shape == bob.action_space.shape
    turns = fishworld.env("SignallingDecide-v0", n_situations=4)
    assert make("trusting", env=turns).settings == bob.unwrapped.settings
    for stranger in (gym.make("CartPole-v1"), 3):
        with pytest.raises(TypeError, match="one of Fishworld's environments"):
            make("planner", env=stranger)


def test_one_baseline_called_for_each_fish_in_turn_raises():
    one = make("planner", 0)
    with pytest.raises(ValueError, match="several in turn"):
        episode(lambda seen: {agent: one(seen[agent]) for agent in seen})


def test_a_baseline_can_advise_along_another_policys_path():
    env, expert, advice = gym.make("Fishworld-v0", size=9), make("planner", 0, size=9), set()
    for seed in range(30):
        seen, over = env.reset(seed=seed)[0], False
        for move in np.random.default_rng(seed).integers(4, size=5):
            if not over:
                advice.add(expert(seen))
                seen, _, over, _, _ = env.step(move)
    assert advice == {0, 1, 2, 3}


def test_a_baseline_in_a_mix_is_numbered_as_its_name():
    world = {"n_fish": 41, "n_decoys": 20}
    assert_array_equal(
        *(
            times("social", others={"random": 20, each: 20}, **world)
            for each in ("sweep", make("sweep"))
        )
    )


def test_a_baseline_for_another_size_is_refused_inside_a_function():
    sweep = make("sweep")
    with pytest.raises(ValueError, match="made for size"):
        times(lambda observation: sweep(observation), size=9)


def test_a_trained_baseline_is_told_of_its_copies_among_the_others():
    def first_moves(**settings):
        act = make("learned-generalist", deterministic=True, **settings)
        batch = fishworld.Simulator(64, n_focal=10)
        observations, moves = batch.reset(seed=0), []
        for _ in range(10):
            moves.append(act(observations))
            observations = batch.step(moves[-1])[0]
        return np.array(moves)

    among_copies = first_moves(n_focal=10)
    assert_array_equal(first_moves(others="learned-generalist"), among_copies)
    assert (first_moves() != among_copies).any()


@pytest.mark.parametrize("source", ["sweep", "learned-school", lambda seen: 0])
def test_a_network_is_for_run_folders_only(source):
    with pytest.raises(ValueError, match="only to a run folder"):
        fishworld.policy(source, network="mine:Network")


def test_a_baseline_in_a_modules_variable_is_seeded_and_left_as_it_was():
    script = {"at_random": make("random")}
    act = eval("lambda observation: at_random(observation)", script)
    before = vars(script["at_random"]).copy()
    assert_array_equal(times(act, max_steps=50), times(act, max_steps=50))
    assert vars(script["at_random"]) == before
    with pytest.raises(ValueError, match="made for size"):
        times(act, size=9)
