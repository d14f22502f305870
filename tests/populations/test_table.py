"""What a table keeps, saves, draws and refuses."""

import json
from pathlib import Path

import numpy as np
import pytest

import fishworld
from fishworld.cli import main
from fishworld.populations import playing
from tests.populations.games import Always
from tests.populations.test_known_games import is_near, table_of

FORAGE = {"env": "FishworldForage-v0", "max_steps": 60, "episodes": 20}


@pytest.fixture
def n_played(monkeypatch):
    """A list with an entry for each episode that has been played."""
    episodes, play = [], playing._play_in_batch

    def counting(plans, first, slots):
        episodes.extend(slots)
        return play(plans, first, slots)

    monkeypatch.setattr(playing, "_play_in_batch", counting)
    return episodes


def test_a_payoff_agrees_with_evaluate():
    how = FORAGE | {"episodes": 200, "workers": 1}
    table = fishworld.payoffs(["producer", "scrounger"], **how)
    alike = fishworld.evaluate("producer", n_focal=10, **how)
    assert tuple(table.payoff("producer", among="producer")) == pytest.approx(tuple(alike.figure))
    mixed = fishworld.evaluate("producer", n_focal=4, others="scrounger", groups=True, **how)
    for name, group in (("producer", "focal"), ("scrounger", "scrounger")):
        among = {"producer": 4, "scrounger": 6}
        among[name] -= 1
        ours, theirs = table.payoff(name, among), mixed.groups[group]
        assert abs(ours.mean - theirs.mean) < 3 * np.hypot(ours.stderr, theirs.stderr)


def test_scripts_in_the_kernels_score_as_they_do_outside(monkeypatch):
    def gains():
        table = fishworld.payoffs(["producer", "scrounger", "sly"], workers=1, **FORAGE)
        return table.invasions({"producer": 1, "scrounger": 1})

    inside = gains()
    monkeypatch.setattr(playing, "_play_in_kernels", lambda *_: None)
    assert gains() == inside


def test_every_policy_gets_the_best_slot_equally_often():
    """The head start is too small for the trial to refuse, but not for so many episodes to show."""
    table = table_of("aa", n_players=4, head_start=0.4, noise=2.0, episodes=4000)
    for name, other in (table.names, table.names[::-1]):
        assert is_near(table.payoff(name, among=other), -1.5 + 0.4 / 4)


def test_a_script_that_is_listed_twice_takes_no_other_policys_scores():
    names = ["producer", "scrounger", "sly"]
    once, twice = (fishworld.payoffs(each, **FORAGE) for each in (names, [*names, "scrounger"]))
    expected = once.payoff("sly", among={"producer": 4, "scrounger": 5})
    among = {"producer": 4, "scrounger": 2, "scrounger #4": 3}
    found = twice.payoff("sly", among=among)
    assert abs(found.mean - expected.mean) < 3 * np.hypot(found.stderr, expected.stderr)


def test_workers_change_nothing():
    one, two = (
        table_of("abc", rule="crowding", n_players=30, episodes=80, workers=n) for n in (1, 2)
    )
    assert one.equilibria() == two.equilibria()


def test_adding_a_policy_plays_only_what_is_new(n_played):
    table = table_of("ab", rule="crowding")
    table.equilibria()
    n_before, whole = len(n_played), table_of("abc", rule="crowding")
    expected = whole.equilibria()
    n_whole = len(n_played) - n_before
    n_played.clear()
    assert table.add("c").equilibria() == expected
    assert len(n_played) < n_whole - 600
    assert table.names == ["a", "b"]


def test_a_saved_table_answers_without_playing_and_can_go_on(tmp_path, n_played):
    table, path = table_of("ab"), tmp_path / "table.json"
    found = table.equilibria()
    table.save(path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes() + b"\r\n")
    n_played.clear()
    loaded = fishworld.load_payoffs(path)
    assert loaded.equilibria() == found
    assert not n_played
    assert loaded.invasions("a") == table.invasions("a")


def test_a_table_of_version_1_opens():
    table = fishworld.load_payoffs(Path(__file__).with_name("version-1.json"))
    assert table.payoff("hawk", among="dove").mean == pytest.approx(2, abs=0.5)
    with pytest.raises(ValueError, match="needs hawk itself"):
        table.payoff("hawk", among="hawk")


def test_ctrl_c_keeps_what_has_been_played(tmp_path, n_played, monkeypatch):
    expected, path = table_of("ab").equilibria(), tmp_path / "table.json"
    n_whole, play = len(n_played), playing._play_in_batch

    def interrupted(*arguments):
        if len(n_played) > 2 * n_whole - 400:
            raise KeyboardInterrupt
        return play(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(playing, "_play_in_batch", interrupted)
        with pytest.raises(KeyboardInterrupt):
            table_of("ab", out=path).equilibria()
    n_played.clear()
    assert table_of("ab", out=path).equilibria() == expected
    assert len(n_played) < n_whole - 500


def test_another_table_or_a_damaged_one_is_refused_and_left_alone(tmp_path):
    path = tmp_path / "table.json"
    table_of({"x": "a", "y": "b"}, out=path).invasions("x")
    text = path.read_text("utf-8")
    for policies, changes, reason in [
        ({"x": "a", "y": "b"}, {"seed": 1}, "other seed"),
        ({"x": "a", "y": "b"}, {"noise": 1.0}, "other settings"),
        ("ab", {}, "other policies"),
        ({"x": "a", "y": "a"}, {}, "y no longer scores"),
    ]:
        with pytest.raises(ValueError, match=reason):
            table_of(policies, out=path, **changes)
    assert path.read_text("utf-8") == text
    for damaged, reason in [
        (text[:-50], "damaged"),
        (text.replace("[[2.", "[[3.", 1).replace("[[-1.", "[[1.", 1), "checksum"),
        (json.dumps(json.loads(text) | {"version": 3}), "version 3"),
        ("[]", "no payoff table"),
    ]:
        path.write_text(damaged, "utf-8")
        with pytest.raises(ValueError, match=reason):
            fishworld.load_payoffs(path)


def test_a_loaded_table_notices_that_a_policy_has_changed(tmp_path, monkeypatch):
    table_of("ab").save(tmp_path / "table.json")
    monkeypatch.setitem(fishworld.game("OneShot-v0").scripted, "b", Always(0))
    with pytest.raises(ValueError, match="b no longer scores"):
        fishworld.load_payoffs(tmp_path / "table.json").equilibria()


@pytest.mark.parametrize("n_policies", [2, 3, 4])
def test_names_stay_text_in_each_kind_of_plot(n_policies, tmp_path):
    names = ["_hidden", r"$\broken{$", "<b>&", "=1+1"][:n_policies]
    table = table_of(dict(zip(names, "abcd", strict=False)), episodes=32, rule="crowding")
    table.plot(tmp_path / "plot.svg")
    drawn = (tmp_path / "plot.svg").read_text("utf-8")
    assert all(name in drawn for name in names[:2])
    with pytest.raises(FileExistsError):
        table.plot(tmp_path / "plot.svg")


@pytest.mark.parametrize(
    ("policies", "options", "reason"),
    [
        ("a", {}, "number of policies.*2 to 12"),
        ("a" * 13, {}, "number of policies.*2 to 12"),
        ("az", {}, "unknown policy 'z'"),
        ("ab", {"n_players": 1}, "two agents or more"),
        ("ab", {"n_players": 1001}, "number of agents.*1,000"),
        ("ab", {"episodes": 10**6}, "episodes.*100,000"),
        ("ab", {"env": "Signalling-v0"}, "agents of Signalling-v0 differ"),
        ("ab", {"env": "Fishworld-v0", "n_decoys": 3}, "differ.*n_decoys"),
        ("ab", {"env": "Fishworld-v0", "others": "social"}, "leave out others"),
    ],
)
def test_what_cannot_be_tabled_is_refused_before_any_play(policies, options, reason, n_played):
    with pytest.raises(ValueError, match=reason):
        table_of(policies, **options)
    assert not n_played


def test_agents_that_share_a_memory_are_refused():
    class Counter:
        n_calls = 0

        def __call__(self, seen):
            Counter.n_calls += 1
            return Counter.n_calls % 3

    with pytest.raises(ValueError, match="share their memory"):
        table_of(["a", Counter()])


def test_a_game_whose_agent_slots_differ_is_refused():
    with pytest.raises(ValueError, match=r"differ.*agent 0 scores"):
        table_of("ab", head_start=0.5, n_players=3)


def test_bad_questions_are_refused_before_any_play(tmp_path):
    table = table_of("ab", n_players=4)
    for ask, reason in [
        (lambda: table.payoff("a", among={"a": 1, "b": 3}), "adds up to 4, and must make 3"),
        (lambda: table.team({"a": -1, "b": 5}), "count of a"),
        (lambda: table.payoff("c", among="a"), "no policy 'c'"),
        (lambda: table.invasions({"a": -1, "b": 2}), "share of a"),
        (lambda: table.dynamics({"a": 0, "b": 0}), "all zero"),
        (lambda: table.dynamics(duration=np.inf), "duration"),
        (lambda: table.plot(tmp_path / "plot.txt"), "must end in"),
    ]:
        with pytest.raises(ValueError, match=reason):
            ask()
    assert table.n_worlds == 0


def test_the_command_writes_a_folder_and_continues_in_it(tmp_path, capsys):
    def run(*words):
        line = "payoffs", *words, "--env", "OneShot-v0", "--episodes", "40", "--out", str(tmp_path)
        return main(line), capsys.readouterr()

    status, printed = run("a", "b", "--best-team")
    [found] = table_of("ab", episodes=40).equilibria()
    assert status == 0
    assert f"Equilibrium 1 is {found}" in printed.out
    assert {path.name for path in tmp_path.iterdir()} == {
        "table.json",
        "results.json",
        "payoffs.png",
    }
    _, printed = run("a", "b", "c", "--residents", "a=25%,b=75%", "--json")
    gain = table_of("abc", episodes=40).invasions({"a": 1, "b": 3})["c"]
    assert json.loads(printed.out)["invasions"]["c"] == gain.as_json()
    (tmp_path / "table.json").unlink()
    assert "holds no table" in run("a", "b")[1].err
