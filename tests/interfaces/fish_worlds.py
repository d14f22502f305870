"""Every fish id and one user's environment, with episodes so short that a test sees several."""

from pathlib import Path

import numpy as np
import pytest

import fishworld

WALLS = f"{Path(__file__).parents[2]}/examples/own_world.py:FishworldWalls-v0"
FISH_IDS = [env for env in fishworld.ids() if env.startswith("Fishworld")]


def _case(name, env, **settings):
    return pytest.param({"env": env, "max_steps": 25, **settings}, id=name)


CASES = [
    *(_case(env, env) for env in FISH_IDS),
    _case("a user's", WALLS),
    _case("shared reward", "Fishworld-v0", size=11, shared_reward=0.5),
    _case("maps", "Fishworld-v0", n_focal=1, others="infotaxis"),
    _case("beliefs", "Fishworld-v0", n_focal=2, others={"social": 3, "sweep": 2, "planner": 3}),
    _case("foragers", "FishworldForage-v0", n_focal=1, others={"producer": 4, "scrounger": 5}),
    _case("talkers", "FishworldTalk-v0", n_focal=1, others="talker"),
    _case("sceptics", "FishworldTrust-v0", n_focal=1, others="sceptic"),
]


def random_actions(simulator, n_steps):
    """[step, instance, agent, ...]"""
    space = simulator.action_space
    counts = space.nvec if space.shape else space.n
    return np.random.default_rng(0).integers(counts, size=(n_steps, *simulator.shape, *space.shape))
