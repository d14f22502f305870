"""The benchmark's scenarios for the search among two kinds of fish.

A released scenario never changes, so each spells out its settings and relies on no default.
"""

from functools import partial

from fishworld import Scenario

_kinds = partial(
    Scenario,
    env="FishworldKinds-v0",
    reference="infotaxis",
    size=(25, 25),
    sensor_range=2,
    n_fish=95,
    n_focal=1,
    others={"infotaxis": 94},
    observe_prob=1.0,
    n_decoys=47,
    similarity=0.5,
    tags=True,
)

KINDS_SCENARIOS = (
    _kinds("kinds-strangers-v0", episodes=4_000, similarity=0.0),
    _kinds("kinds-cousins-v0", episodes=4_000),
    _kinds("kinds-discerning-v0", episodes=2_000, others={"discerning": 94}),
    _kinds("kinds-focal-v0", episodes=500, n_focal=48, others={"infotaxis": 47}),
    _kinds(
        "heldout-estuary-v0",
        episodes=1_000,
        held_out=True,
        size=(21, 35),
        n_fish=70,
        n_focal=4,
        others={"discerning": 12, "sweep": 8, "planner": 20, "infotaxis": 26},
        observe_prob=0.8,
        n_decoys=46,
        similarity=0.3,
    ),
)
