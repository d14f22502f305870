"""Do foragers learn to communicate, when their signals mean nothing at first?

Each fish can give one of three signals, and every other fish senses the way to the nearest sender
of each. Nobody can eat until `mouths` fish are at the patch. With one mouth, a signal only brings
rivals. With six, a finder needs help. Nothing rewards any use of any signal.

    python examples/signals.py runs/signals    # trains six runs, and draws runs/signals/signals.png
"""

import sys
import warnings
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

import fishworld
from fishworld import worlds
from fishworld.errors import UndersampledWarning

ENV = "FishworldSignals-v0"
N_SIGNALS = 3
MOUTHS = (1, 2, 3, 4, 5, 6)
STEPS = 6_000_000
EPISODES = 100


@dataclass(frozen=True)
class SignalSettings(worlds.ForageSettings):
    mute: bool = fishworld.setting(False, "no signal reaches anyone")


def step(world):
    worlds.forage.step(world)
    world.state.splashed = False  # A splash would give the patch away without any signal.


def distance(world, fish, other):
    down, right = worlds.way_to(world, fish, other)
    return abs(down) + abs(right)


def observe(world, fish, view):
    worlds.forage.observe(world, fish, view)
    if world.settings.mute:
        return
    for signal in range(N_SIGNALS):
        nearest = fish
        for other in world.school:
            if other.word != signal or other.number == fish.number:
                continue
            is_first = nearest.number == fish.number
            if is_first or distance(world, fish, other) < distance(world, fish, nearest):
                nearest = other
        down, right = worlds.way_to(world, fish, nearest)
        worlds.show_way(view, world.layout.signals + 4 * signal, down, right)


SIGNALS = worlds.variant(
    worlds.FORAGE,
    settings=SignalSettings,
    parts=[worlds.Compass("signals", count=N_SIGNALS, heard=True)],
    words={"a signal from 0 to 2, or 3 for silence": N_SIGNALS + 1},
    step=step,
    observe=observe,
    scripted={"scrounger": None, "peeker": None},  # Those two wait for splashes.
)
fishworld.register(ENV, SIGNALS)


def measure(run, env, mouths):
    """What a fish gains by listening, and the bits that its word gives of sensing the patch."""
    settings = {"env": env, "n_focal": 10, "mouths": mouths, "episodes": EPISODES}
    [score] = fishworld.benchmark(run, **settings).scores.values()
    with warnings.catch_warnings():  # That is about the analysis of moves, which is not used here.
        warnings.simplefilter("ignore", UndersampledWarning)
        analysis = fishworld.analyse(run, words_about="food", **settings)
    return score.message_gain, analysis.words_about["food"].presence_information


def draw(results, path):
    """`results` has, for each number of mouths, what `measure` gave."""
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    labels = "gain from listening (portions)", "information in a signal (bits)"
    by_measure = zip(*results.values(), strict=True)
    for axes, estimates, label in zip(figure.subplots(1, 2), by_measure, labels, strict=True):
        means = [estimate.mean for estimate in estimates]
        errors = [estimate.stderr for estimate in estimates]
        axes.errorbar(list(results), means, errors, marker="o", capsize=2)
        axes.axhline(0, color="grey", linewidth=1)
        axes.set(xlabel="mouths needed to eat", ylabel=label, xticks=list(results))
    figure.suptitle(f"One training run each; ± 1 standard error over {EPISODES} episodes")
    figure.savefig(path, dpi=150)


def main(out):
    results = {}
    for mouths in MOUTHS:
        settings = {"env": ENV, "n_focal": 10, "mouths": mouths}
        [run] = fishworld.train(out / f"mouths-{mouths}", steps=STEPS, **settings)
        gain, bits = results[mouths] = measure(run, ENV, mouths)
        print(f"{mouths} mouths: listening gains {gain} portions, and a signal gives {bits} bits")
    draw(results, out / "signals.png")


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "runs/signals"))
