"""The settings of the world of unlike fish."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from fishworld.checks import whole_number
from fishworld.envs.search.settings import SearchSettings
from fishworld.grid.settings import MAX_FISH
from fishworld.settings import setting


def _count_decoys(n_fish: Any, n_decoys: Any) -> int:
    n_fish = whole_number("n_fish", n_fish, 1, MAX_FISH)
    return n_fish // 2 if n_decoys is None else whole_number("n_decoys", n_decoys, 0, n_fish - 1)


@dataclasses.dataclass(frozen=True)
class KindsSettings(SearchSettings):
    n_decoys: int = setting(
        None, "how many of the others are of the second kind, or half of all fish", (0, MAX_FISH)
    )
    similarity: float = setting(0.0, "the chance that both kinds seek the same cell", (0.0, 1.0))
    tags: bool = setting(False, "a fish sees which neighbours are of its own kind")

    def __post_init__(self) -> None:
        self.keep("n_decoys", _count_decoys(self.n_fish, self.n_decoys))
        super().__post_init__()

    @classmethod
    def for_many_agents(cls, values: dict[str, Any]) -> dict[str, Any]:
        """The whole of the first kind is focal, unless it is said or a mix counts the others."""
        n_fish = values.get("n_fish", cls.n_fish)
        n_decoys = _count_decoys(n_fish, values.get("n_decoys"))
        if n_decoys and not isinstance(values.get("others"), Mapping):
            return {"n_focal": n_fish - n_decoys} | values
        return super().for_many_agents(values)

    @property
    def decoy_share(self) -> float:
        return super().decoy_share * (1 - self.similarity)
