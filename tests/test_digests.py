"""A digest changes with what a user's code does, and with nothing else."""

import os
import subprocess
import sys

import pytest

import fishworld
from fishworld import registry
from fishworld.digests import digest, rules_digest

POLICY = '''
import functools
import numpy as np
LIMITS = {"storm": 0.5, "names": {"a", "b", "c"}}
TABLE = np.array([1, 2])
RNG = np.random.default_rng()

def is_calm(seen, margin=0):
    """Whether to sail."""
    return seen[0] + margin < LIMITS["storm"]

class Sailor:
    BOLDNESS = 3
    def __init__(self, caution):
        self.caution = caution
    @property
    def doubled(self):
        return 2 * self.caution
    def act(self, seen, noise):
        return TABLE[int(is_calm(seen))] + RNG.normal(0, noise)

policy = functools.partial(Sailor(7).act, noise=0.25)
'''
WORLD = """
import fishworld
from fishworld import worlds
COST = 1.0

@worlds.helper
def price():
    return COST

def reward(world, fish):
    return -price()

def idler(memory, beliefs, last_move, view):
    return 2

game = worlds.variant(
    worlds.SEARCH,
    reward=reward,
    metric=fishworld.RETURN,
    parts=[worlds.Entries("age", 3)],
    scripted={"idler": worlds.Script(idler)},
)
settings = fishworld.registry.Registration("Mine-v0", game, {}).settings({})
"""


def defined(source, name, file="mine.py"):
    namespace = {"__name__": file.removesuffix(".py")}
    exec(compile(source, file, "exec"), namespace)
    return namespace[name]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("0.5", "0.6"),
        ('"c"', '"d"'),
        ("[1, 2]", "[1, 3]"),
        ("margin=0", "margin=1"),
        ("margin <", "margin <="),
        ("BOLDNESS = 3", "BOLDNESS = 4"),
        ("2 * self", "3 * self"),
        ("Sailor(7)", "Sailor(8)"),
        ("0.25", "0.75"),
        ("RNG.normal", "RNG.uniform"),
    ],
)
def test_an_edit_to_a_policy_changes_its_digest(old, new):
    assert digest(defined(POLICY, "policy")) != digest(defined(POLICY.replace(old, new), "policy"))


def test_files_lines_and_docstrings_do_not_count():
    moved = "\n\n" + POLICY.replace('"""Whether to sail."""', "# A comment.\n\n    pass")
    assert digest(defined(POLICY, "policy")) == digest(defined(moved, "policy", "other.py"))


@pytest.mark.parametrize(
    ("old", "new"),
    [("1.0", "5.0"), ("-price", "+price"), ("return 2", "return 3"), ('"age", 3', '"age", 4')],
)
def test_an_edit_to_a_world_changes_its_digest(old, new):
    before, after = (defined(each, "settings") for each in (WORLD, WORLD.replace(old, new)))
    assert rules_digest(before) != rules_digest(after)


def test_another_process_gets_the_same_digests():
    report = "from fishworld.digests import *; print(digest(policy), rules_digest(settings))"
    command = [sys.executable, "-c", POLICY + WORLD + report]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": "1"}, text=True)
    here = [digest(defined(POLICY, "policy")), rules_digest(defined(WORLD, "settings"))]
    assert printed.split() == here


@pytest.mark.parametrize("env", ["Fishworld-v0", "FishworldKinds-v0", "Signalling-v0"])
def test_our_own_ids_have_no_digest(env):
    assert env in fishworld.ids()
    assert rules_digest(registry.settings_for(env)) is None


def test_a_new_scripted_fish_of_ours_is_no_edit_to_a_users_world():
    fewer = WORLD.replace("scripted={", 'scripted={"social": None, ')
    assert rules_digest(defined(WORLD, "settings")) == rules_digest(defined(fewer, "settings"))


def test_a_network_counts_by_its_weights():
    torch = pytest.importorskip("torch")

    def network(seed):
        torch.manual_seed(seed)
        return torch.nn.Sequential(torch.nn.Linear(2, 3), torch.nn.ReLU())

    assert digest(network(0)) == digest(network(0).eval()) != digest(network(1))
