"""Training over a spread of worlds."""

import json
import shlex
import shutil
from collections import Counter

import numpy as np
import pytest

import fishworld
import tests.training.doors  # noqa: F401
from fishworld.baselines.learned.run_folder import RunFolder
from fishworld.cli import main
from fishworld.errors import UsageError
from fishworld.registry import settings_for
from fishworld.training.assignment import job_for, job_in
from fishworld.training.settings import TrainingSettings
from fishworld.training.task_distribution import drawn_tasks
from tests.training.test_train import weights

TINY = {"size": 9, "max_steps": 30, "n_envs": 16, "hidden": 8, "n_worlds": 2}
GRIDS = [
    {"n_fish+n_focal": [3, 12], "informing": [5]},
    {"size": [7, (6, 11)], "others": ["random", {"infotaxis": 4, "random": 5}]},
]


def test_each_draw_shares_its_worlds_evenly_and_every_combination_comes():
    spread, rng = [{"a": [1, 1, 2], "b+c": [3, 4]}, {"d": [5]}], np.random.default_rng(0)
    draws = [list(drawn_tasks(spread, 12, rng)) for _ in range(20)]
    for worlds in draws:
        counts = Counter(item for world in worlds for item in world.items())
        assert [counts[item] for item in [("a", 1), ("a", 2), ("b", 3), ("d", 5)]] == [4, 2, 3, 6]
    seen = {tuple(world.values()) for worlds in draws for world in worlds}
    assert seen == {(1, 3, 3), (1, 4, 4), (2, 3, 3), (2, 4, 4), (5,)}


def test_each_world_has_its_own_shaping_and_all_teach_one_map():
    grids = [{"n_fish+n_focal": [30], "informing": [5]}, {"size": [7]}]
    training = TrainingSettings(vary=grids, n_worlds=2, n_envs=60, hidden=8)
    learner = job_for(settings_for("Fishworld-v0", size=9), training).learners(0)["fish"]
    rollout, informed = learner.ppo.collector.rollout, set()
    for _ in range(3):
        learner.learn_batch(progress=0.0)
        informed |= set(rollout.advantage_bonuses.nonzero()[1] // 30)
    shaping = [(each.training.informing, each.training.luck_correction) for each in learner.batches]
    assert shaping == [(5, pytest.approx(1 / 3)), (0, 1)]
    assert [batch.env.settings.shape for batch in learner.batches] == [(9, 9), (7, 7)]
    assert set(rollout.mask.nonzero()[1] // 30) == {0, 1}
    assert informed == {0}
    for batch in learner.batches:
        features = batch.inputs.features
        fresh = type(features)(batch.env.settings, "tracker", 1, learner.actor_weights())
        assert fresh.maps.tables.any()
        np.testing.assert_array_equal(features.maps.tables, fresh.maps.tables)


def test_a_game_of_ones_own_is_rewarded_by_each_of_its_worlds():
    training = TrainingSettings(vary={"prize": [1, 7]}, n_worlds=2, n_envs=8, hidden=8)
    learner = job_for(settings_for("Doors-v0"), training).learners(0)["opener"]
    learner.learn_batch(progress=0.0)
    rewards = learner.ppo.collector.rollout.rewards
    assert sorted(rewards.max(axis=0)) == [1] * 4 + [7] * 4


def test_its_command_and_a_resumed_run_give_the_same_weights(tmp_path, capsys):
    budget = {"steps": 1536, "checkpoint_steps": 512}
    [whole] = fishworld.train(tmp_path / "whole", vary=GRIDS, **TINY, **budget)
    stored = json.loads((whole / "run.json").read_text(encoding="utf-8"))
    assert stored["training"]["vary"] == json.loads(json.dumps(GRIDS))
    assert stored["training"]["inputs"] == "tracker"
    words = shlex.split(stored["command"])[1:]
    assert main([*words, "--out", str(tmp_path / "again"), "--episodes", "2"]) == 0

    def stop(folder, point):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fishworld.train(tmp_path / "stopped", vary=GRIDS, callback=stop, **TINY, **budget)
    fishworld.resume(tmp_path / "stopped")
    assert weights(whole) == weights(tmp_path / "again") == weights(tmp_path / "stopped")


def test_a_default_that_follows_from_other_settings_follows_each_combination(tmp_path):
    settings = TINY | {"env": "FishworldTrust-v0", "vary": {"n_fish": [4, 10]}, "steps": 1}
    [run] = fishworld.train(tmp_path, **settings)
    batches = job_in(RunFolder.open(run)).learners(0)["fish"].batches
    mixes = sorted(tuple(batch.env.settings.others.values()) for batch in batches)
    assert mixes == [(2, 1), (5, 4)]


def test_a_run_keeps_copies_of_the_runs_that_it_varies_among(tmp_path):
    [rival] = fishworld.train(tmp_path / "rival", size=9, n_envs=8, hidden=8, steps=1)
    vary = {"others": [rival, fishworld.Mixture({rival: 1, "random": 1})]}
    [run] = fishworld.train(tmp_path / "run", vary=vary, steps=256, **TINY)
    shutil.rmtree(rival)
    fishworld.resume(run.rename(tmp_path / "moved"), steps=2048)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"vary": {}}, "names no setting"),
        ({"vary": []}, "maps settings to their values"),
        ({"vary": {"size": 9}}, "a list of values for 'size'"),
        ({"vary": {"sise": [9]}}, "unknown setting 'sise'"),
        ({"vary": {"hidden": [8, 16]}}, "hidden cannot vary"),
        (
            {"vary": {"n_fish": [9, 3], "n_decoys": [5, 0]}},
            "combination n_fish=3, n_decoys=5: n_decoys",
        ),
        ({"vary": {"n_focal": [1, 5]}, "informing": 2}, "combination n_focal=1: informing"),
        ({"vary": {"sensor_range": [2, 3]}}, "combination sensor_range=3: one network"),
        ({"vary": {"others": ["random", "plannner"]}}, "plannner"),
        ({"vary": {"others": [len]}}, "cannot keep a function"),
        ({"vary": {"n_fish": range(1, 200), "size": range(5, 200)}}, "at most 10,000"),
        ({"vary": {"role": ["alice", "bob"]}, "env": "Signalling-v0"}, "role=bob"),
        ({"vary": {"tags": [True, False]}, "env": "FishworldKinds-v0"}, "tags=False: one network"),
        ({"n_worlds": 3}, "for a run with vary"),
    ],
)
def test_a_bad_spread_is_refused_before_anything_is_written(tmp_path, given, cause):
    with pytest.raises(UsageError, match=cause):
        fishworld.train(tmp_path / "run", steps=1, **given)
    assert not (tmp_path / "run").exists()
