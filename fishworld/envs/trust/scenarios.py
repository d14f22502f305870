"""The benchmark's scenarios for foraging among honest and lying callers.

A released scenario never changes, so each spells out its settings and relies on no default.
"""

from functools import partial

from fishworld import Scenario

_trust = partial(
    Scenario,
    env="FishworldTrust-v0",
    reference="mute",
    size=(25, 25),
    sensor_range=2,
    n_fish=10,
    n_focal=1,
    others={},
    observe_prob=1.0,
    max_steps=500,
    portions=100,
    shared_reward=0.0,
    mouths=1,
    names=True,
)

TRUST_SCENARIOS = (
    _trust("trust-liars-v0", episodes=500, others={"sceptic": 5, "liar": 4}),
    _trust("trust-nameless-v0", episodes=500, others={"sceptic": 5, "liar": 4}, names=False),
    _trust("trust-callers-v0", episodes=500, others={"caller": 9}),
    _trust("trust-hunt-v0", episodes=200, n_focal=10, mouths=4),
    # An observation has one claim for each fish, so a population of 14 needs a suite of its own.
    _trust(
        "heldout-bazaar-v0",
        episodes=200,
        held_out="other observations",
        size=(21, 31),
        n_fish=14,
        n_focal=3,
        others={"sceptic": 4, "caller": 2, "liar": 3, "mute": 2},
        portions=150,
        mouths=2,
    ),
    _trust(
        "heldout-stalls-v0",
        episodes=200,
        held_out=True,
        size=(21, 31),
        n_focal=3,
        others={"sceptic": 2, "caller": 1, "liar": 3, "mute": 1},
        portions=150,
        mouths=2,
    ),
)
