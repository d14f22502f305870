"""Do foragers learn to communicate, when their signals mean nothing at first?

Each fish can give one of three signals, and every other fish senses the way to the nearest sender
of each. Nobody can eat until `mouths` fish are at the patch. With one mouth, a signal only brings
rivals. With six, a finder needs help. Nothing rewards any use of any signal.

    python examples/signals.py runs/signals    # trains 12 runs, and draws runs/signals/signals.png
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
STEPS = 8_000_000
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


def measure(run):
    """What a fish gains by listening, and the bits that its signal gives of seeing the patch."""
    settings = {"env": ENV, "n_focal": 10, "mouths": fishworld.evaluate(run, episodes=2).settings["mouths"]}
    [score] = fishworld.benchmark(run, episodes=EPISODES, **settings).scores
    with warnings.catch_warnings():  # That is about the analysis of moves, which is not used here.
        warnings.simplefilter("ignore", UndersampledWarning)
        words = fishworld.analyse(run, episodes=EPISODES, words_about="food").words_about["food"]
    return score.message_gain, words.presence_information
