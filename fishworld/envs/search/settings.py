"""The search environment's own settings."""

import dataclasses

from fishworld.checks import whole_number
from fishworld.envs.talk.settings import TalkSettings
from fishworld.errors import BadValueError
from fishworld.grid.settings import MAX_FISH, WorldSettings, co_players
from fishworld.protocols import PolicyLike
from fishworld.settings import setting


@dataclasses.dataclass(frozen=True)
class SearchSettings(WorldSettings):
    """The settings of the search, in which some other fish may be decoys that seek another cell."""

    others: PolicyLike = co_players("infotaxis")
    n_decoys: int = setting(0, "how many of the others seek a different food cell", (0, MAX_FISH))

    role_counts = ("n_decoys",)

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("n_decoys (at most n_fish - n_focal)", self.n_decoys, 0, self.n_others)
        if self.n_decoys and self.shape == (1, 1):
            raise BadValueError("n_decoys needs a second cell for the decoy, but size is 1")

    @property
    def decoy_share(self) -> float:
        return self.n_decoys / max(self.n_fish - 1, 1)


@dataclasses.dataclass(frozen=True)
class SearchTalkSettings(SearchSettings, TalkSettings):
    """The settings of the search with talk."""

    others: PolicyLike = co_players("talker")
    last_word: bool = setting(True, "a finder says where the food is as it vanishes")
