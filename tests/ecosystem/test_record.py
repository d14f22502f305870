import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import minari
import numpy as np
import pytest

import fishworld
from fishworld.cli import main
from fishworld.errors import PolicyError
from tests.ecosystem import samples
from tests.ecosystem.samples import SMALL
from tests.ids import GAMES


@pytest.fixture(autouse=True)
def datasets(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    return tmp_path / "datasets"


def recorded(policy, **keywords):
    """The dataset as Minari loads it, once it is checked against `evaluate` and its spaces."""
    fishworld.record(policy, "tests/sample-v0", seed=5, **keywords)
    dataset = minari.load_dataset("tests/sample-v0")
    result = fishworld.evaluate(policy, seed=5, **keywords)
    returns = result.returns if result.search_times is None else -result.search_times.ravel()
    episodes = list(dataset)
    np.testing.assert_allclose([each.rewards.sum() for each in episodes], returns, atol=1e-12)
    assert np.mean([each.truncations[-1] for each in episodes]) == result.truncated
    for episode in episodes:
        assert len(episode.observations) == len(episode.actions) + 1
        assert np.flatnonzero(episode.terminations ^ episode.truncations) == [len(episode) - 1]
        assert all(map(dataset.observation_space.contains, episode.observations))
        assert all(map(dataset.action_space.contains, episode.actions))
    return dataset


@pytest.mark.parametrize(
    ("name", "returns", "settings", "first_sum"),
    [
        ("fish-v0", [-6, -11], {"size": (9, 11), "others": {"random": 1, "infotaxis": 2}}, 2),
        ("signalling-v0", [1.658261, 0.131233], {"role": "alice", "loss": "regret"}, 15.839552),
    ],
)
def test_datasets_of_format_1_recover_their_environments(
    name, returns, settings, first_sum, datasets
):
    shutil.copytree(Path(__file__).with_name("format-1"), datasets)
    dataset = minari.load_dataset(name)
    assert [episode.rewards.sum() for episode in dataset] == pytest.approx(returns, abs=1e-6)
    env = dataset.recover_environment()
    assert {key: getattr(env.unwrapped.settings, key) for key in settings} == settings
    assert env.observation_space == dataset.observation_space
    assert env.action_space == dataset.action_space
    assert env.reset(seed=1)[0].sum() == pytest.approx(first_sum)
    vector = gym.make_vec(dataset.env_spec, 2)
    assert vector.reset(seed=0)[0][1].sum() == pytest.approx(first_sum)


@pytest.mark.parametrize("n_focal", [1, 3])
@pytest.mark.parametrize(
    "policy",
    [pytest.param("social", marks=pytest.mark.heavy), samples.restless, samples.one_at_a_time],
)
def test_fish_meet_the_worlds_of_evaluate(policy, n_focal):
    episodes = 600 // n_focal if policy == "social" else 30  # The first needs a second batch.
    dataset = recorded(policy, episodes=episodes, n_focal=n_focal, max_steps=8, **SMALL)
    assert (dataset.env_spec is not None) == (n_focal == 1)


@pytest.mark.parametrize("deterministic", [False, True])
@pytest.mark.heavy
def test_run_folders_are_recorded(trained_fish, deterministic):
    dataset = recorded(trained_fish, episodes=20, deterministic=deterministic)
    assert dataset.recover_environment().unwrapped.settings.size == SMALL["size"]


def test_each_action_lies_between_its_two_observations():
    episodes = list(recorded(samples.restless, episodes=30, n_focal=3, **SMALL))
    assert any(episode.rewards.sum() == 0 for episode in episodes)
    for episode in episodes:
        assert (episode.actions == samples.restless(episode.observations[:-1])).all()
        if episode.rewards.sum():
            last_moves = episode.observations[1:, -5:].argmax(axis=1)
            assert (last_moves == episode.actions).all()


def test_the_recovered_world_has_every_setting():
    settings = {"size": (7, 11), "n_fish": 4, "others": {"random": 1, "social": 2}, "max_steps": 9}
    dataset = recorded("infotaxis", env="FishworldCrowd-v0", episodes=5, **settings)
    env = dataset.recover_environment()
    assert {name: getattr(env.unwrapped.settings, name) for name in settings} == settings


def test_a_world_with_a_function_in_it_is_not_passed_off_as_another():
    dataset = recorded("social", episodes=5, others=samples.restless, **SMALL)
    assert dataset.env_spec is None
    assert dataset.storage.metadata["fishworld"]["settings"]["others"] == "restless"


@pytest.mark.parametrize("policy", ["greedy", "deaf"])
@pytest.mark.parametrize("env", GAMES)
def test_players_meet_the_games_of_evaluate(env, policy):
    dataset = recorded(policy, env=env, episodes=300 if env == "Signalling-v0" else 5)
    recovered = dataset.recover_environment()
    assert recovered.unwrapped.settings.role == ("alice" if policy == "greedy" else "bob")
    assert recovered.observation_space == dataset.observation_space
    assert recovered.action_space == dataset.action_space


@pytest.mark.heavy
def test_a_trained_alice_is_recorded(trained_alice):
    recorded(trained_alice, episodes=10)


def test_a_function_of_one_observation_plays_a_game():
    greedy = fishworld.baselines.make("greedy", 0)

    def alice(observation):
        return greedy(observation.reshape(len(observation)))

    for episode in recorded(alice, env="Signalling-v0", episodes=10):
        assert np.array_equal(episode.actions, greedy(episode.observations[:-1]))


@pytest.mark.heavy
def test_the_command_writes_what_minari_loads_without_importing_fishworld(tmp_path):
    command = Path(sys.executable).with_name("fishworld")
    arguments = "tests.ecosystem.samples:restless --dataset a/b/c-v1 --episodes 4 --size 9"
    subprocess.run([command, "record", *arguments.split()], check=True)
    script = (
        "import minari; dataset = minari.load_dataset('a/b/c-v1'); "
        "print(*minari.list_local_datasets(), len(dataset), "
        "dataset.recover_environment().unwrapped.settings.size)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True, cwd=tmp_path)
    assert output.split() == ["a/b/c-v1", "4", "9"]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("random --dataset kept-v0", "already exists"),
        ("random --dataset ../outside-v0", "dataset must be an id"),
        ("random --dataset unversioned", "dataset must be an id"),
        ("nobody --dataset new/one-v0", "unknown policy"),
        ("random --dataset new/one-v0 --episodes 0", "episodes must be"),
        ("random --dataset new/one-v0 --env Pond-v0", "env must be"),
        ("tests.ecosystem.samples:broken --dataset new/one-v0", "no move comes to mind"),
    ],
)
def test_a_refusal_changes_nothing(arguments, cause, datasets, capsys):
    fishworld.record("social", "kept-v0", episodes=2)
    before = contents(datasets.parent)
    assert main(["record", *arguments.split()]) == 1
    assert cause in capsys.readouterr().err
    assert contents(datasets.parent) == before


def test_a_dataset_that_appears_meanwhile_is_kept(datasets):
    theirs = datasets / "contested-v0" / "data"

    def policy(observations):
        theirs.mkdir(parents=True, exist_ok=True)
        return samples.restless(observations)

    with pytest.raises(OSError, match="contested-v0"):
        fishworld.record(policy, "contested-v0", episodes=2, **SMALL)
    assert sorted(datasets.rglob("*")) == [theirs.parent, theirs]


def test_a_move_that_does_not_exist_is_never_saved():
    with pytest.raises(PolicyError, match="not 7"):
        fishworld.record(lambda rows: np.full(len(rows), 7), "bad-v0", episodes=2)
