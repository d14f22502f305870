"""Where users wait, in this Fishworld and in an earlier one."""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial

from benchmarks import bursts, replays, snake, training
from benchmarks.rows import at_least, at_most, figure
from benchmarks.targets import label
from benchmarks.timing import Burst, Elsewhere, Timer, in_turn, median_round, peak_bytes, timer
from fishworld import wrappers

HEADER = ("What", "Before", "Now", "Times as quick", "Target")
MEMORY_HEADER = ("What", "CPU seconds before", "GiB before", "CPU seconds now", "GiB now")
LEARNING_HEADER = ("Fishworld", "Seed", "CPU seconds", "Search time", "Target seconds")

Cells = tuple[str, ...]


def rates(released: Elsewhere, pufferlib: Elsewhere | None) -> Iterator[Cells]:
    """The target of a plain rate is a speed-up. That of a ratio is the ratio."""

    def compared(
        what: str,
        target: float,
        make: Callable[[], Burst],
        units: tuple[float, float] | None = None,
        rounds: int = 5,
        peer: Timer | None = None,
    ) -> Cells:
        ours = timer(make())
        now, before = median_round(in_turn(ours, released(make), rounds))
        if peer:  # In turns too, since the machine's speed drifts.
            beside, theirs = median_round(in_turn(ours, peer, rounds))
            units = (theirs * now / beside,) * 2
        then, today = units or (1, 1)
        verdict = at_least(target, now / today if units else now / before)
        return what, figure(before / then), figure(now / today), figure(now / before), verdict

    if pufferlib:
        make = partial(training.batches, n_envs=1024, minibatch=2048, precision="float32")
        what = "training 1,024 fish in minibatches of 2,048, to PufferLib's trainer"
        yield compared(what, 1.3, make, peer=pufferlib(snake.training))
        for n_worlds, n_fish in ((1024, 10), (64, 95)):
            make = partial(replays.simulator, n_worlds, n_fish=n_fish, copy=False)
            what = f"{label('Simulator', False, n_worlds, n_fish)}, to `snake`"
            yield compared(what, 2, make, peer=pufferlib(snake.steps, n_worlds, n_fish))
    for name, burst in (("gym.make", replays.single), ("parallel_env", replays.parallel)):
        yield compared(f"`{name}`, moves a second", 0.85, burst)
        bare = _usual(released(burst)), _usual(timer(burst()))
        make = partial(burst, wrapper=wrappers.Features)
        yield compared(f"`Features` on `{name}`, to the bare one", 0.25, make, bare)
    for what, target, make in (
        (
            f"{label('make_vec', True, 1024, 1)}, moves",
            0.95,
            partial(replays.vector, 1024, replays.SOLO),
        ),
        ("nine infotaxis others, all searching, steps", 0.95, partial(bursts.early_vector, 1024)),
        (
            "training in `FishworldForageTalk-v0` among nine talkers, frames",
            4,
            partial(training.batches, "FishworldForageTalk-v0", "talker"),
        ),
        (
            "training in `FishworldForage-v0` among nine frozen learners, frames",
            2,
            partial(training.batches, "FishworldForage-v0", "learned-forager"),
        ),
        (
            "`analyse` of infotaxis among nine, worlds",
            2,
            partial(bursts.analysis, "infotaxis", 2000),
        ),
        (
            "`analyse` of `oracle` in `SignallingDecide-v0`, replays",
            1,
            partial(bursts.analysis, "oracle", 32, env="SignallingDecide-v0"),
        ),
    ):
        yield compared(f"{what} a second", target, make, rounds=3)


def _usual(rate: Timer) -> float:
    return statistics.median(rate() for _ in range(3))


def learning(released: Elsewhere | None) -> Iterator[Cells]:
    runs = [("now", seed, training.default_run) for seed in range(3)]
    if released:
        runs.append(("before", 0, partial(released.call, training.default_run)))
    for when, seed, run in runs:
        seconds, mean, stderr = run(seed)
        target = at_most(7, seconds) if when == "now" else ""
        yield when, str(seed), figure(seconds), f"{mean:.2f} ± {stderr:.2f}", target


def memory(released: Elsewhere) -> Iterator[Cells]:
    make = partial(bursts.evaluation, "learned-map", 2, size=1024, max_steps=5)
    yield "`learned-map` on a side of 1,024", *released.call(_cost, make), *_cost(make)


def _cost(make: Callable[[], Burst]) -> Cells:
    start = time.process_time()
    peak = peak_bytes(make)
    return figure(time.process_time() - start), figure(peak / 2**30)
