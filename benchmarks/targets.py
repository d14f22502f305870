"""Each speed target beside its measured ratio."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from typing import Any
from unittest import mock

import gymnasium as gym

import fishworld
from benchmarks import bursts, peers, signalling
from benchmarks.timing import Burst, rates_in_turn, wall_seconds

HEADER = ("What", "Target", "Measured", "Ours", "Theirs")
_FIRST_STEP = "import gymnasium; e = gymnasium.make('fishworld:Fishworld-v0'); e.reset(); e.step(0)"


def rows() -> Iterator[tuple[str, ...]]:
    cartpole = peers.cartpole()
    for env_id, target in (("FishworldSolo-v0", 4), ("Fishworld-v0", 0.6)):
        vector = bursts.vector(gym.make_vec(env_id, 1024))
        yield _against(f'`make_vec("{env_id}", 1024)`', vector, target, "C", cartpole)
    simulator = bursts.simulator(1024, copy=False)
    yield _against("`Simulator(1024, copy=False)`, per live fish", simulator, 3.6, "C", cartpole)

    single, name = bursts.single(gym.make("Fishworld-v0")), '`gym.make("Fishworld-v0")`'
    yield _against(name, single, 0.3, "do-nothing", peers.do_nothing())
    yield _against(name, single, 15, "MiniGrid", bursts.single(peers.minigrid()))
    parallel, name = bursts.parallel(fishworld.parallel_env()), "`parallel_env()`, per live fish"
    yield _against(name, parallel, 0.4, "do-nothing", peers.do_nothing_in_parallel())
    yield _against(name, parallel, 200, "MPE2", bursts.parallel(peers.simple_spread()))

    crowd: dict[str, Any] = {"n_fish": 95, "n_focal": 95}
    social = bursts.evaluation("social", 50, **crowd)
    yield _against('`evaluate("social")`, 95 focal fish', social, 0.15, "C", cartpole)
    yield _row("`max_entropy_update`, batched", 100, "SciPy", *signalling.solver_rates())
    yield _row('`make_vec("Signalling-v0", 1024)`', 10, "MPE2", *signalling.game_rates())

    evaluate = partial(fishworld.evaluate, "social", episodes=1000, **crowd)
    seconds = [[wall_seconds(partial(evaluate, workers=n)) for n in (1, 2)] for _ in range(3)]
    one, two = sorted(seconds, key=lambda pair: pair[0] / pair[1])[1]
    yield (
        "`evaluate` on two cores",
        "1.7 x one",
        f"**{one / two:.2f}**",
        f"{two:.2f} s",
        f"{one:.2f} s",
    )
    yield "environments' share of stock PPO", "under 20%", f"**{_training_share():.1%}**", "", ""
    cold, *warm = _first_steps()
    yield "first step, warm cache", "1.5 s", f"**{statistics.median(warm):.2f} s**", "", ""
    yield "first step, cold cache", "20 s", f"**{cold:.1f} s**", "", ""


def _against(what: str, ours: Burst, target: float, peer: str, theirs: Burst) -> tuple[str, ...]:
    return _row(what, target, peer, *rates_in_turn(ours, theirs))


def _row(what: str, target: float, peer: str, ours: float, theirs: float) -> tuple[str, ...]:
    ratio = f"**{ours / theirs:.3g}**" + " (missed)" * (ours / theirs < target)
    return what, f"{target} x {peer}", ratio, f"{ours / 1e6:.3g}M/s", f"{theirs / 1e6:.3g}M/s"


def _training_share() -> float:
    """Of the wall time of a shortened run of stock PPO."""
    from fishworld.training.school import SchoolVecEnv

    step, spent = SchoolVecEnv.step_wait, []

    def timed_step(env: SchoolVecEnv) -> Any:
        start = time.perf_counter()
        result = step(env)
        spent.append(time.perf_counter() - start)
        return result

    with (
        tempfile.TemporaryDirectory() as out,
        mock.patch.object(SchoolVecEnv, "step_wait", timed_step),
    ):
        fishworld.train(f"{out}/warm", steps=1, algorithm="stock-ppo")
        spent.clear()
        total = wall_seconds(
            lambda: fishworld.train(f"{out}/timed", steps=1_500_000, algorithm="stock-ppo")
        )
    return sum(spent) / total


def _first_steps() -> list[float]:
    """Whole processes, from Python's start to its exit."""
    with tempfile.TemporaryDirectory() as cache:
        command, variables = [sys.executable, "-c", _FIRST_STEP], {"NUMBA_CACHE_DIR": cache}
        run = partial(subprocess.run, command, env=os.environ | variables, check=True)
        return [wall_seconds(run) for _ in range(6)]
