"""The speeds that contributors aim at, each beside its measurement. `comparisons` has the rest."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

from benchmarks import bursts, in_jax, replays, snake, training
from benchmarks.other_python import OtherPython
from benchmarks.rows import Row, batch_label, compare, figure, span
from benchmarks.timing import ROOT, Timer, scaled, timer

HEADER = ("What", "Measured", "Target", "Least to most", "Ours a second", "Theirs a second")

_FIRST_STEP = "import gymnasium; e = gymnasium.make('fishworld:Fishworld-v0'); e.reset(); e.step(0)"
_N_TRAINING_SEEDS = 8


def rows(pufferlib: OtherPython | None, jaxmarl: OtherPython | None) -> Iterator[Row]:
    """A row whose peer is not given is left out."""
    if pufferlib:
        yield from _stepping(pufferlib)
        yield _recurrent_trainer(pufferlib)
    if jaxmarl:
        yield _jax(jaxmarl)
    yield _mixture()
    yield _payoffs()
    yield from _default_training()
    yield from _start_up()


def _stepping(pufferlib: OtherPython) -> Iterator[Row]:
    for n_instances, n_fish in ((1024, 10), (64, 95)):
        ours = timer(replays.simulator(n_instances, n_fish=n_fish, copy=False))
        theirs = pufferlib.timer(snake.steps, n_instances, n_fish)
        what = batch_label("Simulator", False, n_instances, n_fish)
        yield ratio_at_least(2, f"{what}, to `snake`", ours, theirs)

    ours = timer(replays.vector(1024, replays.SOLO, copy=False))
    theirs = pufferlib.timer(snake.steps, 1024, 1)
    what = batch_label("make_vec", False, 1024, 1)
    yield ratio_at_least(3.7, f"{what}, to `snake`", ours, theirs)

    ours = timer(replays.single(replays.SOLO))
    theirs = pufferlib.timer(snake.steps, 1, 1)
    yield ratio_at_least(0.5, "`gym.make`, 1 x 1, to `snake`", ours, theirs)


def _recurrent_trainer(pufferlib: OtherPython) -> Row:
    ours = timer(training.batches(**training.RECURRENT))
    theirs = pufferlib.timer(snake.training, recurrent=True)
    what = "`ippo` to PufferLib's recurrent trainer, both of width 128, in float32"
    return ratio_at_least(2, what, ours, theirs)


def _jax(jaxmarl: OtherPython) -> Row:
    ours = jaxmarl.timer(in_jax.foraging, 1024)
    theirs = jaxmarl.timer(in_jax.simple_spread, 1024)
    what = "foraging in the JaxMARL form to `simple_spread`, agent steps in 1,024 instances"
    return ratio_at_least(4, what, ours, theirs)


def _mixture() -> Row:
    members = ("infotaxis", "sweep")
    ours = timer(bursts.mixture(members, episodes=4000))
    theirs = timer(bursts.each_alone(members, episodes=4000))
    return ratio_at_least(0.9, "a `Mixture` of scripts to its members, in `evaluate`", ours, theirs)


def _payoffs() -> Row:
    pond = {"n_fish": 10, "max_steps": 100}
    ours = timer(bursts.equilibria(episodes=bursts.PAYOFF_EPISODES, **pond))
    theirs = timer(bursts.foraging(episodes=2000, **pond))
    what = "`payoffs` finding equilibria at its default sample, to `evaluate`"
    return ratio_at_least(0.65, what, ours, theirs, rounds=3)


def _default_training() -> Iterator[Row]:
    """The search time's error is over the seeds."""
    n_seeds = max(scaled(_N_TRAINING_SEEDS), 2)
    runs = [training.default_run(seed) for seed in range(n_seeds)]
    yield seconds_at_most(8, "the default training run, CPU seconds", [run.seconds for run in runs])

    search_times = [run.search_time for run in runs]
    mean = statistics.mean(search_times)
    stderr = statistics.stdev(search_times) / n_seeds**0.5
    what = f"its search time, over {n_seeds} seeds"
    spread = f"{min(search_times):.2f} to {max(search_times):.2f}"
    yield (
        what,
        f"{mean:.2f} ± {stderr:.2f}",
        _verdict("at most", 50.7, mean <= 50.7),
        spread,
        "",
        "",
    )


def _start_up() -> Iterator[Row]:
    """Whole processes, from Python's start to its exit."""
    cold, warm = [], []
    for _ in range(scaled(3)):
        with tempfile.TemporaryDirectory() as cache:
            cold.append(_seconds_to_first_step(cache))
            warm.append(_seconds_to_first_step(cache))
    yield seconds_at_most(8, "seconds to the first step, with nothing compiled", cold)
    yield seconds_at_most(1.5, "seconds to the first step, from then on", warm)


def _seconds_to_first_step(cache: str) -> float:
    variables = os.environ | {"NUMBA_CACHE_DIR": cache}
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", _FIRST_STEP], cwd=ROOT, env=variables, check=True)
    return time.perf_counter() - start


def ratio_at_least(
    target: float, what: str, ours: Timer, theirs: Timer, rounds: int | None = None
) -> Row:
    ratio = compare(ours, theirs, rounds)
    verdict = _verdict("at least", target, ratio.median >= target)
    spread = span(ratio.least, ratio.most)
    return what, figure(ratio.median), verdict, spread, figure(ratio.ours), figure(ratio.theirs)


def seconds_at_most(target: float, what: str, times: list[float]) -> Row:
    median = statistics.median(times)
    verdict = _verdict("at most", target, median <= target)
    return what, figure(median), verdict, span(min(times), max(times)), "", ""


def _verdict(relation: str, target: float, is_met: bool) -> str:
    return f"{relation} {target:g}" if is_met else f"{relation} {target:g} (missed)"
