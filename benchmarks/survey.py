"""Every interface, wrapper and baseline, on small and large inputs."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import gymnasium as gym
from pettingzoo.utils import parallel_to_aec

import fishworld
from benchmarks import bursts, peers
from benchmarks.timing import Burst, peak_bytes, steady_rate
from fishworld import baselines, wrappers
from fishworld.baselines.scripted import SCRIPTS as SCRIPTED

HEADER = ("What", "Input", "Steps/s", "Peak MiB")
BATCHES = (1, 16, 1024, 16_384)
WORLDS: dict[str, dict[str, Any]] = {
    "11 x 17, range 1, 1 fish": {"size": (11, 17), "sensor_range": 1, "n_fish": 1},
    "25, range 2, 10 fish": {},
    "25, range 5, 95 fish": {"sensor_range": 5, "n_fish": 95},
    "250, range 2, 5,000 fish": {"size": 250, "n_fish": 5000},
}

Case = tuple[str, str, Callable[[], Burst]]


def rows() -> Iterator[tuple[str, ...]]:
    for what, given, make in (*_batches(), *_worlds(), *_wrappers(), *_baselines(), *_others()):
        speed = steady_rate(make())
        yield what, given, f"{float(f'{speed:.2g}'):,.0f}", f"{peak_bytes(make) / 2**20:,.1f}"


def _case(what: str, given: str, drive: Any, make: Any, *arguments: Any, **keywords: Any) -> Case:
    return what, given, lambda: drive(make(*arguments, **keywords))


def _batches() -> Iterator[Case]:
    for what, make, env_id in (
        ("peer: CartPole vector", gym.make_vec, "CartPole-v1"),
        ("vector", gym.make_vec, "Fishworld-v0"),
        ("`VecEnv`", wrappers.make_vec_env, "Fishworld-v0"),
        ("signalling vector", gym.make_vec, "Signalling-v0"),
    ):
        for count in BATCHES:
            yield _case(what, f"batch {count:,}", bursts.vector, make, env_id, count)
    yield "vector", "batch 1,024, first 20 steps", _early_steps
    for copy in (True, False):
        for count in BATCHES:
            make = partial(bursts.simulator, count, copy=copy)
            yield f"`Simulator`, `copy={copy}`", f"batch {count:,}", make


def _early_steps() -> Burst:
    batches = bursts.from_reset(gym.make_vec("Fishworld-v0", 1024), (1024,))
    return lambda: 1024 * batches()


def _worlds() -> Iterator[Case]:
    for what, drive, make in (
        ("single", bursts.single, partial(gym.make, "Fishworld-v0")),
        ("vector of 16", bursts.vector, partial(gym.make_vec, "Fishworld-v0", 16)),
        ("`Simulator` of 16", lambda burst: burst, partial(bursts.simulator, 16)),
        ("parallel", bursts.parallel, fishworld.parallel_env),
        ("AEC", bursts.aec, fishworld.env),
    ):
        for given, settings in WORLDS.items():
            yield _case(what, given, drive, make, **settings)


def _wrappers() -> Iterator[Case]:
    for wrap in (wrappers.GridObservation, wrappers.UnseenMap, wrappers.BeliefMap):
        for given, drive, make in (
            ("single", bursts.single, partial(gym.make, "Fishworld-v0")),
            ("batch 1,024", bursts.vector, partial(gym.make_vec, "Fishworld-v0", 1024)),
            ("parallel", bursts.parallel, fishworld.parallel_env),
        ):
            yield _case(f"`{wrap.__name__}`", given, drive, lambda w, m: w(m()), wrap, make)


def _baselines() -> Iterator[Case]:
    for name in (*SCRIPTED, "learned-belief"):
        what, run = f"`evaluate`, `{name}`", partial(bursts.evaluation, episodes=200, n_focal=10)
        if name in SCRIPTED:
            yield what, "inside, 10 fish", partial(run, name)
            large = {"size": 250, "n_fish": 500, "n_focal": 500, "max_steps": 20, "episodes": 1}
            yield what, "inside, grid 250, 500 fish", partial(run, name, **large)
        yield _case(what, "outside, 10 fish", run, baselines.make, name)


def _others() -> Iterator[Case]:
    render = partial(bursts.single, steps=5, render=True)
    for mode in ("ansi", "rgb_array"):
        for size in (25, 250):
            options: dict[str, Any] = {"render_mode": mode, "size": size}
            yield _case(
                f"rendering, `{mode}`", f"grid {size}", render, gym.make, "Fishworld-v0", **options
            )
    yield _case("peer: MiniGrid", "`rgb_array`", render, peers.minigrid, render_mode="rgb_array")
    yield _case("peer: MiniGrid", "single", bursts.single, peers.minigrid)
    yield _case("peer: MPE2 spread", "parallel", bursts.parallel, peers.simple_spread)
    yield _case(
        "peer: MPE2 spread", "AEC", bursts.aec, lambda: parallel_to_aec(peers.simple_spread())
    )
    yield _case("signalling", "single", bursts.single, gym.make, "Signalling-v0")
