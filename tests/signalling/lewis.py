"""Players of the Lewis game whose information is known exactly."""

import numpy as np

import fishworld
from fishworld.envs.signalling.layout import observation_layout

LEWIS = "SignallingLewis-v0"


class Player(fishworld.Policy):
    """`choose(parts, rng)` is given the parts of the observations by name."""

    thread_safe = True
    remembers = False

    def __init__(self, choose):
        self.choose = choose

    def start(self, settings, n_rows, seed):
        layout, rng = observation_layout(settings, settings.role), np.random.default_rng(seed)
        return lambda batch: self.choose(
            {name: batch.observations[:, part] for name, part in layout.items()}, rng
        )


def reads(part, code=range(5), noise=0.0):
    """Plays `code[k]` if entry k of the part is the largest or, with chance `noise`, any of 5."""

    def choose(parts, rng):
        meant = np.array(code)[parts[part].argmax(axis=1)]
        return np.where(rng.random(len(meant)) < noise, rng.integers(5, size=len(meant)), meant)

    return Player(choose)


def speaker(code=range(5), noise=0.0):
    return reads("belief", code, noise)


def hearer(code=range(5), noise=0.0):
    return reads("heard", code, noise)
