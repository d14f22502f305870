"""The tables of ratios that are reported without a target. Each function yields one's rows."""

import time
from collections.abc import Iterator
from functools import partial

from benchmarks import bursts, peers, replays, signalling, snake, training, users
from benchmarks.other_python import OtherPython
from benchmarks.replays import KINDS, SOLO, TALK, TRUST
from benchmarks.rows import Row, batch_label, ratio_row
from benchmarks.timing import timer
from fishworld import wrappers

_WRAPPERS = (wrappers.GridObservation, wrappers.UnseenMap, wrappers.BeliefMap, wrappers.Features)

_wall_timer = partial(timer, clock=time.perf_counter)


def against_snake(pufferlib: OtherPython) -> Iterator[Row]:
    """The batch sizes that `targets` does not have."""
    for copy, n_instances in ((True, 1), (False, 1), (True, 16), (False, 16), (True, 1024)):
        ours = timer(replays.vector(n_instances, SOLO, copy=copy))
        theirs = pufferlib.timer(snake.steps, n_instances, 1)
        yield ratio_row(batch_label("make_vec", copy, n_instances, 1), ours, theirs)
    for copy, n_instances in ((False, 16), (True, 1024)):
        ours = timer(replays.simulator(n_instances, n_fish=10, copy=copy))
        theirs = pufferlib.timer(snake.steps, n_instances, 10)
        yield ratio_row(batch_label("Simulator", copy, n_instances, 10), ours, theirs)


def trainers(pufferlib: OtherPython | None) -> Iterator[Row]:
    """Rates are frames learned from."""
    default = timer(training.batches())
    stock = timer(training.batches(algorithm="stock-ppo"))
    yield ratio_row("the default trainer, to stock PPO", default, stock, rounds=5)
    if pufferlib:
        theirs = pufferlib.timer(snake.training, recurrent=False)
        what = "the default trainer, to PufferLib's on `snake`"
        yield ratio_row(what, default, theirs, rounds=5)

        ours = timer(training.whole_run(2_000_000, **training.RECURRENT))
        theirs = pufferlib.timer(snake.training, recurrent=True)
        what = "a whole `ippo` run, validation included, to PufferLib's recurrent trainer"
        yield ratio_row(what, ours, theirs, rounds=1)


def conveniences() -> Iterator[Row]:
    """What each wrapper or other way of playing costs, beside the plainest way."""
    yield from _interfaces()
    yield from _users_function()
    for name in ("social", "planner"):
        large = bursts.evaluation(name, 1, size=250, n_fish=500, n_focal=500, max_steps=10)
        small = bursts.evaluation(name, 100, n_focal=10)
        what = f"`{name}` on a grid of 250, to a grid of 25"
        yield ratio_row(what, timer(large), timer(small), rounds=3)


def _interfaces() -> Iterator[Row]:
    vec_env = timer(replays.vec_env(1024))
    vector = timer(replays.vector(1024))
    yield ratio_row("`make_vec_env` to `make_vec`, 1,024 instances", vec_env, vector)

    for name, replay in (("gym.make", replays.single), ("parallel_env", replays.parallel)):
        bare = timer(replay())
        for wrapper in _WRAPPERS:
            wrapped = timer(replay(wrapper=wrapper))
            what = f"`{wrapper.__name__}` on `{name}`, to the bare one"
            yield ratio_row(what, wrapped, bare, rounds=5)

    for name, replay in (("gym.make", replays.single), ("make_vec", partial(replays.vector, 64))):
        flat = timer(replay(TALK, wrappers.FlatActions, policy="talker", numbered=True))
        bare = timer(replay(TALK, policy="talker"))
        yield ratio_row(f"`FlatActions` on `{name}`, to the bare `{TALK}`", flat, bare, rounds=5)


def _users_function() -> Iterator[Row]:
    ours = timer(bursts.evaluation(users.Mowers(), 4000, n_focal=10))
    theirs = timer(replays.simulator(204))  # As many instances of ten as `evaluate` plays at once.
    yield ratio_row("a batched function in `evaluate`, to `Simulator`", ours, theirs)

    ours = timer(users.among(users.Mowers(), 1024))
    theirs = timer(replays.simulator(1024))
    yield ratio_row("a batched function as `others`, to `Simulator`", ours, theirs)


def environments() -> Iterator[Row]:
    """Each environment with all its fish focal, beside the one that it is made from."""
    search = replays.SEARCH, "infotaxis"
    forage = bursts.FORAGE, "producer"
    for name, (env_id, policy), (base_id, base_policy), settings in (
        (bursts.FORAGE, forage, search, {"n_fish": 10}),
        (TALK, (TALK, "talker"), search, {"n_fish": 10}),
        (KINDS, (KINDS, "infotaxis"), search, {"n_fish": 95, "n_decoys": 0}),
        (TRUST, (TRUST, "sceptic"), forage, {"n_fish": 10}),
        ("examples/own_world.py", (users.own_world(), "infotaxis"), search, {"n_fish": 10}),
    ):
        replay = partial(replays.simulator, 2560 // settings["n_fish"], copy=False, **settings)
        ours = timer(replay(env_id, policy=policy))
        theirs = timer(replay(base_id, policy=base_policy))
        yield ratio_row(f"`{name}`, to `{base_id}`", ours, theirs, rounds=5)


def second_core() -> Iterator[Row]:
    """Two threads or workers beside one, by the clock on the wall."""
    for name, replay in (
        ("make_vec", replays.vector),
        ("make_vec_env", replays.vec_env),
        ("Simulator", replays.simulator),
    ):
        two, one = (_wall_timer(replay(4096, threads=count, steps=150)) for count in (2, 1))
        yield ratio_row(f"`{name}` with `threads=2`, to one thread, 4,096 instances", two, one)

    crowd = partial(bursts.evaluation, "social", 256, n_fish=95, n_focal=95)
    two, one = (_wall_timer(crowd(workers=count)) for count in (2, 1))
    yield ratio_row("`evaluate` with `workers=2`, to one worker", two, one, rounds=3)

    ippo = partial(training.batches, **training.RECURRENT)
    two, one = (_wall_timer(ippo(threads=count)) for count in (2, 1))
    yield ratio_row("`ippo` with `threads=2`, to one thread", two, one, rounds=5)


def against_peers() -> Iterator[Row]:
    single = timer(replays.single())
    parallel = timer(replays.parallel())
    conversations = timer(signalling.conversations())
    solver = timer(signalling.solver())
    for what, ours, peer in (
        ("`gym.make` to MiniGrid's FourRooms", single, peers.minigrid),
        ("`gym.make` to an environment that does nothing", single, peers.do_nothing),
        ("`parallel_env` to MPE2's spread", parallel, peers.simple_spread),
        ("`parallel_env` to one that does nothing", parallel, peers.do_nothing_in_parallel),
        ("`Signalling-v0` x 1,024, to MPE2's speaker", conversations, peers.speaker_listener),
        ("`max_entropy_update` to SciPy's L-BFGS-B", solver, signalling.scipy_solver),
    ):
        yield ratio_row(what, ours, timer(peer()), rounds=5)
