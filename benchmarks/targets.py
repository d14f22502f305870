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

import fishworld
from benchmarks import bursts, peers, replays, signalling, snake, training, users
from benchmarks.replays import KINDS, SOLO, TALK, TRUST
from benchmarks.rows import Row, at_most, figure, ratio
from benchmarks.timing import ROOT, Elsewhere, scaled, timer
from fishworld import wrappers

START_HEADER = ("What", "Seconds", "Least to most", "Target")
_FIRST_STEP = "import gymnasium; e = gymnasium.make('fishworld:Fishworld-v0'); e.reset(); e.step(0)"
_WRAPPERS = {"GridObservation": 0.5, "UnseenMap": 0.5, "BeliefMap": 0.5, "Features": 0.25}
_CROWD: dict[str, Any] = {"n_fish": 95, "n_focal": 95}


def against_snake(pufferlib: Elsewhere) -> Iterator[Row]:
    for n_worlds, *wanted in ((1, 0.4, 0.8), (16, 0.6, 1.2), (1024, 3, 4)):
        theirs = pufferlib(snake.steps, n_worlds, 1)
        for copy, target in zip((True, False), wanted, strict=True):
            ours = timer(replays.vector(n_worlds, SOLO, copy=copy))
            yield ratio(label("make_vec", copy, n_worlds, 1), target, ours, theirs)
    ours, theirs = timer(replays.single(SOLO)), pufferlib(snake.steps, 1, 1)
    yield ratio(label("gym.make", True, 1, 1), 0.5, ours, theirs)
    for copy, n_worlds, n_fish, target in (
        (True, 1024, 10, 1.6),
        (False, 1024, 10, 2),
        (False, 16, 10, 1.5),
        (False, 64, 95, 2),
    ):
        ours = timer(replays.simulator(n_worlds, n_fish=n_fish, copy=copy))
        theirs = pufferlib(snake.steps, n_worlds, n_fish)
        yield ratio(label("Simulator", copy, n_worlds, n_fish), target, ours, theirs)


def label(interface: str, copy: bool, n_worlds: int, n_fish: int) -> str:
    return f"`{interface}`{'' if copy else ' with `copy=False`'}, {n_worlds:,} x {n_fish}"


def conveniences() -> Iterator[Row]:
    yield from _interfaces()
    yield from _users_function()
    yield from _populations()
    for name in ("social", "planner"):
        large = bursts.evaluation(name, 1, size=250, n_fish=500, n_focal=500, max_steps=10)
        small = bursts.evaluation(name, 100, n_focal=10)
        what = f"`{name}` on a grid of 250, to a grid of 25"
        yield ratio(what, 0.05, timer(large), timer(small), rounds=3)


def worlds() -> Iterator[Row]:
    """With all fish focal, each beside the world that it is made from."""
    search, forage = (replays.SEARCH, "infotaxis"), (bursts.FORAGE, "producer")
    for name, target, world, base, settings in (
        ("`FishworldForage-v0`", 0.7, forage, search, {}),
        ("`FishworldTalk-v0`", 0.15, (TALK, "talker"), search, {}),
        ("`FishworldKinds-v0`", 0.5, (KINDS, "infotaxis"), search, {"n_fish": 95, "n_decoys": 0}),
        ("`FishworldTrust-v0`", 0.5, (TRUST, "sceptic"), forage, {}),
        ("`examples/own_world.py`", 0.5, (users.own_world(), "infotaxis"), search, {}),
    ):
        n_worlds = 2560 // settings.get("n_fish", 10)
        ours, theirs = (
            timer(replays.simulator(n_worlds, env_id, policy=policy, copy=False, **settings))
            for env_id, policy in (world, base)
        )
        yield ratio(f"{name}, to `{base[0]}`", target, ours, theirs, rounds=5)


def _interfaces() -> Iterator[Row]:
    vec_env, vector = timer(replays.vec_env(1024)), timer(replays.vector(1024))
    yield ratio("`make_vec_env` to `make_vec`, 1,024 worlds", 0.7, vec_env, vector)
    for name, burst in (("gym.make", replays.single), ("parallel_env", replays.parallel)):
        bare = timer(burst())
        for wrapper, target in _WRAPPERS.items():
            wrapped = timer(burst(wrapper=getattr(wrappers, wrapper)))
            yield ratio(
                f"`{wrapper}` on `{name}`, to the bare one", target, wrapped, bare, rounds=5
            )
    for name, burst in (("gym.make", replays.single), ("make_vec", partial(replays.vector, 64))):
        flat = timer(burst(TALK, wrappers.FlatActions, policy="talker", numbered=True))
        bare = timer(burst(TALK, policy="talker"))
        yield ratio(f"`FlatActions` on `{name}`, to the bare talk world", 0.7, flat, bare, rounds=5)


def _users_function() -> Iterator[Row]:
    """`evaluate` plays 204 worlds of ten at once."""
    ours = timer(bursts.evaluation(users.Mowers(), 4000, n_focal=10))
    what = "a batched function in `evaluate`, to `Simulator`"
    yield ratio(what, 0.3, ours, timer(replays.simulator(204)))
    ours = timer(users.among(users.Mowers(), 1024))
    what = "a batched function as `others`, to `Simulator`"
    yield ratio(what, 0.3, ours, timer(replays.simulator(1024)))


def _populations() -> Iterator[Row]:
    mixture = fishworld.Mixture({"infotaxis": 0.5, "sweep": 0.5})
    mixed, pure = (
        timer(bursts.evaluation(each, 2000, n_focal=10)) for each in (mixture, "infotaxis")
    )
    yield ratio(
        "a `Mixture` of two scripts in `evaluate`, to one script", 0.3, mixed, pure, rounds=3
    )
    world = {"n_fish": 10, "max_steps": 100}
    ours, plain = timer(bursts.equilibria(100, **world)), timer(bursts.foraging(500, **world))
    yield ratio("`payoffs` finding equilibria, to `evaluate`", 0.5, ours, plain, rounds=3)


def in_wall_time() -> Iterator[Row]:
    wall_timer = partial(timer, clock=time.perf_counter)
    for name, burst in (
        ("make_vec", replays.vector),
        ("make_vec_env", replays.vec_env),
        ("Simulator", replays.simulator),
    ):
        two, one = (wall_timer(burst(4096, threads=n, steps=150)) for n in (2, 1))
        yield ratio(f"`{name}` with `threads=2`, to one thread, 4,096 worlds", 1.7, two, one)
    two, one = (wall_timer(bursts.evaluation("social", 256, n, **_CROWD)) for n in (2, 1))
    yield ratio("`evaluate` with `workers=2`, to one worker", 1.7, two, one, rounds=3)


def start_up() -> Iterator[tuple[str, ...]]:
    """Whole processes, from Python's start to its exit."""

    def seconds(cache: str) -> float:
        start, variables = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": cache}
        subprocess.run([sys.executable, "-c", _FIRST_STEP], cwd=ROOT, env=variables, check=True)
        return time.perf_counter() - start

    cold, warm = [], []
    for _ in range(scaled(3)):
        with tempfile.TemporaryDirectory() as cache:
            cold.append(seconds(cache))
            warm.append(seconds(cache))
    for when, target, times in (("with nothing compiled", 8, cold), ("from then on", 1.5, warm)):
        median, spread = statistics.median(times), f"{figure(min(times))} to {figure(max(times))}"
        yield f"the first step, {when}", figure(median), spread, at_most(target, median)


def trainers(pufferlib: Elsewhere | None) -> Iterator[Row]:
    ours, stock = timer(training.batches()), timer(training.batches(algorithm="stock-ppo"))
    yield ratio("the default trainer, to stock PPO", 3, ours, stock, rounds=5)
    if pufferlib:
        theirs = pufferlib(snake.training)
        yield ratio("the default trainer, to PufferLib's on `snake`", None, ours, theirs, rounds=5)


def against_peers() -> Iterator[Row]:
    single, parallel = timer(replays.single()), timer(replays.parallel())
    games = timer(signalling.games())
    for what, target, ours, theirs in (
        ("`gym.make` to MiniGrid's FourRooms", 15, single, peers.minigrid),
        ("`gym.make` to an environment that does nothing", 0.3, single, peers.do_nothing),
        ("`parallel_env` to MPE2's spread", 200, parallel, peers.simple_spread),
        ("`parallel_env` to one that does nothing", 0.4, parallel, peers.do_nothing_in_parallel),
        ("`Signalling-v0`, 1,024 games, to MPE2's speaker", 10, games, peers.speaker_listener),
    ):
        yield ratio(what, target, ours, timer(theirs()), rounds=5)
    ours, theirs = timer(signalling.solver()), timer(signalling.scipy_solver())
    yield ratio("`max_entropy_update` to SciPy's L-BFGS-B", 100, ours, theirs, rounds=5)
