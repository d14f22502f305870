"""The settings that talk adds to an environment."""

import dataclasses
import math

from fishworld.baselines.talk.belief import RECORD
from fishworld.errors import BadValueError
from fishworld.grid.settings import WorldSettings
from fishworld.settings import setting

CHANNELS = ("clear", "muted", "scrambled")
HEARINGS = ("all", "nothing", "babble")

MAX_WORK = 2**31
"""The most cells that one instance's messages may update in a step, which takes under a second."""


@dataclasses.dataclass(frozen=True)
class TalkSettings(WorldSettings):
    """The settings of talk. Those of an environment with talk have this class among their bases."""

    trust: float = setting(1.0, "the weight that listeners give a message", (0.0, 1.0))
    lying: bool = setting(False, "add an action that sends the truth, 0 or 255")
    channel: str = setting("clear", "clear, muted, or with topics scrambled", choices=CHANNELS)
    hearing: str = setting(
        "all",
        "what the focal fish hear: all, nothing, or honest values on random topics",
        choices=HEARINGS,
    )

    needs_channel = True
    last_word = False
    """Whether a finder says where the food is as it vanishes. A subclass can make it a setting."""

    def __post_init__(self) -> None:
        super().__post_init__()
        n_heard = min(self.n_fish, (2 * self.sensor_range + 1) ** 2)
        if self.n_fish * n_heard * math.prod(self.shape) > MAX_WORK:
            raise BadValueError(
                f"with talk, n_fish ({self.n_fish}) x the messages that each can hear ({n_heard}) "
                f"x the cells must be at most {MAX_WORK:,}; ask for fewer fish or a smaller size"
            )

    @property
    def n_message_entries(self) -> int:
        """The bytes that talk adds to an observation: a plane of topics and one of values."""
        return 2 * (2 * self.sensor_range + 1) ** 2

    @property
    def bytes_for_talk(self) -> int:
        """The memory that one instance's beliefs and messages take."""
        for_belief = 4 * math.prod(self.shape) + RECORD.itemsize
        return self.n_fish * (for_belief + 5 * self.n_message_entries)

    @property
    def bytes_per_env(self) -> int:
        return super().bytes_per_env + 3 * self.bytes_for_talk  # A talker keeps two more maps.
