"""The survey: each feature through each interface, at two sizes that nothing was tuned to.

It is there to catch a combination that is far slower than its neighbours in the table.
"""

import math
import os
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

import fishworld
from benchmarks import bursts, replays, users
from benchmarks.rows import figure
from benchmarks.timing import Burst, scaled, timer
from fishworld import wrappers

HEADER = ("Feature", "Through", "Small", "Large")


class Size(NamedTuple):
    n_instances: int
    settings: dict[str, Any]


SIZES = (
    Size(7, {"size": (13, 17), "n_fish": 3}),
    Size(100, {"size": (47, 61), "n_fish": 40, "sensor_range": 3}),
)
_STEPS = 40
_TRAINING_STEPS = 2**15

Case = tuple[str, str, Callable[[Size], Burst]]
"""A feature, the interface that it is used through, and what makes its burst at a size."""


def rows() -> Iterator[tuple[str, ...]]:
    for feature, through, make in (
        *_environments(),
        *_options(),
        *_policies(),
        *_tools(),
        *_populations(),
    ):
        yield feature, through, *(figure(timer(make(size))()) for size in SIZES)


def _replayed(burst: Any, *arguments: Any, **options: Any) -> Callable[[Size], Burst]:
    """What makes a replay at a size. Interfaces of a single instance get more steps."""

    def make(size: Size) -> Burst:
        if burst in (replays.single, replays.parallel, replays.aec):
            return burst(*arguments, steps=5 * _STEPS, **size.settings, **options)
        return burst(size.n_instances, *arguments, steps=_STEPS, **size.settings, **options)

    return make


_INTERFACES = {
    "`gym.make`": replays.single,
    "`make_vec`": replays.vector,
    "`make_vec_env`": replays.vec_env,
    "`Simulator`": replays.simulator,
    "`parallel_env`": replays.parallel,
    "`env` (AEC)": replays.aec,
}


def _environments() -> Iterator[Case]:
    for name, env_id, policy in (
        ("search", replays.SEARCH, "infotaxis"),
        ("foraging", bursts.FORAGE, "producer"),
        ("talk", replays.TALK, "talker"),
        ("unlike fish", replays.KINDS, "infotaxis"),
        ("trust", replays.TRUST, "sceptic"),
        ("a user's world", users.own_world(), "infotaxis"),
    ):
        for through, burst in _INTERFACES.items():
            yield name, through, _replayed(burst, env_id, policy=policy)


def _options() -> Iterator[Case]:
    for through in ("`make_vec`", "`Simulator`", "`parallel_env`"):
        yield '`dtype="float32"`', through, _replayed(_INTERFACES[through], dtype="float32")
    yield "`wait_for_all`", "`parallel_env`", _replayed(replays.parallel, wait_for_all=True)
    for wrapper in (wrappers.GridObservation, wrappers.UnseenMap, wrappers.BeliefMap):
        yield f"`{wrapper.__name__}`", "`make_vec`", _replayed(replays.vector, wrapper=wrapper)
    for through, burst in _INTERFACES.items():
        flat = _replayed(burst, replays.TALK, wrappers.FlatActions, policy="talker", numbered=True)
        yield "`FlatActions`, in talk", through, flat
    yield "`Features`", "`Simulator`", partial(_first_steps, wrappers.Features, False)
    yield "`state()` at each step", "`Simulator`", partial(_first_steps, lambda env: env, True)


def _first_steps(wrapper: Any, with_state: bool, size: Size) -> Burst:
    """Random steps in a wrapped `Simulator`. Counts the moves that get a reward."""
    env = wrapper(fishworld.Simulator(size.n_instances, **size.settings))
    moves = np.random.default_rng(0).integers(4, size=(scaled(_STEPS), *env.shape))

    def run() -> int:
        n_moves = 0
        for actions in moves:
            n_moves += np.count_nonzero(env.step(actions).rewards)
            if with_state:
                env.state()
        return n_moves

    return Burst(run, lambda: env.reset(seed=0))


def _model(size: Size) -> Any:
    from stable_baselines3 import PPO

    return PPO("MlpPolicy", wrappers.make_vec_env(**size.settings), device="cpu", seed=0)


def _policies() -> Iterator[Case]:
    forms: dict[str, Callable[[Size], Any]] = {
        f"`{name}`": lambda _, name=name: name for name in ("infotaxis", "social", "planner")
    }
    forms |= {
        "a `Mixture` of two scripts": lambda _: fishworld.Mixture({"infotaxis": 1, "sweep": 1}),
        "a function of one observation": lambda _: users.Mower(),
        "a batched function": lambda _: users.Mowers(),
        "a `Policy`": lambda _: users.CountedMowers(),
        "a Stable-Baselines3 model": _model,
    }
    for name, form in forms.items():
        yield name, "`evaluate`", partial(_evaluation, form)
        yield name, "`others`, in `evaluate`", partial(_as_others, form)


def _short(size: Size) -> dict[str, Any]:
    return size.settings | {"max_steps": scaled(_STEPS)}


def _evaluation(form: Any, size: Size) -> Burst:
    n_focal = size.settings["n_fish"]
    return bursts.evaluation(form(size), size.n_instances, n_focal=n_focal, **_short(size))


def _as_others(form: Any, size: Size) -> Burst:
    return bursts.evaluation("sweep", size.n_instances, others=form(size), **_short(size))


def _tools() -> Iterator[Case]:
    sweep = {"scenarios": None, "env": replays.SEARCH, "vary": {"n_decoys": [0, 1]}}
    for name, use in {
        "`evaluate`": fishworld.evaluate,
        "`evaluate` with `groups`": partial(fishworld.evaluate, groups=True),
        "`trajectories`": _trajectories,
        "`analyse`": fishworld.analyse,
        "`benchmark`, varying one setting over two values": partial(fishworld.benchmark, **sweep),
    }.items():
        yield name, "one `social` fish", partial(_tool, partial(use, workers=1), 10)
    yield "`record`", "one `social` fish", partial(_tool, _record, 0.3)
    yield "`watch`, to a GIF", "one `social` fish", partial(_tool, _watch, 0.001)


def _tool(use: Any, episodes_per_instance: float, size: Size) -> Burst:
    """One call of a tool such as `analyse`. Counts the moves that its episodes take."""
    settings = _short(size) | {"episodes": math.ceil(episodes_per_instance * size.n_instances)}
    n_moves = int(fishworld.evaluate("social", workers=1, **settings).search_times.sum())

    def run() -> int:
        with warnings.catch_warnings(action="ignore"):  # That the samples are small.
            use("social", **settings)
        return n_moves

    return Burst(run)


def _trajectories(policy: str, **settings: Any) -> None:
    list(fishworld.trajectories(policy, **settings))


def _record(policy: str, **settings: Any) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, MINARI_DATASETS_PATH=folder),
    ):
        fishworld.record(policy, "timed-v0", **settings)


def _watch(policy: str, **settings: Any) -> None:
    with tempfile.TemporaryDirectory() as folder:
        fishworld.watch(policy, f"{folder}/timed.gif", **settings)


def _populations() -> Iterator[Case]:
    def equilibria(size: Size) -> Burst:
        return bursts.equilibria(size.n_instances // 3, **_short(size))

    yield "`payoffs`, finding equilibria", "all fish, foraging", equilibria
    mixture = fishworld.Mixture({"producer": 0.5, "scrounger": 0.5})
    for name, choose in {
        "one fish": lambda _: {},
        "`vary`": lambda _: {"vary": {"observe_prob": [0.5, 1.0]}},
        "a `Mixture` as `others`": lambda _: {"others": mixture},
        "two `teams`": lambda n_fish: {"teams": [n_fish // 2, n_fish - n_fish // 2]},
    }.items():
        yield name, "`train`, foraging", partial(_training, choose)


def _training(choose: Callable[[int], dict[str, Any]], size: Size) -> Burst:
    """A short run, with the settings that `choose` gives for a number of fish. Counts frames."""
    settings = _short(size) | choose(size.settings["n_fish"])
    steps = scaled(_TRAINING_STEPS)

    def run() -> int:
        with tempfile.TemporaryDirectory() as out:
            folders = fishworld.train(
                out, env=bursts.FORAGE, steps=steps, checkpoint_steps=steps, **settings
            )
        return steps * len(folders)

    return Burst(run)
