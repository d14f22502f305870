"""The foraging environment's own settings."""

import dataclasses
from typing import Any, ClassVar

from fishworld import setting, worlds

MAX_PORTIONS = 1e15
"""Up to here, taking one portion from a patch is exact."""


@dataclasses.dataclass(frozen=True)
class ForageSettings(worlds.WorldSettings):
    """The settings of foraging: how much a patch holds, and how many fish it takes to eat it."""

    others: Any = worlds.co_players("producer")
    max_steps: int = setting(500, "every episode lasts this many steps", (1, worlds.MAX_STEPS))
    portions: float = setting(100.0, "the food in each new patch", (1.0, MAX_PORTIONS))
    mouths: int = setting(
        1, "nobody bites unless so many fish sense the patch", (1, worlds.MAX_FISH + 1)
    )

    # This is no setting here, because no forager reads its neighbours' moves with a table.
    likelihood: ClassVar[Any] = None  # type: ignore[misc]

    @property
    def default_episodes(self) -> int:
        return 2_000


@dataclasses.dataclass(frozen=True)
class ForageTalkSettings(ForageSettings, worlds.TalkSettings):
    """The settings of foraging with talk, where fish have a reason to lie."""

    others: Any = worlds.co_players("talker")
    lying: bool = setting(True, "add an action that sends the truth, 0 or 255")
