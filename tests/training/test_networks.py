"""Networks with memory, a central critic, and users' own networks, losses and rewards."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import fishworld
from fishworld import worlds
from fishworld.baselines.learned import user_networks
from fishworld.baselines.learned.run_folder import RunFolder, RunFolderError
from fishworld.cli import main
from fishworld.errors import BadValueError, DoesNotFitError
from fishworld.registry import settings_for
from fishworld.training import MLP, Network, Output
from fishworld.training.assignment import job_for
from fishworld.training.checkpoint import Checkpoint
from fishworld.training.settings import TrainingSettings
from tests.training.recall import RECALL, Recall
from tests.training.test_train import weights

EXAMPLES = Path(__file__).parents[2] / "examples"
RECALLING = {"env": "Recall-v0", "steps": 8000, "n_envs": 16, "hidden": 16, "learning_rate": 0.02}
TINY = {"size": 9, "max_steps": 20, "n_envs": 8, "hidden": 8, "steps": 512, "checkpoint_steps": 256}


@pytest.fixture(autouse=True)
def _fresh_process(own_registry, monkeypatch):
    monkeypatch.setattr(user_networks, "_GIVEN", [])
    fishworld.register("Recall-v0", RECALL)


def forget_networks():
    user_networks._GIVEN.clear()


def stop(folder, point):
    raise KeyboardInterrupt


class GRU(Network):
    def __init__(self, spec):
        super().__init__(spec)
        self.memory_size = spec.hidden
        self.gru = nn.GRU(spec.n_inputs, spec.hidden)
        self.head = nn.Linear(spec.hidden, spec.n_logits + 1)

    def forward(self, inputs, memory):
        features, memory = self.gru(inputs, memory[None])
        outputs = self.head(features)
        return Output(outputs[..., 1:], outputs[..., 0], features, memory[0])


@pytest.mark.parametrize(
    "settings",
    [{"algorithm": "ppo"}, {"algorithm": "ippo"}, {"algorithm": "mappo"}, {"network": GRU}],
)
def test_each_algorithm_solves_a_task_that_needs_memory(tmp_path, settings):
    [run] = fishworld.train(tmp_path, **RECALLING, **settings)
    assert fishworld.evaluate(run, episodes=400).mean > 0.95


def test_a_network_without_memory_can_only_guess(tmp_path):
    [run] = fishworld.train(tmp_path, memory=False, **RECALLING)
    assert fishworld.evaluate(run, episodes=1000).mean == pytest.approx(0.5, abs=0.05)


def test_ippo_never_reads_the_state_and_mappo_does(tmp_path, monkeypatch):
    def refuse(self):
        raise PermissionError("state() was read")

    monkeypatch.setattr(Recall, "state", refuse)
    fishworld.train(tmp_path / "ippo", algorithm="ippo", **RECALLING | {"steps": 500})
    with pytest.raises(PermissionError, match="was read"):
        fishworld.train(tmp_path / "mappo", algorithm="mappo", **RECALLING)


def test_mappos_critic_is_shown_the_way_to_the_food():
    training = TrainingSettings("mappo", n_envs=12, hidden=8)
    learner = job_for(settings_for("Fishworld-v0", size=(9, 11), n_focal=3), training).learners(0)[
        "fish"
    ]
    tracks = learner.batches[0].env.tracks()
    down, right = (tracks.food[:, None] - tracks.positions[:, :3]).reshape(-1, 2).T
    waves = [(a, b) for a in range(-3, 4) for b in range(-3, 4) if a * a + b * b <= 12]
    angles = np.array([2 * np.pi * (a * down / 9 + b * right / 11) for a, b in waves]).T
    shown = learner.ppo.collector.rollout.state_inputs[-1, :, : len(waves)]
    np.testing.assert_allclose(shown, np.cos(angles) + np.sin(angles), atol=1e-5)


def test_only_a_world_with_parts_of_its_own_gets_a_memory_by_default():
    fishworld.register("Own-v0", worlds.variant(worlds.SEARCH, parts=[worlds.Entries("alarm")]))
    for env in ("Own-v0", "Fishworld-v0", "FishworldKinds-v0", "FishworldForage-v0"):
        assert job_for(settings_for(env), TrainingSettings()).training.memory == (env == "Own-v0")


@pytest.mark.parametrize(
    "settings",
    [
        {"algorithm": "mappo", "n_focal": 3},
        {"algorithm": "mappo", "vary": {"n_fish": [3, 10], "size": [7, 9]}, "n_worlds": 2},
        {"algorithm": "ippo", "teams": [5, 5]},
        {"network": GRU, "teams": [5, 5]},
        {"algorithm": "mappo", "network": f"{EXAMPLES}/spatial_memory.py:SpatialMemory"},
        {"algorithm": "ippo", "network": f"{EXAMPLES}/intrinsic_reward.py:CuriousGRU"},
    ],
)
def test_a_stopped_run_resumes_to_the_same_weights_and_starts_another(tmp_path, settings):
    network = settings.get("network")
    whole = fishworld.train(tmp_path / "whole", **TINY, **settings)
    with pytest.raises(KeyboardInterrupt):
        fishworld.train(tmp_path / "cut", callback=stop, **TINY, **settings)
    forget_networks()
    resumed = fishworld.resume(tmp_path / "cut", network=network)
    assert list(map(weights, resumed)) == list(map(weights, whole))

    still = TINY | {"steps": 1, "learning_rate": 1e-9, "muon_rate": 0.0, "map_rate": 0.0}
    [heir] = fishworld.train(tmp_path / "heir", init=whole[0], network=network, **still)
    forget_networks()
    scores = [
        fishworld.evaluate(each, others="random", n_focal=1, episodes=30, network=network).scores
        for each in (whole[0], heir)
    ]
    assert (scores[0] == scores[1]).all()


@pytest.mark.parametrize(
    "settings", [{"algorithm": "mappo"}, {"algorithm": "ippo", "network": GRU}]
)
def test_alice_and_bob_learn_together(tmp_path, settings):
    small = {"n_envs": 8, "hidden": 8, "steps": 500}
    [run] = fishworld.train(tmp_path, env="Signalling-v0", joint=True, **small, **settings)
    assert np.isfinite(fishworld.evaluate(run, episodes=10).mean)


@pytest.mark.heavy
def test_a_standard_learner_reads_parts_by_name_or_is_refused(tmp_path):
    def observe(world, fish, view):
        worlds.search.observe(world, fish, view)
        view[world.layout.row], view[world.layout.column] = fish.row, fish.column

    parts = [worlds.Entries("row"), worlds.Entries("column")]
    for env, order in (("RowFirst-v0", parts), ("ColumnFirst-v0", parts[::-1])):
        fishworld.register(env, worlds.variant(worlds.SEARCH, parts=order, observe=observe))
    [run] = fishworld.train(tmp_path / "a", env="RowFirst-v0", algorithm="ippo", **TINY)
    here, there = (
        fishworld.evaluate(run, env=env, size=9, max_steps=20, episodes=50, deterministic=True)
        for env in ("RowFirst-v0", "ColumnFirst-v0")
    )
    assert (here.scores == there.scores).all()
    with pytest.raises(DoesNotFitError, match="1 entries of row, but here there are 0"):
        fishworld.evaluate(run, env="Fishworld-v0")
    with pytest.raises(DoesNotFitError, match="their order"):
        fishworld.train(tmp_path / "b", env="ColumnFirst-v0", init=run, **TINY)


def test_an_extra_reward_steers_learning_but_is_no_part_of_a_score(tmp_path):
    class Stubborn(GRU):
        def extra_reward(self, batch, output):
            return 5.0 * batch.actions[..., 0]

    [run] = fishworld.train(tmp_path, network=Stubborn, **RECALLING)
    assert fishworld.evaluate(run, episodes=1000).mean == pytest.approx(0.5, abs=0.05)
    assert Checkpoint.read(RunFolder.open(run)).curve[-1].mean < 1


def test_an_extra_loss_is_descended_and_sees_the_true_state(tmp_path):
    class Watcher(MLP):
        def __init__(self, spec):
            super().__init__(spec)
            self.guess = nn.Parameter(torch.zeros(()))

        def extra_loss(self, batch, output):
            positions = batch.state("positions").unflatten(-1, (-1, 2))
            own = positions.take_along_dim(batch.agents[..., None, None], -2)[..., 0, :]
            apart = (own - batch.state("food")).abs()
            senses_food = (torch.minimum(apart, 9 - apart) <= 2).all(-1)
            sees_food = batch.inputs[..., self.spec.layout["food"]].any(-1)
            assert (senses_food == sees_food)[batch.mask].all()
            n_sightings.append(sees_food[batch.mask].sum())
            return (self.guess - 0.25).square()

    n_sightings = []
    settings = TINY | {"steps": 4000, "minibatch": 64, "learning_rate": 0.05, "n_worlds": 2}
    vary = {"n_fish+n_focal": [2, 5]}
    [run] = fishworld.train(tmp_path, algorithm="ippo", network=Watcher, vary=vary, **settings)
    assert sum(n_sightings) > 10
    assert RunFolder.open(run).read_tensors("fish")["network/guess"] == pytest.approx(
        0.25, abs=0.03
    )


def broken(change):
    class Broken(GRU):
        def forward(self, inputs, memory):
            return change(super().forward, inputs, memory)

    return Broken


def with_part(name, change):
    def changed(forward, inputs, memory):
        output = forward(inputs, memory)
        return output._replace(**{name: change(getattr(output, name))})

    return broken(changed)


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        (with_part("logits", lambda logits: logits[..., 1:]), r"logits of shape \(3, 5, 4\)"),
        (with_part("values", lambda values: values[..., None]), r"values of shape \(3, 5\)"),
        (with_part("memory", lambda memory: memory[None]), "memory of shape"),
        (with_part("memory", torch.zeros_like), "step by step"),
        (with_part("logits", lambda logits: logits - logits.mean(1, True)), "agents separately"),
        (broken(lambda forward, *given: tuple(forward(*given))), "must return fishworld"),
        (broken(lambda forward, inputs, memory: forward(inputs[..., 1:], memory)), "n_inputs"),
        (type("Flat", (GRU,), {"extra_loss": lambda _, batch, __: batch.rewards[0]}), "extra_loss"),
        (type("Flat", (GRU,), {"extra_reward": lambda *_: 1.0}), "extra_reward must return"),
    ],
)
def test_a_network_of_the_wrong_shape_is_refused_before_any_file_is_made(tmp_path, network, cause):
    with pytest.raises(BadValueError, match=cause):
        fishworld.train(tmp_path / "run", network=network, **TINY)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("method", ["extra_loss", "extra_reward"])
def test_a_term_that_is_not_finite_is_named_and_the_last_checkpoint_stays(tmp_path, method):
    def term(self, batch, output):
        return output.values * (np.nan if checkpoints else 0.0)

    checkpoints, network = [], type("Unstable", (GRU,), {method: term})
    with pytest.raises(BadValueError, match=f"Unstable.{method} is not finite"):
        fishworld.train(
            tmp_path, network=network, callback=lambda *at: checkpoints.append(at), **TINY
        )
    assert Checkpoint.read(RunFolder.open(tmp_path)).steps == checkpoints[-1][1].steps
    fishworld.resume(tmp_path, network=GRU)
    assert np.isfinite(fishworld.evaluate(tmp_path, episodes=5).mean)


def test_a_run_opens_only_with_a_network_that_computes_what_it_did(tmp_path):
    [run] = fishworld.train(tmp_path, network=GRU, **TINY)
    expected = fishworld.evaluate(run, episodes=20).scores
    forget_networks()
    for opening in (fishworld.evaluate, fishworld.resume):
        with pytest.raises(RunFolderError, match=r"network GRU.*give the class again"):
            opening(run)
    with pytest.raises(RunFolderError, match="computes other logits"):
        fishworld.evaluate(run, network=with_part("logits", torch.neg))
    assert (
        fishworld.evaluate(fishworld.policy(run, network=GRU), episodes=20).scores == expected
    ).all()
    assert fishworld.evaluate("random", others=run, size=9, episodes=5).episodes == 5


def test_the_commands_take_a_network(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(EXAMPLES)
    network = ["--network", "intrinsic_reward.py:CuriousGRU"]
    flags = "--algorithm ippo --size 9 --max-steps 20 --hidden 8 --steps 200 --episodes 5"
    assert main(["train", "--out", str(tmp_path / "run"), *network, *flags.split()]) == 0
    assert shlex.join(network) in RunFolder.open(tmp_path / "run").command
    forget_networks()
    assert main(["evaluate", str(tmp_path / "run"), "--episodes", "5"]) != 0
    assert "--network MODULE:CuriousGRU" in capsys.readouterr().err
    assert main(["evaluate", str(tmp_path / "run"), "--episodes", "5", *network]) == 0
    forget_networks()
    capsys.readouterr()
    exploit = ["exploitability", str(tmp_path / "run"), "--out", str(tmp_path / "response")]
    assert main([*exploit, *network, "--steps", "1", "--episodes", "5", "--json"]) == 0
    assert "gain" in json.loads(capsys.readouterr().out)


@pytest.mark.heavy
def test_workers_get_a_users_network(tmp_path):
    runs = fishworld.train(tmp_path / "both", network=GRU, seeds=[0, 1], workers=2, **TINY)
    assert weights(runs[1]) == weights(
        *fishworld.train(tmp_path / "one", network=GRU, seed=1, **TINY)
    )
    fishworld.train(tmp_path / "among", others=runs[0], seeds=[0, 1], workers=2, **TINY)


def test_a_run_is_not_resumed_in_an_edited_environment(tmp_path, monkeypatch):
    [run] = fishworld.train(tmp_path, **RECALLING | {"steps": 100})
    monkeypatch.setattr("tests.training.recall.DELAY", 5)
    with pytest.raises(RunFolderError, match="rules of Recall-v0 have changed"):
        fishworld.resume(run, steps=1000)
