"""The foraging world's own settings."""

import dataclasses
from typing import Any, ClassVar

from fishworld.envs.talk.settings import TalkSettings
from fishworld.grid.settings import MAX_FISH, MAX_STEPS, WorldSettings
from fishworld.protocols import PolicyLike
from fishworld.settings import setting

MAX_PORTIONS = 1e15
"""Up to here, taking one portion from a patch is exact."""


@dataclasses.dataclass(frozen=True)
class ForageSettings(WorldSettings):
    others: PolicyLike = setting(
        "producer", "the policy of the rest, or a mix with a count for each", holds_policies=True
    )
    max_steps: int = setting(500, "every episode lasts this many steps", (1, MAX_STEPS))
    portions: float = setting(100.0, "the food in each new patch", (1.0, MAX_PORTIONS))
    mouths: int = setting(1, "nobody bites unless so many fish sense the patch", (1, MAX_FISH + 1))

    likelihood: ClassVar[Any] = None  # type: ignore[misc]  # No forager reads moves with a table.

    @property
    def default_episodes(self) -> int:
        return 2_000


@dataclasses.dataclass(frozen=True)
class ForageTalkSettings(ForageSettings, TalkSettings):
    others: PolicyLike = setting(
        "talker", "the policy of the rest, or a mix with a count for each", holds_policies=True
    )
    lying: bool = setting(True, "add an action that sends the truth, 0 or 255")
