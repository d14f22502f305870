"""The benchmark's scenarios for foraging, without talk and with it.

A released scenario never changes, so each spells out its settings and relies on no default.
"""

from functools import partial

from fishworld import Scenario

_forage = partial(
    Scenario,
    env="FishworldForage-v0",
    reference="producer",
    size=(25, 25),
    sensor_range=2,
    n_fish=10,
    n_focal=1,
    others={},
    observe_prob=1.0,
    max_steps=500,
    portions=100,
    shared_reward=0.0,
)
_forage_talk = partial(_forage, env="FishworldForageTalk-v0", trust=1.0, lying=True)

FORAGE_SCENARIOS = (
    _forage("forage-producers-v0", episodes=1_000, others={"producer": 9}),
    _forage("forage-scroungers-v0", episodes=1_000, others={"producer": 3, "scrounger": 6}),
    _forage("forage-focal-v0", episodes=500, n_focal=10),
    _forage(
        "heldout-famine-v0",
        episodes=500,
        held_out=True,
        size=(19, 31),
        n_fish=15,
        n_focal=2,
        others={"sly": 5, "peeker": 5, "scrounger": 3},
        portions=40,
        observe_prob=0.7,
    ),
    _forage(
        "heldout-feast-v0",
        episodes=500,
        held_out=True,
        size=(35, 35),
        n_fish=8,
        n_focal=4,
        others={"producer": 2, "sly": 2},
        portions=400,
        shared_reward=0.5,
    ),
)

FORAGE_TALK_SCENARIOS = (
    _forage_talk("forage-talk-honest-v0", episodes=200, others={"talker": 9}),
    _forage_talk("forage-talk-liars-v0", episodes=200, others={"talker": 5, "liar": 4}),
    _forage_talk(
        "heldout-market-v0",
        episodes=100,
        held_out=True,
        size=(17, 27),
        n_fish=13,
        n_focal=3,
        others={"talker": 4, "liar": 2, "mute": 2, "scrounger": 2},
        portions=60,
        trust=0.8,
    ),
)
