"""A trained network means nothing on other inputs, so each kind is held to what it was released as.

`released-inputs.npz` was recorded with `shown`, and a case in it is never recorded again.
"""

from pathlib import Path

import numpy as np
import pytest

import fishworld
from fishworld.baselines.learned.inputs import features_for
from fishworld.baselines.learned.run_folder import RunFolder
from fishworld.registry import settings_for

RECORDED = Path(__file__).with_name("released-inputs.npz")
N_FISH = 40
CASES = {
    "raw": ("Fishworld-v0", "raw", "learned-school", 25),
    "unseen": ("Fishworld-v0", "unseen", "learned-school", 25),
    "belief": ("Fishworld-v0", "belief", "learned-belief", 25),
    "map": ("Fishworld-v0", "map", "learned-map", 25),
    "map, narrow": ("Fishworld-v0", "map", "learned-map", (8, 41)),
    "map, large": ("Fishworld-v0", "map", "learned-map", (70, 45)),
    "map+raw": ("Fishworld-v0", "map+raw", "learned-swarm", 25),
    "tracker": ("Fishworld-v0", "tracker", "learned-generalist", 25),
    "tracker, oblong": ("Fishworld-v0", "tracker", "learned-generalist", (13, 44)),
    "tracker+raw": ("Fishworld-v0", "tracker+raw", "learned-shoal", 25),
    "talk": ("FishworldTalk-v0", "map+raw", "learned-talker", 25),
    "talk, large": ("FishworldTalk-v0", "map+raw", "learned-talker", (36, 50)),
    "talk, tracker": ("FishworldTalk-v0", "tracker+raw", "learned-chorus", 25),
    "forage": ("FishworldForage-v0", "map", "learned-forager", 15),
    "trust": ("FishworldTrust-v0", "map", "learned-sceptic", 15),
}


def shown(env, inputs, name, size):
    """Each input's sum over a fixed trajectory, then each step's sum over the inputs."""
    world = {"size": size, "n_fish": N_FISH, "n_focal": N_FISH}
    weights, rng = RunFolder.open(name).read_tensors("fish"), np.random.default_rng(0)
    look = features_for(settings_for(env, **world), inputs, N_FISH, weights)
    simulator, seen = fishworld.Simulator(1, env=env, **world), []
    observations, space = simulator.reset(seed=0), look.action_space
    for _ in range(40):
        rows = np.flatnonzero(observations[0].any(axis=1))
        seen.append(look(observations[0, rows], rows)[0].sum(axis=0, dtype=float))
        choices = space.nvec if space.shape else space.n
        observations = simulator.step(rng.integers(choices, size=(1, N_FISH, *space.shape)))[0]
    return np.concatenate([np.sum(seen, axis=0), np.sum(seen, axis=1)])


@pytest.mark.parametrize("case", CASES)
def test_a_shipped_network_is_shown_what_it_was_released_with(case):
    with np.load(RECORDED) as recorded:
        np.testing.assert_allclose(shown(*CASES[case]), recorded[case], rtol=1e-7, atol=1e-5)
