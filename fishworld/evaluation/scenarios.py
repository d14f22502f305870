"""Named scenarios. A released one never changes: a variation gets a new name or version."""

from collections.abc import Mapping
from functools import partial
from types import MappingProxyType
from typing import Any

from fishworld.checks import one_of, whole_number
from fishworld.errors import BadTypeError, BadValueError
from fishworld.policies.named import Named
from fishworld.policies.resolve import imported, policy
from fishworld.protocols import PolicyLike
from fishworld.registry import DEFAULT_ID
from fishworld.settings import Settled

MAX_EPISODES = 10**8

REFERENCES = {
    "Fishworld-v0": "infotaxis",
    "FishworldKinds-v0": "infotaxis",
    "FishworldTalk-v0": "infotaxis",
    "FishworldForage-v0": "producer",
    "FishworldForageTalk-v0": "producer",
    "FishworldTrust-v0": "mute",
}
"""For our games, the plain script whose overall score is 1."""


class Scenario:
    """A name for an environment and its settings, with the sample of worlds to play in it.

    `reference` is the policy that overall scores are measured against; our games have their own.
    Scenarios that are `held_out` are scored apart from the rest.
    """

    def __init__(
        self,
        name: str,
        env: str = DEFAULT_ID,
        *,
        episodes: int | None = None,
        reference: PolicyLike = None,
        held_out: bool = False,
        **settings: Any,
    ) -> None:
        if not (isinstance(name, str) and name.strip()):
            raise BadTypeError(f"a scenario's name must be some text, not {name!r:.80}")
        if episodes is not None:
            episodes = whole_number("episodes", episodes, 2, MAX_EPISODES)
        self.name, self.env, self.episodes, self._settings = name, env, episodes, _copy(settings)
        if reference is None and env in REFERENCES:
            reference = Named(REFERENCES[env])
        self.reference = None if reference is None else policy(reference)
        self.held_out = one_of("held_out", held_out, (False, True))

    @property
    def settings(self) -> dict[str, Any]:
        """Keywords for any interface, beside `env`."""
        return _copy(self._settings)

    def settings_with(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """Its settings, changed. Other fish of a single kind fill any new population."""
        settings, mix = self.settings, self._settings.get("others")
        if isinstance(mix, Mapping) and len(mix) == 1 and changes.keys() & {"n_fish", "n_focal"}:
            [settings["others"]] = mix
        return settings | dict(changes)

    def __repr__(self) -> str:
        keywords = {"episodes": self.episodes, **self._settings}
        listed = ", ".join(f"{name}={value!r}" for name, value in keywords.items())
        return f"Scenario({self.name!r}, {self.env!r}, {listed})"


def _copy(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: dict(each) if isinstance(each, Mapping) else each for name, each in settings.items()
    }


def _with_fish(
    env: str, name: str, episodes: int, others: Mapping[str, int] = {}, n_focal: int = 1, **own: Any
) -> Scenario:
    """Every setting is spelled out, so that no new default can change it."""
    settings = {
        "size": (25, 25),
        "sensor_range": 2,
        "n_fish": n_focal + sum(others.values()),
        "n_focal": n_focal,
        "others": {Settled(each): count for each, count in others.items()},
        "observe_prob": 1.0,
    }
    return Scenario(
        name, env, episodes=episodes, held_out=name.startswith("heldout-"), **settings | own
    )


_search = partial(_with_fish, "Fishworld-v0", n_decoys=0)
_kinds = partial(_with_fish, "FishworldKinds-v0", n_decoys=47, similarity=0.5, tags=True)
_talk = partial(
    _with_fish,
    "FishworldTalk-v0",
    n_decoys=0,
    shared_reward=0.0,
    trust=1.0,
    lying=False,
    last_word=True,
)
_forage = partial(_with_fish, "FishworldForage-v0", max_steps=500, portions=100, shared_reward=0.0)
_forage_talk = partial(
    _with_fish,
    "FishworldForageTalk-v0",
    max_steps=500,
    portions=100,
    shared_reward=0.0,
    trust=1.0,
    lying=True,
)
_trust = partial(
    _with_fish,
    "FishworldTrust-v0",
    max_steps=500,
    portions=100,
    shared_reward=0.0,
    mouths=1,
    names=True,
)

# Nothing in the package is tuned or trained on those that are held out.
_ALL = (
    _search("alone-v0", 10_000),
    _search("school-infotaxis-v0", 10_000, {"infotaxis": 9}),
    _search("school-social-v0", 10_000, {"social": 9}),
    _search("school-planner-v0", 10_000, {"planner": 9}),
    _search("school-random-v0", 10_000, {"random": 9}),
    _search("school-decoy-v0", 10_000, {"infotaxis": 9}, n_decoys=9),
    _search("school-focal-v0", 2_000, n_focal=10),
    _search("crowd-infotaxis-v0", 4_000, {"infotaxis": 94}),
    _search("crowd-social-v0", 4_000, {"social": 94}),
    _search("crowd-planner-v0", 4_000, {"planner": 94}),
    _search("crowd-random-v0", 4_000, {"random": 94}),
    _search("crowd-decoy-v0", 4_000, {"infotaxis": 94}, n_decoys=47),
    _search("crowd-focal-v0", 500, n_focal=95),
    _search(
        "heldout-oblong-v0", 4_000, {"infotaxis": 10, "social": 10, "random": 9}, size=(17, 41)
    ),
    _search(
        "heldout-murky-v0",
        2_000,
        {"planner": 15, "infotaxis": 30},
        n_focal=5,
        size=(31, 31),
        observe_prob=0.6,
        n_decoys=10,
    ),
    _search(
        "heldout-myopic-v0", 4_000, {"lookahead": 10, "sweep": 9}, size=(19, 19), sensor_range=1
    ),
    _search(
        "heldout-wide-v0",
        1_000,
        {"planner": 10, "social": 10, "infotaxis": 16},
        n_focal=4,
        size=(47, 47),
        sensor_range=4,
    ),
    _kinds("kinds-strangers-v0", 4_000, {"infotaxis": 94}, similarity=0.0),
    _kinds("kinds-cousins-v0", 4_000, {"infotaxis": 94}),
    _kinds("kinds-discerning-v0", 2_000, {"discerning": 94}),
    _kinds("kinds-focal-v0", 500, {"infotaxis": 47}, n_focal=48),
    _kinds(
        "heldout-estuary-v0",
        1_000,
        {"discerning": 12, "sweep": 8, "planner": 20, "infotaxis": 26},
        n_focal=4,
        size=(21, 35),
        observe_prob=0.8,
        n_decoys=46,
        similarity=0.3,
    ),
    _forage("forage-producers-v0", 1_000, {"producer": 9}),
    _forage("forage-scroungers-v0", 1_000, {"producer": 3, "scrounger": 6}),
    _forage("forage-focal-v0", 500, n_focal=10),
    _forage(
        "heldout-famine-v0",
        500,
        {"sly": 5, "peeker": 5, "scrounger": 3},
        n_focal=2,
        size=(19, 31),
        portions=40,
        observe_prob=0.7,
    ),
    _forage(
        "heldout-feast-v0",
        500,
        {"producer": 2, "sly": 2},
        n_focal=4,
        size=(35, 35),
        portions=400,
        shared_reward=0.5,
    ),
    _talk("talk-school-v0", 2_000, {"talker": 9}),
    _talk("talk-school-focal-v0", 1_000, n_focal=10),
    _talk("talk-crowd-focal-v0", 150, n_focal=95),
    _talk(
        "heldout-rumours-v0",
        400,
        {"babbler": 8, "planner": 4, "talker": 8},
        n_focal=5,
        size=(21, 33),
        n_decoys=4,
        trust=0.8,
        last_word=False,
    ),
    _forage_talk("forage-talk-honest-v0", 200, {"talker": 9}),
    _forage_talk("forage-talk-liars-v0", 200, {"talker": 5, "liar": 4}),
    _forage_talk(
        "heldout-market-v0",
        100,
        {"talker": 4, "liar": 2, "mute": 2, "scrounger": 2},
        n_focal=3,
        size=(17, 27),
        portions=60,
        trust=0.8,
    ),
    _trust("trust-liars-v0", 500, {"sceptic": 5, "liar": 4}),
    _trust("trust-nameless-v0", 500, {"sceptic": 5, "liar": 4}, names=False),
    _trust("trust-callers-v0", 500, {"caller": 9}),
    _trust("trust-hunt-v0", 200, n_focal=10, mouths=4),
    _trust(
        "heldout-bazaar-v0",
        200,
        {"sceptic": 4, "caller": 2, "liar": 3, "mute": 2},
        n_focal=3,
        size=(21, 31),
        portions=150,
        mouths=2,
    ),
)

SCENARIOS: Mapping[str, Scenario] = MappingProxyType({each.name: each for each in _ALL})


def scenario_named(given: Scenario | str) -> Scenario:
    """From one of our names, a `Scenario`, or the `module:attribute` that holds one."""
    if not (isinstance(given, Scenario) or (isinstance(given, str) and ":" in given)):
        return SCENARIOS[one_of("scenario", given, SCENARIOS)]
    found = imported(given) if isinstance(given, str) else given
    if not isinstance(found, Scenario):
        raise BadTypeError(f"{given} must be a fishworld.Scenario, not {found!r:.80}")
    if SCENARIOS.get(found.name, found) is not found:
        raise BadValueError(
            f"{found.name} is one of Fishworld's own scenarios; choose another name"
        )
    return found


def world_of(
    scenario: Scenario | str | None, env: str | None, changes: Mapping[str, Any]
) -> tuple[str | None, dict[str, Any]]:
    """The id and the settings that a caller's `scenario`, `env` and own settings come to."""
    if scenario is None:
        return env, dict(changes)
    chosen = scenario_named(scenario)
    if env not in (None, chosen.env):
        raise BadValueError(f"a scenario sets its own world, so it cannot have env {env!r}")
    return chosen.env, chosen.settings_with(changes)
