import contextlib
import json
import socket
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import fishworld
from examples.local_ray import on_loopback_only
from fishworld.baselines.learned.run_folder import RunFolder
from fishworld.errors import PolicyError
from fishworld.evaluation import cluster, execution
from fishworld.evaluation.benchmarking.files import as_json
from fishworld.evaluation.execution import Workers
from fishworld.papers.reproduce import reproduce
from tests.ecosystem import mishaps, samples
from tests.ecosystem.samples import BRIEF_TRAINING, SMALL

pytestmark = [
    pytest.mark.heavy,
    pytest.mark.filterwarnings("ignore::fishworld.evaluation.analyse.UndersampledWarning"),
]


@pytest.fixture(scope="module")
def address():
    """Of a head and a second node, with one core each."""
    with (
        on_loopback_only(),
        tempfile.TemporaryDirectory() as folder,  # pytest's are too long for a socket's name.
        pytest.MonkeyPatch.context() as patch,
    ):
        import ray
        from ray.cluster_utils import Cluster

        patch.setenv("RAY_TMPDIR", folder)
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
        nodes = Cluster()
        try:
            for _ in range(2):
                nodes.add_node(num_cpus=1, node_ip_address="127.0.0.1", include_dashboard=False)
            assert nodes.address.startswith("127.0.0.1:")
            yield nodes.address
        finally:
            ray.shutdown()
            nodes.shutdown()


def evaluation(policy, episodes, **keywords):
    return fishworld.evaluate(policy, episodes=episodes, seed=3, **keywords).as_json()


def analysis(**where):
    outcome = fishworld.analyse("social", episodes=3000, size=9, n_fish=8, n_focal=8, **where)
    return outcome.as_json(), outcome.counts


def scores(policy, **where):
    outcome = fishworld.benchmark(
        "social", policy, scenarios=["school-social-v0"], episodes=20, **where
    )
    assert len(outcome.scores) == 2
    return as_json(outcome)


def figures(out, **where):
    reproduce(out, ["fig2", "fig6", "entropic2"], scale=0.01, **where)
    return {path.name: path.read_text("utf-8") for path in out.glob("*.csv")}


def population(**where):
    policies = ["producer", "scrounger", "learned-forager"]
    table = fishworld.payoffs(policies, episodes=100, max_steps=100, **where)
    return table.invasions("producer"), [each.as_json() for each in table.equilibria()]


def training(out, **where):
    from fishworld.training.checkpoint import Checkpoint

    runs = fishworld.train(out, seeds=[1, 2], **SMALL, **BRIEF_TRAINING, **where)
    folders = map(RunFolder.open, runs)
    return [
        (each.actors, each.snapshots, [point._replace(seconds=0) for point in each.curve])
        for each in map(Checkpoint.read, folders)
    ]


@pytest.fixture
def jobs(trained_fish, trained_alice, tmp_path):
    """Each is large enough to be cut into several tasks."""

    def new_folder():
        return Path(tempfile.mkdtemp(dir=tmp_path))

    return {
        "scripted": partial(evaluation, "social", 1500),
        "trained": partial(evaluation, trained_fish, 4200),
        "function": partial(evaluation, samples.restless, 4200, **SMALL),
        "signalling": partial(evaluation, "greedy", 600),
        "trained signalling": partial(evaluation, trained_alice, 600),
        "analyse": analysis,
        "benchmark": partial(scores, trained_fish),
        "payoffs": population,
        "reproduce": lambda **where: figures(new_folder(), **where),
        "train": lambda **where: training(new_folder(), **where),
    }


@pytest.mark.parametrize(
    "name",
    [
        *("scripted", "trained", "function", "signalling", "trained signalling"),
        *("analyse", "benchmark", "payoffs", "reproduce", "train"),
    ],
)
def test_ray_equals_local_even_after_losing_a_worker(name, jobs, address, tmp_path, monkeypatch):
    job, log, tasks = jobs[name], tmp_path / "log", []
    local = job(workers=1)
    np.testing.assert_equal(job(ray=address), local)

    def doom_the_second(submit, task):
        tasks.append(task)
        return submit(partial(mishaps.killed_at_first_try, task, log) if len(tasks) == 2 else task)

    @contextlib.contextmanager
    def on_unlucky_ray(address):
        with cluster.on_ray(address) as submit:
            yield partial(doom_the_second, submit)

    monkeypatch.setattr(execution, "on_ray", on_unlucky_ray)
    np.testing.assert_equal(job(ray=address), local)
    events, processes = zip(*map(str.split, log.read_text("utf-8").splitlines()), strict=True)
    assert events == ("began", "killed", "began", "finished")
    assert processes[0] == processes[1] != processes[2] == processes[3]


def test_a_response_to_a_mixture_gains_the_same_on_ray(address, tmp_path):
    mixture = fishworld.Mixture({"producer": 1, "scrounger": 1})
    job = partial(fishworld.exploitability, mixture, episodes=50, max_steps=40, **BRIEF_TRAINING)
    assert job(out=tmp_path / "ray", ray=address).gain == job(out=tmp_path / "one", workers=1).gain


def test_both_nodes_work_and_agree(address, tmp_path):
    job = partial(fishworld.evaluate, "planner", episodes=50, **SMALL)
    tasks = [partial(mishaps.beside_another, job, tmp_path)] * 2
    nodes, results = zip(*Workers(ray=address).map(tasks), strict=True)
    assert nodes[0] != nodes[1]
    assert [result.as_json() for result in results] == [job().as_json()] * 2


def test_arrays_stay_writable_both_ways(address):
    (filled,) = Workers(ray=address).map([partial(np.add, 1, 2, np.zeros(100_000))])
    assert filled.flags.writeable


def test_a_relative_path_means_the_same_on_a_worker(address, trained_fish, monkeypatch):
    evaluation("random", 2, ray=address)  # Ray learns of the first folder as it connects.
    monkeypatch.chdir(trained_fish.parent)
    job = partial(evaluation, "social", 20, others=trained_fish.name, **SMALL)
    assert job(ray=address) == job()


def test_a_policys_error_arrives_as_it_is_raised_locally(address):
    messages = []
    for ray in (None, address):
        with pytest.raises(PolicyError, match="no move comes to mind") as caught:
            evaluation(samples.broken, 4, ray=ray)
        messages.append(str(caught.value))
    assert messages[0] == messages[1]


def test_a_task_that_kills_every_worker_is_given_up(address, monkeypatch):
    monkeypatch.setattr(cluster, "_RETRIES", 1)
    with pytest.raises(RuntimeError, match=r"Ray could not finish a task.*worker died"):
        list(Workers(ray=address).map([mishaps.always_killed]))


def command(*arguments, cwd=None):
    words = [Path(sys.executable).with_name("fishworld"), "evaluate", "--episodes", "40", "--json"]
    return subprocess.run([*words, *arguments], capture_output=True, text=True, cwd=cwd)


@pytest.mark.parametrize("given", ["auto", "address"])
def test_the_command_line_finds_the_cluster(given, address, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import os\n"
        "def policy(observations):\n"
        "    open(f'ran-in-{\"RAY_JOB_ID\" in os.environ}', 'w').close()\n"
        "    return observations.argmax(axis=1) % 4\n",
        "utf-8",
    )
    run = partial(command, "mine:policy", "--size", "9", cwd=tmp_path)
    local = json.loads(run().stdout)
    assert not (tmp_path / "ran-in-True").exists()
    remote = run("--ray", address if given == "address" else given)
    assert json.loads(remote.stdout) == local
    assert (tmp_path / "ran-in-True").exists()


def test_the_command_says_when_its_token_is_out_of_date(address, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_TOKEN", "left-from-an-earlier-cluster")
    refusal = command("random", "--ray", address)
    assert "cannot join the Ray cluster" in refusal.stderr
    assert "Traceback" not in refusal.stderr


@pytest.fixture
def dead_address():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"127.0.0.1:{server.getsockname()[1]}"


@pytest.mark.parametrize("given", ["auto", "address"])
def test_the_command_says_when_no_cluster_answers(given, address, dead_address, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", dead_address)
    refusal = command("random", "--ray", dead_address if given == "address" else given)
    assert refusal.returncode == 1
    assert f"no Ray cluster answers at '{dead_address}'" in refusal.stderr
    assert "Traceback" not in refusal.stderr


@pytest.mark.parametrize("given", ["auto", "address"])
def test_the_address_that_ray_would_dial_is_checked(given, address, dead_address, monkeypatch):
    import ray

    # As when the file behind "auto" is stale, or Ray swaps a loopback address for another.
    monkeypatch.setattr(
        ray._private.services, "canonicalize_bootstrap_address", lambda _: dead_address
    )
    monkeypatch.setattr(ray, "is_initialized", lambda: False)
    with pytest.raises(ConnectionError, match=f"{dead_address}', which Ray takes"):
        evaluation("random", 2, ray=address if given == "address" else given)
