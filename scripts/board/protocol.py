"""The training protocol: in what, and for how long, a standard learner trains."""

from pathlib import Path
from typing import Any, NamedTuple

import fishworld
from fishworld.evaluation.scenarios import SCENARIOS, scenarios_of

ROOT = Path(__file__).resolve().parents[2]

OBSERVATIONS_ONLY = "observations only"
STATE_IN_TRAINING = "state in training"
ENGINEERED = "engineered"
TRACKS = {
    OBSERVATIONS_ONLY: "its observations, actions and rewards",
    STATE_IN_TRAINING: "also state(), while it trains",
    ENGINEERED: "also hand-written inference, or facts about its environment",
}
"""What an entry in each track may use."""

PROTOCOL = "the protocol"
"""What an entry that followed it says that it was trained in."""
LEARNERS_IN_A_CROWD = 10
"""With one learner among 94 scripted fish, nearly all the time would go into moving those."""
_CROWD = 95
_CURVE_EPISODES = 64


class Protocol(NamedTuple):
    """One network learns in all of an environment's ordinary scenarios, in equal shares."""

    env: str
    steps: int
    """Agent steps for each seed. There are fewer where the environment is slow."""
    gain_scenarios: tuple[str, ...]
    """Where gains are measured. The learning curve is measured in the first of them."""
    scale: float
    """The share of each scenario's episodes on which a learner is scored."""

    def training_settings(self) -> dict[str, Any]:
        """The keywords for `fishworld.train`, apart from the algorithm and the seed."""
        ordinary = [scenario for scenario in scenarios_of(self.env) if not scenario.held_out]
        own_settings = SCENARIOS[self.gain_scenarios[0]].settings
        return {
            "env": self.env,
            **own_settings,
            "vary": [_as_grid(scenario, own_settings) for scenario in ordinary],
            "n_worlds": len(ordinary),
            "steps": self.steps,
            "validation_episodes": _CURVE_EPISODES,
        }


PROTOCOLS = {
    protocol.env: protocol
    for protocol in (
        Protocol("Fishworld-v0", 18_000_000, ("school-infotaxis-v0", "crowd-infotaxis-v0"), 0.2),
        Protocol("FishworldKinds-v0", 5_000_000, ("kinds-cousins-v0",), 0.25),
        Protocol("FishworldForage-v0", 6_000_000, ("forage-scroungers-v0",), 0.25),
        Protocol("FishworldTalk-v0", 7_000_000, ("talk-school-v0",), 0.5),
        Protocol("FishworldForageTalk-v0", 4_000_000, ("forage-talk-honest-v0",), 0.5),
        Protocol("FishworldTrust-v0", 4_000_000, ("trust-callers-v0",), 0.25),
    )
}


class Learner(NamedTuple):
    """A learning method that we train under the protocol."""

    algorithm: str
    track: str
    description: str
    network: str | None = None


LEARNERS = {
    "ippo": Learner("ippo", OBSERVATIONS_ONLY, "Recurrent PPO on the plain observation."),
    "mappo": Learner(
        "mappo", STATE_IN_TRAINING, "Recurrent PPO with a critic that also sees state()."
    ),
    "spatial-memory": Learner(
        "ippo",
        STATE_IN_TRAINING,
        "The learned map of examples/spatial_memory.py, with a loss on the true food position.",
        network=f"{ROOT / 'examples' / 'spatial_memory.py'}:SpatialMemory",
    ),
}
STANDARD_LEARNERS = ("ippo", "mappo")


def _as_grid(scenario: fishworld.Scenario, own_settings: dict[str, Any]) -> dict[str, list[Any]]:
    """A scenario as one of `vary`'s grids: its population, and whatever else differs."""
    settings = scenario.settings
    if settings["n_fish"] == _CROWD and settings["n_focal"] == 1:
        settings = scenario.settings_with({"n_focal": LEARNERS_IN_A_CROWD})
    if not settings["others"]:
        settings["others"] = scenario.reference  # No fish follows it, since all are focal.
    population = ("n_fish", "n_focal", "others")
    return {
        name: [value]
        for name, value in settings.items()
        if name in population or value != own_settings[name]
    }
