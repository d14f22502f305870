"""Cores, memory, workers, files and output, on machines and in mishaps unlike this one."""

import os
import signal
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest

import fishworld
from fishworld import checks, files
from fishworld.evaluation.execution import TASKS_PER_WORKER, Workers, usable_cores

POOL = """
import os, signal, sys, time
from fishworld.evaluation.execution import Workers
signal.signal(signal.SIGINT, signal.default_int_handler)
def task():
    os.write(1, b"%d\\n" % os.getpid())
    for _ in range(600):
        time.sleep(0.1)
if sys.argv[1] == "threads":
    list(Workers(2).map([task] * 20))
with Workers(2).open(2, processes=True) as submit:
    [future.result() for future in [submit(task), submit(task)]]
"""


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.skipif(os.name == "nt", reason="it sends signals")
@pytest.mark.parametrize(
    ("kind", "sent"), [("threads", "SIGINT"), ("processes", "SIGINT"), ("processes", "SIGKILL")]
)
def test_busy_workers_end_with_their_parent(kind, sent):
    with psutil.Popen([sys.executable, "-c", POOL, kind], stdout=subprocess.PIPE) as parent:
        everyone = {parent, *(psutil.Process(int(parent.stdout.readline())) for _ in range(2))}
        parent.send_signal(getattr(signal, sent))
        deadline = time.monotonic() + 3
        while time.monotonic() < deadline and not all(map(has_ended, everyone)):
            time.sleep(0.05)
        left = [process for process in everyone if not has_ended(process)]
        for process in left:
            process.kill()
    assert not left


def test_only_a_few_outcomes_wait_for_a_slow_reader():
    started = []
    outcomes = Workers(2).map([partial(started.append, number) for number in range(500)])
    next(outcomes)
    time.sleep(0.1)
    assert len(started) <= 2 * TASKS_PER_WORKER
    assert len(list(outcomes)) == 499


@pytest.mark.parametrize(
    ("listing", "folder", "names"),
    [
        ("0::/job/step", "job", ("max", "current", "inactive_file")),
        ("0::/", "", ("max", "current", "active_file")),
        (
            "5:cpu:/\n4:memory:/hidden/from/a/container\n0::/",
            "memory",
            ("limit_in_bytes", "usage_in_bytes", "total_inactive_file"),
        ),
    ],
)
def test_memory_is_what_the_control_group_has_left(tmp_path, monkeypatch, listing, folder, names):
    limit, usage, cache = names
    for name, text in {
        "proc/self/cgroup": listing,
        "sys/fs/cgroup/job/step/memory.max": "max",
        f"sys/fs/cgroup/{folder}/memory.{limit}": 5000,
        f"sys/fs/cgroup/{folder}/memory.{usage}": 3000,
        f"sys/fs/cgroup/{folder}/memory.stat": f"anon 2300\n{cache} 700",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n", "utf-8")
    monkeypatch.setattr(checks._free_in_control_groups, "__defaults__", (tmp_path,))
    assert checks.free_memory() == 2700


def test_a_slurm_job_keeps_to_its_allocation(monkeypatch):
    for name in ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "SLURM_MEM_PER_CPU"):
        monkeypatch.setenv(name, "1")
    monkeypatch.delenv("SLURM_MEM_PER_NODE", raising=False)
    assert (usable_cores(), checks.free_memory()) == (1, 0)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these limits")
@pytest.mark.parametrize(("kind", "counted"), [("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")])
def test_memory_is_what_ulimit_leaves(kind, counted):
    process, kind = psutil.Process(), getattr(psutil, kind)
    before = process.rlimit(kind)
    process.rlimit(kind, (getattr(process.memory_info(), counted) + 2**27, before[1]))
    try:
        assert 2**26 < checks.free_memory() <= 2**27 + 2**22
    finally:
        process.rlimit(kind, before)


@pytest.mark.parametrize("threads", [1, 8])
def test_threads_do_not_get_a_batch_past_the_memory_guard(monkeypatch, threads):
    monkeypatch.setattr(checks, "free_memory", lambda: 400 * 2**20)
    with pytest.raises(MemoryError, match=r"1\.1 GiB"):
        fishworld.Simulator(32_000, env="FishworldTalk-v0", threads=threads)


def test_a_result_survives_a_narrow_encoding():
    command = [sys.executable, "-m", "fishworld", "evaluate", "random", "--episodes=50"]
    variables = os.environ | {"PYTHONIOENCODING": "cp1252"}
    output = subprocess.check_output([*command, "--max-steps=5"], env=variables).decode("cp1252")
    assert ">=" in output
    assert "±" in output


def test_a_failed_write_leaves_only_the_old_file(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError("full")

    path = tmp_path / "table.csv"
    files.write_csv(path, [{"policy": "=λ", "mean": -1.5}])
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="full"):
        files.write_json(path, [])
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text("utf-8") == "policy,mean\n'=λ,-1.5\n"


def test_a_new_file_takes_its_name_last_and_overwrites_nothing(tmp_path):
    path, writing = tmp_path / "result.csv", files.new_file(tmp_path / "result.csv")
    draft = writing.__enter__()
    assert not list(tmp_path.iterdir())  # So a kill now leaves nothing in the next run's way.
    draft.write_bytes(b"ours")
    path.write_bytes(b"theirs")
    with pytest.raises(FileExistsError, match=draft.name):
        writing.__exit__(None, None, None)
    assert (path.read_bytes(), draft.read_bytes()) == (b"theirs", b"ours")
