import json
import random
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from matplotlib.figure import Figure
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import fishworld
from fishworld import baselines
from fishworld.baselines.learned.network import ActorNetwork
from fishworld.baselines.learned.run_folder import RunFolder
from fishworld.cli import main
from fishworld.evaluation.results import with_error
from fishworld.registry import settings_for
from fishworld.rendering import style
from fishworld.training.assignment import job_for
from fishworld.training.checkpoint import Checkpoint
from fishworld.training.curve import read_curve
from fishworld.training.driver import Run
from fishworld.training.job import VALIDATION_SEED
from fishworld.training.segment import first_checkpoint
from fishworld.training.settings import ALGORITHMS, TrainingSettings

TINY = {"size": 9, "max_steps": 30, "n_envs": 8, "hidden": 8, "steps": 1024}


def weights(folder, name="fish"):
    return {
        key: value.tobytes() for key, value in RunFolder.open(folder).read_tensors(name).items()
    }


@pytest.mark.usefixtures("pictures")
def test_the_command_learns_and_evaluate_repeats_its_figure(tmp_path, capsys):
    out = tmp_path / "run"
    small = "--size 11 --n-envs 64 --minibatch 256 --steps 80000 --checkpoint-steps 40000"
    assert main(["train", "--out", str(out), "--episodes", "2000", *small.split()]) == 0
    result = fishworld.evaluate(out, episodes=2000)
    assert result.mean < fishworld.evaluate("random", size=11, episodes=2000).mean / 2
    printed, chosen = capsys.readouterr()
    assert "luck_correction=1" in chosen
    assert all(word in printed for word in (str(result), "random", "infotaxis", "social", "8.02"))

    steps = [point.steps for point in read_curve(out)]
    log = EventAccumulator(str(out / "tensorboard")).Reload()
    assert [event.step for event in log.Scalars("validation/mean")] == steps
    assert (steps[0], len(steps), steps[-1]) == (0, 11, 80896)
    assert (out / "curve.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("algorithm", ALGORITHMS[3:])
def test_the_exported_network_computes_what_torch_does(algorithm):
    settings = settings_for("Fishworld-v0", size=9)
    training = TrainingSettings(algorithm, n_envs=4, hidden=8, minibatch=64)
    learner = job_for(settings, training).learners(0)["fish"]
    before = learner.actor_weights()["head.weight"]
    for _ in range(2):
        learner.learn_batch(0.5)
    assert (learner.actor_weights()["head.weight"] != before).any()

    policy, actor = (
        learner.model.policy,
        ActorNetwork(learner.actor_weights(), 3, deterministic=False),
    )
    inputs = np.random.default_rng(0).random((3, *policy.observation_space.shape), np.float32)
    state = (torch.zeros(1, 3, 8),) * 2
    for starts in ([1.0, 1, 1], [0.0, 0, 0], [0.0, 1, 0]):
        ours = torch.tensor(actor.outputs(inputs, np.arange(3), np.array(starts, bool)))
        if algorithm == "dqn":
            torch.testing.assert_close(ours, policy.q_net(torch.tensor(inputs)))
            continue
        if algorithm == "recurrent-ppo":
            theirs, state = policy.get_distribution(
                torch.tensor(inputs), state, torch.tensor(starts)
            )
        else:
            theirs = policy.get_distribution(torch.tensor(inputs))
        torch.testing.assert_close(ours.softmax(1), theirs.distribution.probs)


@pytest.mark.parametrize(
    "settings",
    [
        *({"algorithm": algorithm, "n_focal": 10} for algorithm in ALGORITHMS),
        *({"inputs": inputs} for inputs in ("raw", "unseen")),
        {"inputs": "map+raw", "n_focal": 10, "informing": 5, "precision": "bfloat16"},
        {"inputs": "map", "algorithm": "a2c"},
        {"scenario": "school-decoy-v0"},
        {"others": "learned-school"},
    ],
)
def test_each_choice_trains_and_loads(tmp_path, settings):
    [folder] = fishworld.train(tmp_path, checkpoint_steps=512, **TINY, **settings)
    result = fishworld.evaluate(folder, episodes=20)
    assert result.settings["size"] == 9
    assert result.search_times.shape == (20, settings.get("n_focal", 1))
    assert result.settings["n_decoys"] == 9 * ("scenario" in settings)


@pytest.mark.parametrize(
    "settings",
    [
        {"env": "SignallingDecide-v0", "algorithm": "dqn"},
        {"env": "SignallingPersuade-v0", "continuous": True, "lying": True},
        {"env": "SignallingReputation-v0", "conversations": 3},
        {"env": "Signalling-v0", "role": "bob", "algorithm": "recurrent-ppo"},
    ],
)
def test_each_game_trains_and_loads(tmp_path, settings):
    [folder] = fishworld.train(
        tmp_path, n_envs=4, hidden=8, steps=200, checkpoint_steps=200, **settings
    )
    result = fishworld.evaluate(folder, episodes=20)
    assert (result.env, np.isfinite(result.returns).sum()) == (settings["env"], 20)


@pytest.mark.heavy
def test_joint_training_reports_cross_play_and_the_muted_control(tmp_path):
    options = "--env SignallingDecide-v0 --joint --seeds 0 1 --workers 1 --episodes 600"
    sizes = "--n-envs 64 --minibatch 128 --hidden 32 --steps 60000 --checkpoint-steps 60000"
    assert main(["train", "--out", str(tmp_path), *options.split(), *sizes.split()]) == 0
    results = json.loads((tmp_path / "report.json").read_text("utf-8"))["results"]
    for seed in range(2):
        pair, muted = results[f"pair: seed {seed}"], results[f"muted: seed {seed}"]
        assert pair["mean"] - 3 * pair["stderr"] > muted["mean"]
        assert f"cross-play: Alice of seed {seed}, Bob of seed {1 - seed}" in results
    assert fishworld.evaluate(tmp_path / "seed-1", episodes=600).mean == pair["mean"]


@pytest.mark.heavy
def test_seeds_differ_and_neither_workers_nor_the_recorded_command_change_one(tmp_path):
    first, second = fishworld.train(tmp_path / "both", seeds=[3, 4], workers=2, **TINY)
    assert weights(first) != weights(second)
    _, *command = shlex.split(RunFolder.open(second).command)
    assert main([*command, "--out", str(tmp_path / "again"), "--episodes", "2"]) == 0
    assert weights(tmp_path / "again") == weights(second)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(
    "awkward",
    [
        {"steps": 1},
        {"steps": None, "minutes": 0.001},
        {"n_envs": 2, "minibatch": 127, "steps": 99},
    ],
)
def test_every_algorithm_updates_under_any_budget(tmp_path, algorithm, awkward):
    [folder] = fishworld.train(tmp_path, algorithm=algorithm, **TINY | awkward)
    run = Run.read(RunFolder.open(folder))
    first, last = (each.actors["fish"] for each in (first_checkpoint(run.job), run.checkpoint))
    assert np.isfinite(last["head.weight"]).all()
    assert (first["head.weight"] != last["head.weight"]).any()


def test_minutes_end_a_run_before_its_steps(tmp_path):
    [folder] = fishworld.train(tmp_path, **TINY | {"steps": 10**9, "minutes": 0.01})
    curve = Checkpoint.read(RunFolder.open(folder)).curve
    assert curve[-1].seconds >= 0.6
    assert all(point.seconds < 0.6 for point in curve[:-2])  # Time may end during a validation.


@pytest.mark.parametrize("env", ["Fishworld-v0", "FishworldForageTalk-v0", "Signalling-v0"])
def test_no_default_depends_on_a_clock(env):
    training = job_for(settings_for(env), TrainingSettings()).training
    assert (training.minutes, training.precision) == (None, "float32")


@pytest.mark.usefixtures("pictures")
def test_a_curve_shows_the_baselines_on_its_own_episodes(tmp_path, monkeypatch):
    figures = []
    monkeypatch.setattr(style, "save", lambda figure, path: figures.append(figure))
    fishworld.train(tmp_path, **TINY)
    social = fishworld.evaluate("social", size=9, max_steps=30, episodes=20, seed=VALIDATION_SEED)
    lines = {line.get_label(): line.get_ydata() for line in figures[0].axes[0].lines}
    assert lines[f"social, {social}"][0] == social.mean


def test_a_turn_cost_teaches_a_fish_to_swim_straight(tmp_path):
    settings = TINY | {"inputs": "raw", "steps": 8192, "minibatch": 64, "learning_rate": 0.02}
    north = np.zeros((1000, 155), np.uint8)
    north[:, 150] = 1
    straight = {}
    for cost in (0, 10):
        [folder] = fishworld.train(
            tmp_path / str(cost), turn_cost=cost, checkpoint_steps=8192, **settings
        )
        straight[cost] = (baselines.make(folder, seed=0)(north) == 0).mean()
    assert straight[10] > 0.97
    assert straight[10] > straight[0]


def test_the_callers_generators_are_left_as_they_were(tmp_path):
    def states():
        legacy = np.random.get_state()  # noqa: NPY002
        return random.getstate(), legacy[1].tolist(), legacy[2], torch.get_rng_state().tolist()

    before = states()
    fishworld.train(tmp_path, algorithm="dqn", **TINY)
    assert states() == before


@pytest.mark.parametrize("name", ["learned-belief", "learned-school", "learned-map"])
@pytest.mark.parametrize("size", [5, (6, 13), 25])
def test_a_network_moves_on_any_observation_in_the_space(name, size):
    rng, fish = np.random.default_rng(0), baselines.make(name, size=size, seed=0)
    with np.errstate(all="raise"):
        for density in np.tile([0, 0.01, 0.1, 1], 10):
            observations = rng.integers(0, 256, (20, 155), np.uint8)
            observations *= rng.random((20, 155)) < density
            assert set(fish(observations)) <= {0, 1, 2, 3}


def test_training_never_overwrites(tmp_path):
    (tmp_path / "notes.txt").write_text("mine", "utf-8")
    with pytest.raises(FileExistsError, match="never overwrites"):
        fishworld.train(tmp_path, **TINY)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"algorithm": "sac"}, "'ppo'"),
        ({"device": "abacus"}, "abacus"),
        ({"seeds": [1, 1]}, "differ"),
        ({"joint": True}, "self-play"),
        ({"informing": 1}, "n_focal"),
        ({"informing": 1, "n_focal": 10, "inputs": "belief"}, "inputs map"),
        ({"lr": 0.1}, "those of training are .*learning_rate.*sensor_range"),
        ({"network": len}, "subclass of fishworld.training.Network"),
        ({"algorithm": "a2c", "memory": True}, "memory needs algorithm ppo"),
        ({"signalling": 0.1}, "words"),
        ({"precision": "bfloat16", "algorithm": "a2c"}, "ppo"),
        ({"callback": "print"}, "function"),
        ({"others": "nemo"}, "unknown policy"),
        ({"others": len}, "function"),
        ({"scenario": "pond"}, "alone-v0"),
        ({"env": "Signalling-v0", "algorithm": "dqn", "continuous": True}, "discrete"),
        ({"n_envs": 65536, "size": 1024}, "GiB"),
    ],
)
def test_bad_settings_are_refused_before_any_file_is_made(tmp_path, settings, message):
    with pytest.raises((ValueError, TypeError, MemoryError), match=message):
        fishworld.train(tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()


@pytest.mark.heavy
def test_a_users_game_trains_resumes_and_evaluates_from_the_command_line(tmp_path):
    def run(arguments):
        command = [sys.executable, "-m", "fishworld", *arguments.split()]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    game = f"--env {Path(__file__).with_name('doors.py')}:Doors-v0 --episodes 200"
    sizes = "--n-envs 16 --minibatch 32 --hidden 8 --learning-rate 0.02 --checkpoint-steps 4096"
    run(f"train {game} --prize 2 {sizes} --steps 1 --seeds 0 1 --workers 2 --out {tmp_path}")
    run(f"train {game} --resume {tmp_path} --steps 5000 --workers 1")
    result = json.loads((tmp_path / "report.json").read_text("utf-8"))["results"]["learner: seed 1"]
    assert 7 < result["mean"] <= 8  # Chance earns 2.67.
    assert with_error(result["mean"], result["stderr"]) in run(f"evaluate {tmp_path}/seed-1 {game}")


def test_a_callback_meets_each_checkpoint_and_can_end_the_run(tmp_path):
    def note(folder, point):
        assert Checkpoint.read(RunFolder.open(folder)).curve[-1] == point
        steps.append(point.steps)
        if point.steps == 512:
            raise StopIteration

    steps = []
    with pytest.raises(StopIteration):
        fishworld.train(tmp_path, callback=note, checkpoint_steps=256, **TINY)
    fishworld.resume(tmp_path, callback=note)
    assert steps == [256, 512, 768, 1024]


def test_a_callback_gets_every_number_that_tensorboard_gets(tmp_path):
    logs = {}
    fishworld.train(tmp_path, callback=lambda _, point: logs.update(point.logs), **TINY)
    board = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    expected = {
        (event.step, name): event.value
        for name in board.Tags()["scalars"]
        for event in board.Scalars(name)
    }
    given = {(step, name): value for step in logs for name, value in logs[step].items()}
    assert given == pytest.approx(expected, rel=1e-6)
    assert {"validation/mean", "fish/train/value_loss"} <= {name for _, name in given}


@pytest.mark.usefixtures("pictures")
def test_seeds_have_a_combined_curve_that_can_be_plotted(tmp_path):
    runs = fishworld.train(tmp_path, seeds=[0, 1], workers=1, **TINY)
    first, second, both = (np.array(read_curve(each)) for each in (*runs, tmp_path))
    np.testing.assert_allclose(both[:, 2], (first[:, 2] + second[:, 2]) / 2)
    assert (both[:, 3] >= abs(first[:, 2] - second[:, 2]) / 2 - 1e-9).all()
    assert (tmp_path / "curve.png").exists()

    axes = Figure().subplots()
    assert fishworld.plot_curves({"$both$": tmp_path, "_one": runs[0]}, axes) is axes
    assert [text.get_text() for text in axes.get_legend().get_texts()] == [
        "$both$ (2 seeds)",
        "_one",
    ]
    np.testing.assert_allclose(axes.lines[0].get_ydata(), both[:, 2])


def test_no_default_jumps_with_a_number_among_the_settings():
    def defaults(**settings):
        job = job_for(settings_for("Fishworld-v0", **settings), TrainingSettings())
        chosen = job.training.as_keywords()
        return chosen.pop("luck_correction"), chosen | dict.fromkeys(
            ["checkpoint_steps", "validation_episodes"]
        )

    corrections, rest = zip(*(defaults(n_fish=n) for n in range(10, 45, 2)), strict=True)
    assert abs(np.diff(corrections)).max() < 0.1
    assert all(
        each == rest[0] for each in (*rest, defaults(size=41)[1], defaults(sensor_range=1)[1])
    )


def test_runs_in_threads_end_as_they_do_alone(tmp_path):
    def train(name):
        return weights(*fishworld.train(tmp_path / name, algorithm=name.split()[0], **TINY))

    alone = [train("ppo"), train("a2c")]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(train, ["ppo 1", "a2c 1", "ppo 2", "a2c 2"])) == alone * 2


@pytest.mark.parametrize(
    "env",
    [
        "FishworldForage-v0",
        "FishworldTalk-v0",
        pytest.param("FishworldForageTalk-v0", marks=pytest.mark.heavy),
    ],
)
@pytest.mark.parametrize(
    "settings",
    [{}, {"n_focal": 10, "shared_reward": 0.5}, {"n_focal": 10, "algorithm": "a2c"}],
)
def test_fish_that_forage_or_talk_train_and_act_outside_a_world(tmp_path, env, settings):
    [folder] = fishworld.train(tmp_path, env=env, **TINY | {"steps": 1}, **settings)
    assert np.isfinite(fishworld.evaluate(folder, episodes=5).mean)
    world, fish = gymnasium.make(env, size=9), baselines.make(folder, seed=0)
    assert fish(world.reset(seed=0)[0]) in world.action_space
