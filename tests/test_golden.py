"""One pinned trajectory for each id and scripted fish. A speed-up must not change any of them."""

import hashlib

import gymnasium as gym
import numpy as np
import pytest

import fishworld
from tests.ids import GAMES, SCRIPTED, WORLDS
from tests.signalling.lewis import hearer

GOLDEN = {
    "Fishworld-v0": "f01d2a2b78a3f78f",
    "FishworldSolo-v0": "908b5e95cc744671",
    "FishworldCrowd-v0": "f6f23aee806be415",
    "random": "2cb1a10ec1eb9e75",
    "infotaxis": "ab7efbcfc257ad65",
    "social": "98faf65a1c3d9528",
    "lookahead": "a46e96ae7fcd1952",
    "sweep": "c1b17f70ad7e558c",
    "planner": "14e09192fdafc69f",
}
GOLDEN_FORAGERS = {
    "producer": "bce7374729c8c597",
    "scrounger": "ecd585b31f74408a",
    "peeker": "5601142ff6a08136",
    "sly": "992b2dd11f496dbc",
}
GOLDEN_TALKERS = {
    "talker": "e5a747d5eb4c3368",
    "mute": "afd1c0b3588c100d",
    "babbler": "9ce10952970508c4",
    "attentive": "c51d1e577b34e693",
}
GOLDEN_GAMES = {
    "Signalling-v0": [1438.16172, 210.43058],
    "SignallingDecide-v0": [2370.79893, 267.22431],
    "SignallingPersuade-v0": [2336.82047, 354.07413],
    "SignallingReputation-v0": [350.28008, -76.61676],
    "SignallingLewis-v0": [2818.25523, 18.34349],
}
PARTNERS = {"SignallingLewis-v0": hearer()}  # No scripted Bob understands her.


def digest(env_id, steps, n_actions=4, **settings):
    env, sha = gym.make(env_id, **settings), hashlib.sha256()
    sha.update(env.reset(seed=2011)[0])
    for step in range(steps):
        # Arithmetic, since NumPy does not promise to keep its random streams.
        observation, *rest = env.step(step**2 // 37 % n_actions)
        sha.update(observation.tobytes() + repr(rest).encode())
        if rest[1] or rest[2]:
            sha.update(env.reset()[0])
    return sha.hexdigest()[:16]


@pytest.mark.parametrize("env_id", WORLDS)
def test_each_id_keeps_its_trajectory(env_id):
    assert digest(env_id, 3000) == GOLDEN[env_id]


@pytest.mark.parametrize("name", SCRIPTED)
def test_each_scripted_fish_keeps_its_trajectory(name):
    settings = {"size": (18, 23), "n_fish": 20, "observe_prob": 0.9, "n_decoys": 1}
    assert digest("Fishworld-v0", 1000, others=name, **settings) == GOLDEN[name]


@pytest.mark.parametrize("name", GOLDEN_FORAGERS)
def test_foraging_keeps_its_trajectory(name):
    others = {name: 3, "producer" if name != "producer" else "random": 6}
    assert digest("FishworldForage-v0", 1200, 5, others=others) == GOLDEN_FORAGERS[name]


@pytest.mark.parametrize("name", GOLDEN_TALKERS)
def test_talk_keeps_its_trajectory(name):
    actions = np.array([4, 26])
    assert digest("FishworldTalk-v0", 600, actions, n_fish=30, others=name) == GOLDEN_TALKERS[name]


def test_unlike_fish_keep_their_trajectory():
    assert digest("FishworldKinds-v0", 2000) == "88db179e62c492e6"
    world = {"env": "FishworldKinds-v0", "others": "discerning", "observe_prob": 0.9, "n_fish": 40}
    times = [fishworld.evaluate(n, episodes=6, **world).samples for n in ("discerning", "planner")]
    assert np.ravel(times).tolist() == [39, 4, 65, 41, 12, 7, 41, 5, 46, 118, 12, 7]


def test_foraging_with_talk_keeps_its_trajectory():
    others = {"talker": 5, "mute": 2, "liar": 2}
    assert (
        digest("FishworldForageTalk-v0", 600, np.array([5, 26, 3]), others=others)
        == "7a57ebd776cc13d3"
    )


def game_summary(env_id):
    """Sums in which every entry and step has its own weight, since floats cannot be hashed."""
    env, sums = gym.make(env_id, partner=PARTNERS.get(env_id)), np.zeros(2)
    env.reset(seed=2023)
    sizes = getattr(env.action_space, "nvec", None)
    sizes = env.action_space.n if sizes is None else sizes
    for step in range(1, 200):
        observation, reward, terminated, _, _ = env.step(step * 5 % sizes)
        sums += np.sqrt(step) * np.array([observation @ np.cos(range(len(observation))), reward])
        if terminated:
            env.reset()
    return sums


@pytest.mark.parametrize("env_id", GAMES)
def test_each_game_keeps_its_trajectory(env_id):
    assert game_summary(env_id) == pytest.approx(GOLDEN_GAMES[env_id], abs=1e-3)


def test_the_world_of_trust_keeps_its_trajectory():
    others = {"sceptic": 4, "liar": 2, "caller": 2, "mute": 1}
    digests = [
        digest("FishworldTrust-v0", 1200, np.array([5, 26]), others=others, **more)
        for more in ({}, {"names": False, "mouths": 2})
    ]
    assert digests == ["1c1f6870d194d009", "8b3c593866257f9f"]
