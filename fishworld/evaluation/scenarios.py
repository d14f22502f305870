"""Named scenarios. A released one never changes: a variation gets a new name or version."""

import dataclasses
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from fishworld.checks import one_of


@dataclasses.dataclass(frozen=True)
class Scenario:
    """A world, its focal slots, and the background fish that fill the rest of it."""

    name: str
    episodes: int
    """The benchmark's default sample of worlds."""
    background: tuple[tuple[str, int], ...] = ()
    n_focal: int = 1
    size: tuple[int, int] = (25, 25)
    sensor_range: int = 2
    observe_prob: float = 1.0
    n_decoys: int = 0
    env: str = "Fishworld-v0"

    @property
    def settings(self) -> dict[str, Any]:
        """Keywords for any interface."""
        return {
            "size": self.size,
            "sensor_range": self.sensor_range,
            "n_fish": self.n_focal + sum(count for _, count in self.background),
            "n_focal": self.n_focal,
            "others": dict(self.background),
            "observe_prob": self.observe_prob,
            "n_decoys": self.n_decoys,
        }


_ALL = (
    Scenario("alone-v0", 10_000),
    Scenario("school-infotaxis-v0", 10_000, (("infotaxis", 9),)),
    Scenario("school-social-v0", 10_000, (("social", 9),)),
    Scenario("school-planner-v0", 10_000, (("planner", 9),)),
    Scenario("school-random-v0", 10_000, (("random", 9),)),
    Scenario("school-decoy-v0", 10_000, (("infotaxis", 9),), n_decoys=9),
    Scenario("school-focal-v0", 2_000, n_focal=10),
    Scenario("crowd-infotaxis-v0", 4_000, (("infotaxis", 94),)),
    Scenario("crowd-social-v0", 4_000, (("social", 94),)),
    Scenario("crowd-planner-v0", 4_000, (("planner", 94),)),
    Scenario("crowd-random-v0", 4_000, (("random", 94),)),
    Scenario("crowd-decoy-v0", 4_000, (("infotaxis", 94),), n_decoys=47),
    Scenario("crowd-focal-v0", 500, n_focal=95),
    # Nothing in the package is tuned or trained on the rest.
    Scenario(
        "heldout-oblong-v0",
        4_000,
        (("infotaxis", 10), ("social", 10), ("random", 9)),
        size=(17, 41),
    ),
    Scenario(
        "heldout-murky-v0",
        2_000,
        (("planner", 15), ("infotaxis", 30)),
        n_focal=5,
        size=(31, 31),
        observe_prob=0.6,
        n_decoys=10,
    ),
    Scenario(
        "heldout-myopic-v0",
        4_000,
        (("lookahead", 10), ("sweep", 9)),
        size=(19, 19),
        sensor_range=1,
    ),
    Scenario(
        "heldout-wide-v0",
        1_000,
        (("planner", 10), ("social", 10), ("infotaxis", 16)),
        n_focal=4,
        size=(47, 47),
        sensor_range=4,
    ),
)

SCENARIOS: Mapping[str, Scenario] = MappingProxyType({each.name: each for each in _ALL})


def scenario_named(name: str) -> Scenario:
    return SCENARIOS[one_of("scenario", name, SCENARIOS)]
