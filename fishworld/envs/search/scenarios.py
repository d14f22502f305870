"""The benchmark's scenarios for the search, without talk and with it.

A released scenario never changes, so each spells out its settings and relies on no default.
Nothing in the package is tuned or trained on those that are held out.
"""

from functools import partial

from fishworld import Scenario

_search = partial(
    Scenario,
    env="Fishworld-v0",
    reference="infotaxis",
    size=(25, 25),
    sensor_range=2,
    n_fish=10,
    n_focal=1,
    others={},
    observe_prob=1.0,
    n_decoys=0,
)
_school = partial(_search, episodes=10_000, n_fish=10)
_crowd = partial(_search, episodes=4_000, n_fish=95)
_talk = partial(
    _search, env="FishworldTalk-v0", shared_reward=0.0, trust=1.0, lying=False, last_word=True
)

SEARCH_SCENARIOS = (
    _search("alone-v0", episodes=10_000, n_fish=1),
    _school("school-infotaxis-v0", others={"infotaxis": 9}),
    _school("school-social-v0", others={"social": 9}),
    _school("school-planner-v0", others={"planner": 9}),
    _school("school-random-v0", others={"random": 9}),
    _school("school-decoy-v0", others={"infotaxis": 9}, n_decoys=9),
    _school("school-focal-v0", episodes=2_000, n_focal=10),
    _crowd("crowd-infotaxis-v0", others={"infotaxis": 94}),
    _crowd("crowd-social-v0", others={"social": 94}),
    _crowd("crowd-planner-v0", others={"planner": 94}),
    _crowd("crowd-random-v0", others={"random": 94}),
    _crowd("crowd-decoy-v0", others={"infotaxis": 94}, n_decoys=47),
    _crowd("crowd-focal-v0", episodes=500, n_focal=95),
    _search(
        "heldout-oblong-v0",
        episodes=4_000,
        held_out=True,
        size=(17, 41),
        n_fish=30,
        others={"infotaxis": 10, "social": 10, "random": 9},
    ),
    _search(
        "heldout-murky-v0",
        episodes=2_000,
        held_out=True,
        size=(31, 31),
        n_fish=50,
        n_focal=5,
        others={"planner": 15, "infotaxis": 30},
        observe_prob=0.6,
        n_decoys=10,
    ),
    # Another sensor range changes the length of an observation, so these two have their own suite.
    _search(
        "heldout-myopic-v0",
        episodes=4_000,
        held_out="other observations",
        size=(19, 19),
        sensor_range=1,
        n_fish=20,
        others={"lookahead": 10, "sweep": 9},
    ),
    _search(
        "heldout-wide-v0",
        episodes=1_000,
        held_out="other observations",
        size=(47, 47),
        sensor_range=4,
        n_fish=40,
        n_focal=4,
        others={"planner": 10, "social": 10, "infotaxis": 16},
    ),
    # `learned-generalist` was trained with sides of 15 to 38 and at most 220 fish. These three
    # lie far outside that.
    _search(
        "heldout-canal-v0",
        episodes=2_000,
        held_out=True,
        size=(7, 121),
        n_fish=25,
        others={"infotaxis": 12, "lookahead": 6, "sweep": 6},
    ),
    _search(
        "heldout-ocean-v0",
        episodes=500,
        held_out=True,
        size=(65, 65),
        n_fish=124,
        n_focal=4,
        others={"infotaxis": 80, "sweep": 40},
    ),
    _search(
        "heldout-throng-v0",
        episodes=1_000,
        held_out=True,
        n_fish=604,
        n_focal=4,
        others={"random": 200, "infotaxis": 400},
        n_decoys=200,
    ),
)

TALK_SCENARIOS = (
    _talk("talk-school-v0", episodes=2_000, others={"talker": 9}),
    _talk("talk-school-focal-v0", episodes=1_000, n_focal=10),
    _talk("talk-crowd-focal-v0", episodes=150, n_fish=95, n_focal=95),
    _talk(
        "heldout-rumours-v0",
        episodes=400,
        held_out=True,
        size=(21, 33),
        n_fish=25,
        n_focal=5,
        others={"babbler": 8, "planner": 4, "talker": 8},
        n_decoys=4,
        trust=0.8,
        last_word=False,
    ),
)
